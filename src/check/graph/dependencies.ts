import type { Rules } from '../../history/levels';
import type { ObservedTransaction } from '../../history/observed';
import { partitionPoint, sortBy } from '../../support/collections';
import type { Flaw } from './anomaly';
import { Digraph, NONE } from './digraph';
import type { IndexedHistory } from './keys';
import { type Timeline, timelinesOf } from './precedence';

/** An edge's label is its kind, ASSUMED or not, and above those its key's index. */
export const WW = 0;
export const WR = 1;
export const RW = 2;
const REAL_TIME = 3;
const PROCESS = 4;
/** From a transaction's start to its commit, or onward from a junction: no dependency of its own. */
export const LINK = 5;
export const KIND_MASK = 7;
export const ASSUMED = 8;
export const KEY_SHIFT = 4;

/**
 * What to do with writes whose order no read shows: draw only the edges that hold in any order (`certain`), also
 * gather them into chains for the search (`search`), or take them in order of a rank given to each transaction.
 */
export type OpenOrders = 'certain' | 'search' | ((transaction: number) => number);

/** Versions of a key that must be adjacent, because each one's writer read the one before. */
export interface Chain {
  readonly firstWriter: number;
  readonly lastWriter: number;
  /** Who read the last version. */
  readonly readers: readonly number[];
}

/** Allocating a graph would be a large part of the cost of judging a simulated run. */
const REUSE_UP_TO_TRANSACTIONS = 1000;
const reusedGraph = new Digraph();

/**
 * The dependency graph, drawn so that the rules forbid exactly its cycles. For snapshots a transaction is two nodes,
 * start and commit: an rw edge runs from a start to a commit and every other from a commit to a start, so two rw edges
 * in a row do not join up (Cerone and Gotsman, "Analysing Snapshot Isolation"). Further nodes are junctions, which
 * stand for an edge from each of their sources to each of their targets.
 *
 * Small histories share one graph, so a `Dependencies` is good only until the next is made.
 */
export class Dependencies {
  readonly graph: Digraph;
  /** The first flaw of each type. */
  readonly flaws: Flaw[] = [];
  /** For each key with a choice left, the chains whose order is to be found. */
  readonly unordered: Chain[][] = [];
  readonly hasSnapshots: boolean;
  /** 1 if a transaction is two nodes, else 0. */
  readonly split: number;

  constructor(
    readonly history: IndexedHistory,
    readonly rules: Rules,
    readonly openOrders: OpenOrders,
  ) {
    const count = history.transactions.length;
    this.hasSnapshots = rules.reads === 'snapshot' || rules.reads === 'serial';
    this.split = rules.reads === 'snapshot' ? 1 : 0;
    const operationCount = history.logs.reduce((sum, { operations }) => sum + operations.length, 0);
    this.graph = count <= REUSE_UP_TO_TRANSACTIONS ? reusedGraph : new Digraph();
    this.graph.reset(count << this.split, count + 2 * operationCount);
    if (this.split === 1) for (let i = 0; i < count; i++) this.graph.addEdge(this.start(i), this.commit(i), LINK);
    if (rules.realTime) for (const timeline of timelinesOf(history, rules)) this.addTimeline(timeline);
    for (const [first, second] of history.precedences ?? []) this.add(first, second, WW, 0);
  }

  start(transaction: number): number {
    return transaction << this.split;
  }

  commit(transaction: number): number {
    return (transaction << this.split) + this.split;
  }

  /** Where a transaction's snapshot stands in the sorted graph. */
  placeOfStart(transaction: number): number {
    return this.graph.position[this.start(transaction)];
  }

  placeOfCommit(transaction: number): number {
    return this.graph.position[this.commit(transaction)];
  }

  precedes(first: number, second: number): boolean {
    return this.placeOfCommit(first) < this.placeOfStart(second);
  }

  /** NONE for a junction. */
  transactionAt(node: number): number {
    return node >> this.split < this.history.transactions.length ? node >> this.split : NONE;
  }

  add(from: number, to: number, kind: number, key: number, flags = 0): void {
    if (from === to || from === NONE) return;
    const label = kind | flags | (key << KEY_SHIFT);
    if (kind === RW) {
      if (this.hasSnapshots) this.graph.addEdge(this.start(from), this.commit(to), label);
    } else if (kind === WW || this.rules.reads !== 'writes') {
      this.graph.addEdge(this.commit(from), this.start(to), label);
    }
  }

  /** An rw edge from each reader to each writer. No transaction may be both. */
  addOverwrites(readers: readonly number[], writers: readonly number[], key: number): void {
    if (readers.length <= 1 || writers.length <= 1) {
      for (const reader of readers) for (const writer of writers) this.add(reader, writer, RW, key);
      return;
    }
    const junction = this.graph.addNode();
    for (const reader of readers) this.graph.addEdge(this.start(reader), junction, RW | (key << KEY_SHIFT));
    for (const writer of writers) this.graph.addEdge(junction, this.commit(writer), LINK);
  }

  /** Sorts the graph, keeping commits as near to the order of completion as it allows. See `Digraph.sort`. */
  sortByCompletion(): number[] {
    return this.graph.sort(byCompletion(this.history.transactions).map((transaction) => this.commit(transaction)));
  }

  /** A line of junctions, one for each acknowledged commit, keeps real-time order linear in size. */
  private addTimeline({ kind, members, key = 0 }: Timeline): void {
    if (members.length < 2) return;
    const { graph } = this;
    const { transactions } = this.history;
    const listedAt = (member: number): number | undefined =>
      kind === 'process' ? transactions[member].listedAt : undefined;
    const endOf = (member: number): number => listedAt(member) ?? transactions[member].completedAt;
    const acknowledged = sortBy(
      members.filter((member) => transactions[member].outcome === 'committed'),
      endOf,
    );
    const label = (kind === 'process' ? PROCESS : REAL_TIME) | (key << KEY_SHIFT);
    const firstJunction = graph.nodeCount;
    for (const member of acknowledged) {
      const junction = graph.addNode();
      if (junction > firstJunction) graph.addEdge(junction - 1, junction, LINK);
      graph.addEdge(this.commit(member), junction, label);
    }
    const times = acknowledged.map(endOf);
    for (const member of members) {
      const began = listedAt(member) ?? transactions[member].invokedAt;
      const earlier = partitionPoint(times.length, (at) => times[at] < began);
      const later = this.rules.within === 'commits' ? this.commit(member) : this.start(member);
      if (earlier > 0) graph.addEdge(firstJunction + earlier - 1, later, LINK);
    }
  }
}

/** Those of unknown outcome come last, since they may commit at any later time. */
export function byCompletion(transactions: readonly ObservedTransaction[]): number[] {
  const known: number[] = [];
  const unknown: number[] = [];
  for (let at = 0; at < transactions.length; at++) (transactions[at].outcome === 'unknown' ? unknown : known).push(at);
  return sortBy(known, (at) => transactions[at].completedAt).concat(unknown);
}
