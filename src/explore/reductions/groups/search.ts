import { beat } from '../../../kernel/heartbeat';
import { Journal } from '../../../run/journal';
import type { Activity, Change } from '../../meaning/activity';
import type { Handling } from '../../meaning/servers';
import { isCrash } from '../../meaning/steps';
import { cached } from '../../search/interning';
import type { Limit, LimitTracker } from '../../search/limits';
import { StateStore } from '../../search/store';
import { type Encoding, type EndOfRun, FIRST_SERVER, FLAGS, HISTORY, SPENT_MASK } from '../encoding';
import { bitOf, type ClosureTable, type Exit } from './closure-table';
import { Closures } from './closures';
import type { Guide } from './guide';
import { LargestGroups } from './largest';
import { type Mode, NONE } from './move-table';
import { CannotGroup, EMPTY, PositionSets } from './positions';
import { Progress, Ranks } from './progress';

const EXPANSIONS_BETWEEN_CHECKS = 64;
/** A group has no single history. An invariant that asks for one breaks an assumption, so what it gets does not matter. */
const NO_HISTORY = (): Journal => new Journal(new Map());

export interface GroupResult {
  readonly depth: number;
  readonly limit?: Limit;
  readonly failure?: Guide;
}

export class LimitReached extends Error {
  constructor(readonly limit: Limit) {
    super(limit);
  }
}

/**
 * Searches groups of states, breadth first. A step that changes neither a server nor the shared history, such as a
 * read, a poll or a roll-back that comes too late, is seen by its client alone. So given the steps that others can
 * notice, each client is independently at any of a set of positions, and one vector, with such a set for each client,
 * stands for every combination. Only noticeable steps lead from group to group. Nothing is approximated: each
 * combination within the crash budget is a state that some run reaches.
 *
 * The servers' own work counts as one more client. So does the network, which takes over the requests that faults
 * leave without a caller: a client's positions then do not multiply with those requests. Its set is the last word.
 */
export class GroupSearch {
  private readonly sets: PositionSets;
  private readonly closures: Closures;
  private readonly table: ClosureTable;
  private readonly progress: Progress;
  private readonly largest: LargestGroups;
  private readonly judged: StateStore;
  /** The words of the servers' own work, and of the network. The clients' lie between them. */
  private readonly work: number;
  private readonly network: number;
  private readonly group: Int32Array;
  private readonly next: Int32Array;
  /** One state of the group. */
  private readonly state: Int32Array;
  /** Of the group that is being expanded: its mode, the closure of each client, and those of the network's members. */
  private mode: Mode = 0;
  private readonly reach: number[] = [];
  private readonly inNetwork: number[] = [];
  private readonly exit: Exit = { data: 0, effect: undefined, shared: 0, spent: 0, strays: 0, target: 0 };
  private readonly combination: number[] = [];
  private stuck: Guide | undefined = undefined;
  private breach: Guide | undefined = undefined;

  constructor(
    private readonly encoding: Encoding,
    private readonly endOfRun: EndOfRun,
    private readonly limits: LimitTracker,
  ) {
    const ranks = new Ranks();
    const poll = (pending: number): void => this.poll(pending);
    this.sets = new PositionSets(encoding.activities);
    this.closures = new Closures(encoding, this.sets, ranks, poll);
    this.table = this.closures.table;
    this.progress = new Progress(encoding, ranks, poll);
    this.largest = new LargestGroups(encoding, this.sets);
    this.judged = new StateStore(encoding.width);
    this.work = encoding.firstActivity;
    this.network = encoding.width;
    this.group = new Int32Array(encoding.width + 1);
    this.next = new Int32Array(encoding.width + 1);
    this.state = new Int32Array(encoding.width);
  }

  run(): GroupResult {
    const { largest, limits } = this;
    const { statesLeft } = limits;
    let depth = 0;
    let isFull = false;
    try {
      this.start();
      for (let levelEnd = largest.size; largest.taken < largest.size; ) {
        if (largest.taken === levelEnd) [depth, levelEnd] = [depth + 1, largest.size];
        limits.depth = depth;
        if (largest.size > statesLeft || largest.taken % EXPANSIONS_BETWEEN_CHECKS === 0) this.poll(0);
        beat();
        if (largest.take(this.group) && this.expand()) return { depth, failure: this.guide(undefined) };
        if (this.breach) return { depth, failure: this.breach };
      }
      return { depth, failure: this.stuck };
    } catch (thrown) {
      if (!(thrown instanceof LimitReached)) throw thrown;
      // The states of a closure or of a search for progress may be what used up the rest.
      isFull = thrown.limit === 'states';
      return { depth: Math.max(0, depth - 1), limit: thrown.limit };
    } finally {
      limits.states += isFull ? statesLeft : Math.min(largest.size, statesLeft);
    }
  }

  private poll(pending: number): void {
    const { limits } = this;
    const { size, taken } = this.largest;
    const growing = [this.largest, this.table, this.sets, this.closures.moves.arena];
    const imminentBytes = growing.reduce((sum, part) => sum + part.imminentBytes, 0);
    const limit = size + pending > limits.statesLeft ? 'states' : limits.check(size, size - taken, imminentBytes);
    if (limit) throw new LimitReached(limit);
  }

  private start(): void {
    const { encoding, sets, next } = this;
    next.set(encoding.blank());
    next[this.work] = next[this.network] = sets.nothingUnderWay;
    encoding.clients.forEach((origin, index) => {
      const starts = encoding.steps.start(origin);
      if (starts.some(({ shared }) => shared.id !== 0)) throw new CannotGroup();
      next[this.work + 1 + index] = sets.of(starts.map((change) => this.closures.moves.positionAfter(change, 0, 0)));
    });
    this.emit();
  }

  /** Says whether a run in the group fails. */
  private expand(): boolean {
    const { encoding, group, reach, table } = this;
    this.mode = this.closures.modeOf(group);
    for (let word = this.work; word < this.network; word++)
      reach[word - this.work] = this.closures.of(group[word], group, this.mode);
    let mayEnd = this.expandNetwork();
    for (let word = this.work; word < this.network; word++) {
      const closure = reach[word - this.work];
      this.takeExits(word, closure);
      mayEnd &&= table.idle(closure) !== EMPTY || table.stalled(closure) !== EMPTY;
    }
    const crashes = encoding.budgets.left(group[FLAGS] & SPENT_MASK).crashes;
    const isAnyDown = (crashes > 0 || encoding.lookups.mayBeDown) && this.expandServers(crashes);
    if (isAnyDown || !mayEnd) return false;
    for (let word = 0; word < this.work; word++) this.state[word] = group[word];
    return this.tryEnds(this.work, crashes, false);
  }

  /** The network's sets are many and seldom recur, so each member is closed alone. Says whether the network may be idle. */
  private expandNetwork(): boolean {
    const { group, network, sets, table, inNetwork } = this;
    const members = group[network];
    const size = sets.size(members);
    let isIdle = false;
    for (let at = 0; at < size; at++) {
      inNetwork[at] = this.closures.of(sets.only(sets.member(members, at)), group, this.mode);
      group[network] = sets.union(group[network], table.positions(inNetwork[at]));
      isIdle ||= table.idle(inNetwork[at]) !== EMPTY;
    }
    this.largest.widen(group[network]);
    for (let at = 0; at < size; at++) this.takeExits(network, inNetwork[at]);
    return isIdle;
  }

  private takeExits(word: number, closure: number): void {
    const { encoding, group, next, table } = this;
    const { histories, context, servers } = encoding;
    const isClient = word < this.network;
    const predecessor = isClient ? encoding.predecessors[word] : 0;
    const mustWait = predecessor !== 0 && (group[FLAGS] & encoding.actedFlags[predecessor]) === 0;
    for (let index = 0; index < table.exitCount(closure); index++) {
      const { data, effect, shared, spent, strays, target } = table.readExit(closure, index, this.exit);
      if (data !== NONE && mustWait) continue;
      this.fresh();
      next[FLAGS] = (next[FLAGS] & ~SPENT_MASK) | spent;
      if (shared !== 0) next[HISTORY] = histories.apply(histories.items[group[HISTORY]], context.logs.items[shared]).id;
      next[word] = target;
      if (strays !== EMPTY) next[this.network] = this.withStrays(group[this.network], strays);
      if (data !== NONE) next[FIRST_SERVER + servers.items[data].index] = data;
      if (data !== NONE && isClient) next[FLAGS] |= encoding.actedFlags[word];
      if (effect) this.emitWithEffect(effect, word);
      else this.emit();
    }
  }

  private withStrays(network: number, strays: number): number {
    const { sets } = this;
    if (network === sets.nothingUnderWay) return strays;
    const joined = (first: Activity, second: Activity): number =>
      2 * this.encoding.activities.with(first, [], [...first.orphans, ...second.orphans]).id;
    const added = sets.members(strays).map((position) => sets.activityAt(position));
    return sets.of(sets.members(network).flatMap((old) => added.map((each) => joined(sets.activityAt(old), each))));
  }

  /** Takes the servers' faults and restarts. Says whether a server is down. */
  private expandServers(crashes: number): boolean {
    const { group, next } = this;
    const { budgets, histories, lookups, servers } = this.encoding;
    let isAnyDown = false;
    let isQuiet = this.sets.allIdle(group[this.work]);
    for (let word = this.work + 1; word < this.network; word++) isQuiet &&= !this.sets.hasParked(group[word]);
    for (let word = FIRST_SERVER; word < this.work; word++) {
      const data = servers.items[group[word]];
      isAnyDown ||= data.isDown;
      if (!data.isDown && crashes === 0) continue;
      for (const handling of lookups.faults(data)) {
        if (handling.error) throw new CannotGroup();
        const hasEffect = !isQuiet || !handling.isPlain;
        if (!hasEffect && handling.shared.id === 0 && handling.next === data) continue;
        this.fresh();
        if (!data.isDown) next[FLAGS] += budgets.units.crashes;
        next[HISTORY] = histories.apply(histories.items[group[HISTORY]], handling.shared).id;
        next[word] = handling.next.id;
        if (hasEffect) this.emitWithEffect(handling, undefined);
        else this.emit();
      }
    }
    return isAnyDown;
  }

  /** A server's step does the same to a position whatever the others are, so the combinations stay independent. */
  private emitWithEffect(handling: Handling, sender: number | undefined): void {
    const { next, sets, closures, work } = this;
    const { histories, steps } = this.encoding;
    const spent = next[FLAGS] & SPENT_MASK;
    const history = histories.items[next[HISTORY]];
    const add = (positions: number[], activity: Activity, from: number): void => {
      if (activity === sets.activityAt(from)) positions.push(from);
      else closures.addSettled(positions, activity, from, spent, history.allBegun);
    };
    for (let word = work; word < this.network; word++) {
      if (word === sender || !(sets.hasParked(next[word]) || (word === work && isCrash(handling)))) continue;
      const positions: number[] = [];
      for (const from of sets.members(next[word]))
        add(positions, steps.affected(sets.activityAt(from), handling), from);
      next[word] = sets.of(positions);
    }
    if (handling.spawns.length + handling.scheduled.length === 0) {
      this.emit();
      return;
    }
    const byLog = new Map<Change['shared'], number[]>();
    for (const from of sets.members(next[work])) {
      for (const { activity, shared, error } of steps.started(steps.change(sets.activityAt(from), spent), handling)) {
        if (error) throw new CannotGroup();
        const positions = cached(byLog, shared, () => []);
        add(positions, activity, from);
      }
    }
    const struck = next.slice();
    for (const [shared, positions] of byLog) {
      next.set(struck);
      next[HISTORY] = histories.apply(history, shared).id;
      next[work] = sets.of(positions);
      this.emit();
    }
  }

  /** Goes through the combinations in which each client is idle or stalled. Says whether a run that ends in one fails. */
  private tryEnds(word: number, crashes: number, isStalled: boolean): boolean {
    if (crashes < 0) return false;
    if (word === this.network) return isStalled ? this.tryStalled() : this.judge();
    const { sets, table } = this;
    const idle = table.idle(this.reach[word - this.work]);
    const stalled = table.stalled(this.reach[word - this.work]);
    const idleCount = sets.size(idle);
    for (let at = 0; at < idleCount + sets.size(stalled); at++) {
      const position = at < idleCount ? sets.member(idle, at) : sets.member(stalled, at - idleCount);
      this.combination[word - this.work] = position;
      this.state[word] = position >> 1;
      if (this.tryEnds(word + 1, crashes - (position & 1), isStalled || at >= idleCount)) return true;
    }
    return false;
  }

  private judge(): boolean {
    const { judged, state } = this;
    state[FLAGS] = 0;
    return judged.size === judged.add(state) && this.endOfRun.atRest(state);
  }

  private tryStalled(): false {
    const { state, progress, group, work } = this;
    state[FLAGS] = group[FLAGS];
    this.expandLastResorts();
    if (this.stuck || progress.canAdvance(state)) return false;
    const stuck = state.slice();
    const hasItsServers = (other: Int32Array): boolean =>
      other.every((data, word) => word < FIRST_SERVER || word >= work || data === stuck[word]);
    this.stuck = this.guide((other) => hasItsServers(other) && !progress.canAdvance(other));
    return false;
  }

  private expandLastResorts(): void {
    const { combination, next, sets, work } = this;
    const { histories, steps } = this.encoding;
    if (!combination.every((position) => steps.onlyWaits(sets.activityAt(position)))) return;
    const spent = this.group[FLAGS] & SPENT_MASK;
    combination.forEach((from, index) => {
      for (const change of steps.lastResorts(sets.activityAt(from), spent)) {
        this.fresh();
        for (const [other, position] of combination.entries()) next[work + other] = sets.only(position);
        next[this.network] = sets.nothingUnderWay;
        next[HISTORY] = histories.apply(histories.items[next[HISTORY]], change.shared).id;
        next[work + index] = sets.only(this.closures.moves.positionAfter(change, from, spent));
        this.emit();
      }
    });
  }

  private guide(isStuck: Guide['isStuck'], last = this.group): Guide {
    const servers = new StateStore(this.work - FIRST_SERVER);
    const family = this.next.slice();
    servers.add(last.subarray(FIRST_SERVER));
    for (const number of this.largest.ancestry(this.largest.taken - 1))
      servers.add(this.largest.readFamily(number, family).subarray(FIRST_SERVER));
    return { servers, isStuck };
  }

  private fresh(): void {
    const { next, group } = this;
    for (let word = 0; word < next.length; word++) next[word] = group[word];
  }

  private emit(): void {
    const { sets, next, largest } = this;
    if (next[HISTORY] === this.encoding.histories.impossible.id) return;
    const allowed = this.encoding.budgets.left(next[FLAGS] & SPENT_MASK).crashes;
    let crashes = allowed;
    for (let word = this.work + 1; word < this.network; word++) {
      if (sets.allCrashed(next[word]) && --crashes < 0) return;
    }
    if (
      this.largest.taken > 0 &&
      this.encoding.stepInvariants?.violationBy(this.group, next, FIRST_SERVER, NO_HISTORY)
    ) {
      this.breach ??= this.guide(undefined, next.slice());
      return;
    }
    // A known group's sets are closed, so one that covers these sets covers their closures too.
    if (largest.narrow(next)) this.admit(allowed);
  }

  /** Closes the sets of the next group that the step may have affected, and adds the group. */
  private admit(crashesLeft: number): void {
    const { sets, next, largest, group, reach, table } = this;
    const mode = this.closures.modeOf(next);
    const isSameMode = largest.taken > 0 && mode === this.mode;
    let changed = 0;
    for (let word = FIRST_SERVER; word < this.work; word++)
      if (next[word] !== group[word]) changed |= bitOf(word - FIRST_SERVER);
    let hasShrunk = false;
    for (let word = this.work; word < this.network; word++) {
      if (isSameMode && next[word] === group[word] && !(table.asked(reach[word - this.work]) & changed)) continue;
      const closed = table.positions(this.closures.of(next[word], next, mode));
      // Closing drops crashed positions once the servers have spent the crashes.
      hasShrunk ||= crashesLeft === 0 && !sets.isWithin(next[word], closed);
      next[word] = closed;
    }
    if (!hasShrunk || largest.narrow(next)) largest.add(next, largest.taken - 1);
  }
}
