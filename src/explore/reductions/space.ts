import type { Violation } from '../../check/violation';
import { ENDLESS_WORK } from '../../run/execution';
import { addOnce } from '../../support/basis';
import { type Activity, type Change, type Event, eventsOf } from '../meaning/activity';
import type { SharedHistory } from '../meaning/history-table';
import type { Handling } from '../meaning/servers';
import { sameItems } from '../search/interning';
import type { Space, StateStatus, Successors } from '../search/search';
import { type Encoding, type EndOfRun, FIRST_SERVER, FLAGS, HISTORY, OWED_STEP, SPENT_MASK } from './encoding';

/**
 * The states of one setup, one by one. Once the model has thrown or broken an invariant, a state's `HISTORY` word is the
 * complement of the error's number.
 */
export class ProtocolSpace implements Space {
  readonly width: number;
  readonly mustFinish = true;
  private readonly firstActivity: number;
  private readonly errors: Violation[] = [];
  private readonly next: Int32Array;
  private successors!: Successors;
  private state: Int32Array;
  private isStarting = false;
  /** The steps of the move under way. Kept only when something needs them. */
  private events: readonly Event[] | undefined;
  /** The steps of a begin that is part of the move under way. */
  private prelude: readonly Event[] = [];
  private listener: ((next: Int32Array, events: readonly Event[]) => void) | undefined = undefined;

  constructor(
    private readonly encoding: Encoding,
    private readonly endOfRun: EndOfRun,
  ) {
    this.width = encoding.width;
    this.firstActivity = encoding.firstActivity;
    this.next = new Int32Array(this.width);
    this.state = new Int32Array(this.width);
    this.events = encoding.reduce ? undefined : [];
  }

  start(successors: Successors): void {
    this.successors = successors;
    this.state = this.encoding.blank();
    this.state[this.firstActivity] = this.encoding.activities.idle(undefined).id;
    let starts = [{ state: this.state, events: [] as Event[] }];
    this.encoding.clients.forEach((origin, index) => {
      const changes = this.encoding.steps.start(origin);
      starts = starts.flatMap(({ state, events }) =>
        changes.map((change) => ({
          state: this.changed(state, this.firstActivity + 1 + index, change),
          events: [...eventsOf(change), ...events],
        })),
      );
    });
    this.isStarting = true;
    for (const { state, events } of starts) this.settleAll(state, events, this.firstActivity);
    this.isStarting = false;
  }

  expand(state: Int32Array, successors: Successors): StateStatus {
    this.state = state;
    this.successors = successors;
    if (state[FLAGS] >= OWED_STEP) {
      successors.add(state.with(FLAGS, state[FLAGS] - OWED_STEP), false);
      return 'open';
    }
    if (state[HISTORY] < 0) return this.endOfRun.onError(this.errors[~state[HISTORY]]) ? 'failed' : 'finished';
    const spent = state[FLAGS] & SPENT_MASK;

    let canMove = this.encoding.lookups.mayBeDown && this.expandRestarts();
    let isIdle = !canMove;
    for (let word = this.firstActivity; word < this.width; word++) {
      const activity = this.encoding.activities.items[state[word]];
      if (activity.isIdle) continue;
      isIdle = false;
      canMove = this.expandActivity(word, activity, spent) || canMove;
    }
    if (this.encoding.budgets.left(spent).crashes > 0) this.expandServerFaults();
    if (isIdle) return this.endOfRun.atRest(state) ? 'failed' : 'finished';
    if (!canMove) this.expandLastResorts(spent);
    return 'open';
  }

  /** A run ends with its clients, though background work may go on. */
  judgeEndless(state: Int32Array): StateStatus {
    if (!this.encoding.haveClientsFinished(state)) return 'open';
    addOnce(this.encoding.context.basis.bounds, ENDLESS_WORK);
    return this.endOfRun.atRest(state) ? 'failed' : 'finished';
  }

  /** The steps that lead along a path of states. */
  eventsAlong(path: readonly Int32Array[]): Event[] {
    const ignored: Successors = { add() {} };
    this.events = [];
    return path.flatMap((target, position) => {
      let found: readonly Event[] | undefined;
      this.listener = (next, events) => {
        if (sameItems(next, target) && events.length < (found?.length ?? Number.POSITIVE_INFINITY)) found = events;
      };
      if (position === 0) this.start(ignored);
      else this.expand(path[position - 1], ignored);
      return found ?? [];
    });
  }

  /** Says whether the activity has a move that is not a fault. */
  private expandActivity(word: number, activity: Activity, spent: number): boolean {
    const { state } = this;
    const { activities, actedFlags, histories, lookups, moves, predecessors, servers, steps } = this.encoding;
    const history = histories.items[state[HISTORY]];
    const { allBegun } = history;
    const predecessor = predecessors[word];
    // A symmetric client may begin, but take no other step, until its predecessor has acted or ended.
    const mustWait =
      predecessor !== 0 &&
      (state[FLAGS] & actedFlags[predecessor]) === 0 &&
      !activities.items[state[predecessor]].isIdle;
    const acted = actedFlags[word];
    let canMove = false;
    for (const change of moves.local(activity, spent, allBegun)) {
      const begins = (predecessor !== 0 || acted !== 0) && eventsOf(change).some((event) => event.do === 'begin');
      if (mustWait && !begins) continue;
      canMove ||= change.spent === spent;
      if (change.shared.onlyInvokes && this.expandAfterBegin(word, change, spent, mustWait)) continue;
      const next = this.fresh();
      if (!begins) next[FLAGS] |= acted;
      if (this.events) this.events = [...this.prelude, ...eventsOf(change)];
      this.emit(this.apply(next, word, history, change));
    }
    if (mustWait) return canMove;
    for (const delivery of steps.deliveries(activity)) {
      const { to, request } = delivery.message;
      const data = servers.items[state[FIRST_SERVER + to]];
      if (data.isDown) continue;
      canMove = true;
      for (const handling of lookups.handle(data, request)) {
        if (!handling.isPlain) {
          const answered = this.affected(handling);
          answered[FLAGS] |= acted;
          answered[word] = steps.delivered(activity, delivery, handling).id;
          this.finishServerStep(answered, handling, [...this.prelude, ...handling.decisions, delivery.event]);
          continue;
        }
        const handled = histories.apply(history, handling.shared);
        if (handled === histories.impossible) continue;
        for (const change of moves.afterDelivery(activity, delivery, handling, spent, allBegun)) {
          const next = this.fresh();
          next[FLAGS] |= acted;
          next[FIRST_SERVER + to] = handling.next.id;
          if (this.events) this.events = [...this.prelude, ...handling.decisions, delivery.event, ...eventsOf(change)];
          this.emit(this.apply(next, word, handled, change));
        }
      }
    }
    return canMove;
  }

  /** Joins a begin with each next step of its client into one move. Says whether that replaces the begin's own move. */
  private expandAfterBegin(word: number, begin: Change, spent: number, mustWait: boolean): boolean {
    const { state } = this;
    if (!this.encoding.beginsLate || this.prelude.length > 0 || begin.error || begin.spent !== spent) return false;
    if (mustWait) return begin.activity.waiters.some(({ calls }) => calls.some((call) => call.state === 'request'));
    this.state = this.changed(state, word, begin);
    this.prelude = this.events ? eventsOf(begin) : begin.events;
    const canMove = this.expandActivity(word, begin.activity, spent);
    this.prelude = [];
    this.state = state;
    return canMove;
  }

  /** The state once a server's step has answered, lost or ended what it does in each activity. */
  private affected(handling: Handling): Int32Array {
    const { activities, steps } = this.encoding;
    return this.state.map((id, word) =>
      word < this.firstActivity ? id : steps.affected(activities.items[id], handling).id,
    );
  }

  private expandServerFaults(): void {
    const { state } = this;
    const { activities, budgets, lookups, servers } = this.encoding;
    // If so, a plain fault can change nothing but its server.
    let isQuiet = activities.items[state[this.firstActivity]].isIdle;
    for (let word = this.firstActivity + 1; word < this.width; word++)
      isQuiet &&= !activities.items[state[word]].hasParked;
    for (let word = FIRST_SERVER; word < this.firstActivity; word++) {
      const data = servers.items[state[word]];
      for (const handling of data.isDown ? [] : lookups.faults(data)) {
        if (!isQuiet || !handling.isPlain || handling.shared.id !== 0 || this.events) {
          this.strike(handling);
        } else if (handling.next !== data) {
          const next = this.fresh();
          next[FLAGS] += budgets.units.crashes;
          next[word] = handling.next.id;
          this.emit(next);
        }
      }
    }
  }

  /** Says whether a server is down. */
  private expandRestarts(): boolean {
    const { context, lookups, servers } = this.encoding;
    const down = Array.from(this.encoding.serversOf(this.state), (id) => servers.items[id]).filter(
      (data) => data.isDown,
    );
    for (const data of down) {
      const node = context.system.servers[data.index].name;
      for (const handling of lookups.faults(data)) {
        this.finishServerStep(this.state.slice(), handling, [...handling.decisions, { do: 'restart', node }]);
      }
    }
    return down.length > 0;
  }

  private strike(handling: Handling): void {
    const { action, decisions, next } = handling;
    const node = this.encoding.context.system.servers[next.index].name;
    const isCrash = typeof action === 'string';
    const struck = this.affected(handling);
    struck[FLAGS] += this.encoding.budgets.units.crashes;
    const events: Event[] = isCrash
      ? [{ do: 'crash', node }, ...decisions]
      : [...decisions, { do: 'disturb', node, fault: action.disturbance }];
    if (action === 'reboot') events.push({ do: 'restart', node });
    this.finishServerStep(struck, handling, events);
  }

  /** Stores the server's new data, and starts what it has scheduled and spawned. */
  private finishServerStep(state: Int32Array, handling: Handling, events: Event[]): void {
    const { activities, firstActivity, steps } = this.encoding;
    const { next, shared, error } = handling;
    state[FIRST_SERVER + next.index] = next.id;
    const spent = state[FLAGS] & SPENT_MASK;
    const before = { activity: activities.items[state[firstActivity]], events, rest: undefined, shared, spent, error };
    for (const change of steps.started(before, handling)) {
      this.settleAll(this.changed(state, firstActivity, change), change.events, firstActivity);
    }
  }

  private expandLastResorts(spent: number): void {
    const { activities, steps } = this.encoding;
    for (let word = this.firstActivity; word < this.width; word++) {
      for (const change of steps.lastResorts(activities.items[this.state[word]], spent)) {
        this.settleAll(this.changed(this.state, word, change), change.events, word);
      }
    }
  }

  /** Lets each activity that has changed, from `word` on, take its private steps. */
  private settleAll(state: Int32Array, events: readonly Event[], word: number): void {
    if (word === this.width || state[HISTORY] < 0) {
      if (this.events) this.events = events;
      this.emit(state);
    } else if (state[word] === this.state[word]) {
      this.settleAll(state, events, word + 1);
    } else {
      const { activities, histories, moves } = this.encoding;
      const { allBegun } = histories.items[state[HISTORY]];
      for (const change of moves.settle(activities.items[state[word]], state[FLAGS] & SPENT_MASK, allBegun)) {
        this.settleAll(this.changed(state, word, change), [...events, ...eventsOf(change)], word + 1);
      }
    }
  }

  private fresh(): Int32Array {
    const { next, state } = this;
    for (let word = 0; word < next.length; word++) next[word] = state[word];
    return next;
  }

  private changed(state: Int32Array, word: number, change: Change): Int32Array {
    if (state[HISTORY] < 0) return state;
    return this.apply(state.slice(), word, this.encoding.histories.items[state[HISTORY]], change);
  }

  private apply(next: Int32Array, word: number, history: SharedHistory, change: Change): Int32Array {
    const { activity, spent, shared, error } = change;
    const { histories } = this.encoding;
    next[FLAGS] = (next[FLAGS] & ~SPENT_MASK) | spent;
    next[word] = activity.id;
    const after = histories.apply(history, shared);
    next[HISTORY] = error && after !== histories.impossible ? this.wordOf(error) : after.id;
    return next;
  }

  private wordOf(error: Violation): number {
    const known = this.errors.findIndex(
      ({ property, message }) => property === error.property && message === error.message,
    );
    return ~(known < 0 ? this.errors.push(error) - 1 : known);
  }

  private emit(next: Int32Array): void {
    const { encoding } = this;
    if (next[HISTORY] === encoding.histories.impossible.id) return;
    if (encoding.stepInvariants && next[HISTORY] >= 0) {
      const before = this.isStarting ? undefined : this.state;
      const violation = encoding.stepInvariants.violationBy(before, next, FIRST_SERVER, () => encoding.journal(next));
      if (violation) next[HISTORY] = this.wordOf(violation);
    }
    const isFault = (next[FLAGS] & SPENT_MASK) !== (this.state[FLAGS] & SPENT_MASK);
    // Without reductions, a move of several steps takes as many levels, so that the first failure is the shortest.
    const owed = encoding.reduce ? 0 : Math.min(this.events!.length - 1, 127);
    const stored = owed > 0 ? next.with(FLAGS, next[FLAGS] + owed * OWED_STEP) : next;
    this.listener?.(stored, this.events!);
    this.successors.add(stored, isFault);
  }
}
