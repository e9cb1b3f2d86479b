import { Digraph } from '../../check/graph/digraph';
import { beat } from '../../kernel/heartbeat';
import { IntList } from './int-list';
import { type Intake, intakeOf } from './intake';
import type { Limit, LimitTracker } from './limits';
import { StateStore } from './store';

/** Where a space puts the successors of a state. Vectors are copied, so one buffer serves for all. */
export interface Successors {
  /** `isFault` marks a move that finishing may not rely on. */
  add(state: Int32Array, isFault: boolean): void;
}

export type StateStatus = 'open' | 'finished' | 'failed';

/** All that the search knows of what it explores. */
export interface Space {
  readonly width: number;
  /** Whether every state must have a path without faults to a finished one. */
  readonly mustFinish: boolean;
  start(successors: Successors): void;
  expand(state: Int32Array, successors: Successors): StateStatus;
  /** Asked about each state of a cycle that only a fault can leave. Unless one has `finished`, the cycle is stuck. */
  judgeEndless?(state: Int32Array): StateStatus;
}

export interface SearchResult {
  readonly states: number;
  /** Every state within this many moves of the start was checked. */
  readonly depth: number;
  readonly limit?: Limit;
  /** A shortest path to a state that failed, or from which no path finishes. */
  readonly failure?: { readonly kind: 'failed' | 'stuck'; readonly path: readonly Int32Array[] };
}

const EXPANSIONS_BETWEEN_CHECKS = 256;
const FINISHED = -1;

/** Breadth-first search. States are numbered as they are found, so the store is also the queue. */
export class Search implements Successors {
  private readonly store: StateStore;
  private readonly parents = new IntList();
  /** The moves without faults, state after state, and where each state's moves end. */
  private readonly edges = new IntList();
  private readonly edgeEnds = new IntList();
  private current = -1;
  /** Set unless the space `mustFinish`, for which the edges are kept. */
  private readonly intake: Intake | undefined;

  constructor(
    private readonly space: Space,
    private readonly limits: LimitTracker,
  ) {
    this.store = new StateStore(space.width);
    this.intake = space.mustFinish ? undefined : intakeOf(this.store, this.parents, space.width);
  }

  add(state: Int32Array, isFault: boolean): void {
    if (this.intake) {
      this.intake.add(state, this.current);
      return;
    }
    const index = this.store.add(state);
    if (index === this.parents.length) this.parents.push(this.current);
    if (!isFault && this.current >= 0) this.edges.push(index);
  }

  run(maxStates = Number.POSITIVE_INFINITY): SearchResult {
    const { space, store, limits } = this;
    const statesLeft = Math.min(maxStates, limits.statesLeft);
    const state = new Int32Array(space.width);
    space.start(this);
    this.intake?.flush();
    let depth = 0;
    let levelEnd = store.size;
    for (let index = 0; index < store.size; index++) {
      if (index === levelEnd) [depth, levelEnd] = [depth + 1, store.size];
      limits.depth = depth;
      let limit: Limit | undefined;
      if (store.size > statesLeft) limit = 'states';
      else if (index % EXPANSIONS_BETWEEN_CHECKS === 0) {
        limit = limits.check(store.size, store.size - index, store.imminentBytes);
      }
      if (limit) return { states: Math.min(store.size, statesLeft), depth: Math.max(0, depth - 1), limit };
      this.current = index;
      beat();
      const status = space.expand(store.read(index, state), this);
      if (status === 'failed') return this.failure('failed', index, depth);
      if (index + 1 === levelEnd) this.intake?.flush();
      if (!space.mustFinish) continue;
      if (status === 'finished') this.edges.push(FINISHED);
      this.edgeEnds.push(this.edges.length);
    }
    return (space.mustFinish && this.findStuck(depth)) || { states: store.size, depth };
  }

  private findStuck(depth: number): SearchResult | undefined {
    const { space, store } = this;
    const state = new Int32Array(space.width);
    const canFinish = new Uint8Array(store.size);
    if (this.firstStuck(canFinish) < 0) return undefined;
    for (const index of this.endless(canFinish)) {
      beat();
      const status = space.judgeEndless?.(store.read(index, state));
      if (status === 'failed') return this.failure('failed', index, depth);
      canFinish[index] = Number(status === 'finished');
    }
    const stuck = this.firstStuck(canFinish);
    return stuck < 0 ? undefined : this.failure('stuck', stuck, depth);
  }

  /** Most edges lead to later states, so a few backward passes find all that can finish. */
  private firstStuck(canFinish: Uint8Array): number {
    const { edges, edgeEnds } = this;
    for (let changed = true; changed; ) {
      changed = false;
      for (let index = canFinish.length - 1; index >= 0; index--) {
        if (canFinish[index]) continue;
        const end = edgeEnds.at(index);
        let edge = index === 0 ? 0 : edgeEnds.at(index - 1);
        while (edge < end && edges.at(edge) !== FINISHED && !canFinish[edges.at(edge)]) edge++;
        if (edge === end) continue;
        canFinish[index] = 1;
        changed = true;
      }
    }
    return canFinish.indexOf(0);
  }

  /** Of the states that cannot finish, those in a strongly connected component that no edge leaves. */
  private endless(canFinish: Uint8Array): number[] {
    const { edges, edgeEnds } = this;
    const open = [...canFinish.keys()].filter((index) => !canFinish[index]);
    const eachEdge = (visit: (from: number, to: number) => void): void => {
      for (const from of open)
        for (let edge = from === 0 ? 0 : edgeEnds.at(from - 1); edge < edgeEnds.at(from); edge++)
          visit(from, edges.at(edge));
    };
    const graph = new Digraph();
    graph.reset(canFinish.length);
    eachEdge((from, to) => graph.addEdge(from, to, 0));
    graph.sort();
    const { position } = graph;
    const isLeft = new Uint8Array(canFinish.length);
    eachEdge((from, to) => {
      if (position[from] !== position[to]) isLeft[position[from]] = 1;
    });
    return open.filter((index) => !isLeft[position[index]]);
  }

  private failure(kind: 'failed' | 'stuck', last: number, depth: number): SearchResult {
    const path: Int32Array[] = [];
    for (let index = last; index >= 0; index = this.parents.at(index)) {
      path.push(this.store.read(index, new Int32Array(this.space.width)));
    }
    return { states: this.store.size, depth, failure: { kind, path: path.reverse() } };
  }
}
