import type { Successors } from '../../search/search';
import { StateStore } from '../../search/store';
import { ALL_ACTED, type Encoding, FIRST_SERVER, FLAGS } from '../encoding';
import { ProtocolSpace } from '../space';
import { CannotGroup } from './positions';

const STATES_BETWEEN_POLLS = 256;
/** One expansion in this many takes the oldest state in the queue, so that an endless branch cannot starve the others. */
const TURNS = 4;
const NONE = -1;

/** Numbers the servers' data in the order in which one search meets them. Most steps lead to a higher rank. */
export class Ranks {
  private readonly byId: number[] = [];
  private count = 0;

  of(data: number): number {
    const { byId } = this;
    while (byId.length <= data) byId.push(0);
    if (byId[data] === 0) byId[data] = ++this.count;
    return byId[data];
  }
}

/**
 * Finds stuck states, although groups do not record which state leads to which.
 *
 * A state's rank is the sum of its servers' ranks. A state *advances* if steps without faults take it to the end of the
 * run, to a higher rank, or through something that cannot be undone. Suppose that a run is stuck. Then it ends up going
 * round a set of states that all lead to each other, and to nothing else. The state of the highest rank in that set
 * cannot advance. So if every state can advance, no run is stuck.
 *
 * Closures show for most states that they can advance. This class searches on from each of the others.
 */
export class Progress implements Successors {
  private readonly space: ProtocolSpace;
  private readonly states: StateStore;
  /** By state: the last searches to meet and to expand it, its parent, and the highest rank that it is known to reach. */
  private readonly metBy: number[] = [];
  private readonly expandedBy: number[] = [];
  private readonly parents: number[] = [];
  private readonly reaches: number[] = [];
  private readonly state: Int32Array;
  private searches = 0;
  private queue: number[] = [];
  /** The queued states in which a server has just changed. They come first, since polling seldom raises a rank. */
  private changed: number[] = [];
  /** The state that is being expanded. */
  private current = 0;
  private rank = 0;

  constructor(
    private readonly encoding: Encoding,
    private readonly ranks: Ranks,
    private readonly poll: (size: number) => void,
  ) {
    this.space = new ProtocolSpace(encoding, { atRest: () => false, onError: () => false });
    this.states = new StateStore(encoding.width);
    this.state = new Int32Array(encoding.width);
  }

  /** A state that cannot advance is stuck. */
  canAdvance(from: Int32Array): boolean {
    const { state, reaches } = this;
    state.set(from);
    // With no fault left, and no client waiting for its twin.
    state[FLAGS] = ALL_ACTED + this.encoding.budgets.count - 1;
    const start = this.numberOf(state);
    const rank = this.rankOf(state);
    this.metBy[start] = ++this.searches;
    this.parents[start] = NONE;
    this.queue = [start];
    this.changed = [];
    for (let taken = 0, expanded = 0; reaches[start] <= rank; ) {
      if (taken === this.queue.length) {
        // Only a search of single states can judge background work that goes round for ever.
        if (this.queue.some((each) => this.encoding.haveClientsFinished(this.states.read(each, state))))
          throw new CannotGroup();
        return false;
      }
      this.current = (expanded % TURNS === 0 ? undefined : this.changed.pop()) ?? this.queue[taken++];
      if (this.expandedBy[this.current] === this.searches) continue;
      this.expandedBy[this.current] = this.searches;
      if (++expanded % STATES_BETWEEN_POLLS === 0) this.poll(expanded);
      this.rank = this.rankOf(this.states.read(this.current, state));
      if (this.space.expand(state, this) !== 'open') reaches[this.current] = Number.POSITIVE_INFINITY;
      if (reaches[this.current] <= rank) continue;
      for (let on = this.parents[this.current]; on !== NONE; on = this.parents[on]) reaches[on] = reaches[this.current];
    }
    return true;
  }

  add(state: Int32Array, isFault: boolean): void {
    if (isFault) return;
    const { reaches, current } = this;
    const number = this.numberOf(state);
    reaches[current] = Math.max(reaches[current], reaches[number]);
    if (this.metBy[number] === this.searches) return;
    this.metBy[number] = this.searches;
    this.parents[number] = current;
    this.queue.push(number);
    if (this.rankOf(state) !== this.rank) this.changed.push(number);
  }

  private numberOf(state: Int32Array): number {
    const number = this.states.add(state);
    if (number === this.metBy.length) {
      this.metBy.push(0);
      this.expandedBy.push(0);
      this.parents.push(NONE);
      this.reaches.push(this.rankOf(state));
    }
    return number;
  }

  private rankOf(state: Int32Array): number {
    let rank = 0;
    for (let word = FIRST_SERVER; word < this.encoding.firstActivity; word++) rank += this.ranks.of(state[word]);
    return rank;
  }
}
