import type { Violation } from '../../check/violation';
import { ENDLESS_WORK } from '../../run/execution';
import { addOnce } from '../../support/basis';
import { type Activities, type Activity, type Change, type Event, eventsOf } from '../meaning/activity';
import type { Budgets } from '../meaning/budget';
import type { SharedHistory } from '../meaning/history-table';
import type { Handling, Servers } from '../meaning/servers';
import type { SharedHistories } from '../meaning/shared-history';
import type { Steps } from '../meaning/steps';
import { type Space, type StateStatus, type Successors, sameState } from '../search/search';
import { type Encoding, type EndOfRun, FIRST_SERVER, FLAGS, HISTORY, OWED_STEP, SPENT_MASK } from './encoding';
import type { Moves } from './private-steps';

/** The states of one setup, one by one. Once the model has thrown or broken an invariant, the shared history's word is the complement of an error's number. */
export class ProtocolSpace implements Space {
  readonly width: number;
  readonly mustFinish = true;
  private readonly budgets: Budgets;
  private readonly histories: SharedHistories;
  private readonly servers: Servers;
  private readonly activities: Activities;
  private readonly steps: Steps;
  private readonly moves: Moves;
  private readonly firstActivity: number;
  private readonly errors: Violation[] = [];
  private readonly cheaper: number[][] = [];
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
    ({
      budgets: this.budgets,
      histories: this.histories,
      servers: this.servers,
      activities: this.activities,
    } = encoding);
    ({ steps: this.steps, moves: this.moves, firstActivity: this.firstActivity, width: this.width } = encoding);
    this.next = new Int32Array(this.width);
    this.state = new Int32Array(this.width);
    this.events = encoding.reduce ? undefined : [];
  }

  start(successors: Successors): void {
    this.successors = successors;
    this.state = this.encoding.blank();
    this.state[this.firstActivity] = this.activities.idle(undefined).id;
    let starts = [{ state: this.state, events: [] as Event[] }];
    this.encoding.clients.forEach((origin, index) => {
      const changes = this.steps.start(origin);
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
    if (spent > 0 && this.encoding.reduce && this.deferToCheaper(spent)) return 'open';

    let canMove = this.encoding.lookups.mayBeDown && this.expandRestarts();
    let isIdle = !canMove;
    for (let word = this.firstActivity; word < this.width; word++) {
      const activity = this.activities.items[state[word]];
      if (activity.isIdle) continue;
      isIdle = false;
      canMove = this.expandActivity(word, activity, spent) || canMove;
    }
    if (this.budgets.left(spent).crashes > 0) this.expandServerFaults();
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
    const ignored: Successors = { add() {}, has: () => false };
    this.events = [];
    return path.flatMap((target, position) => {
      let found: readonly Event[] | undefined;
      this.listener = (next, events) => {
        if (sameState(next, target) && events.length < (found?.length ?? Number.POSITIVE_INFINITY)) found = events;
      };
      if (position === 0) this.start(ignored);
      else this.expand(path[position - 1], ignored);
      return found ?? [];
    });
  }

  /** The same state with fewer faults spent can do all that this one can. */
  private deferToCheaper(spent: number): boolean {
    const next = this.fresh();
    this.cheaper[spent] ??= this.budgets.cheaperThan(spent);
    for (const fewer of this.cheaper[spent]) {
      next[FLAGS] = this.state[FLAGS] - spent + fewer;
      if (!this.successors.has(next)) continue;
      this.successors.add(next, false);
      return true;
    }
    return false;
  }

  /** Says whether the activity has a move that is not a fault. */
  private expandActivity(word: number, activity: Activity, spent: number): boolean {
    const { state, servers, histories, moves } = this;
    const history = histories.items[state[HISTORY]];
    const { allBegun } = history;
    const predecessor = this.encoding.predecessors[word];
    const mustWait =
      predecessor !== 0 &&
      (state[FLAGS] & this.encoding.actedFlags[predecessor]) === 0 &&
      !this.activities.items[state[predecessor]].isIdle;
    let canMove = false;
    for (const change of moves.local(activity, spent, allBegun)) {
      const begins =
        (predecessor !== 0 || this.encoding.actedFlags[word] !== 0) &&
        eventsOf(change).some((event) => event.do === 'begin');
      if (mustWait && !begins) continue;
      canMove ||= change.spent === spent;
      if (change.shared.onlyInvokes && this.expandAfterBegin(word, change, spent, mustWait)) continue;
      const next = this.fresh();
      if (!begins) next[FLAGS] |= this.encoding.actedFlags[word];
      if (this.events) this.events = [...this.prelude, ...eventsOf(change)];
      this.emit(this.apply(next, word, history, change));
    }
    if (mustWait) return canMove;
    for (const delivery of this.steps.deliveries(activity)) {
      const { to, request } = delivery.message;
      const data = servers.items[state[FIRST_SERVER + to]];
      if (data.isDown) continue;
      canMove = true;
      for (const handling of this.encoding.lookups.handle(data, request)) {
        if (!handling.isPlain) {
          const answered = this.affected(handling);
          answered[FLAGS] |= this.encoding.actedFlags[word];
          answered[word] = this.steps.delivered(activity, delivery, handling).id;
          this.finishServerStep(answered, handling, [...this.prelude, ...handling.decisions, delivery.event]);
          continue;
        }
        const handled = histories.apply(history, handling.shared);
        if (handled === histories.impossible) continue;
        for (const change of moves.afterDelivery(activity, delivery, handling, spent, allBegun)) {
          const next = this.fresh();
          next[FLAGS] |= this.encoding.actedFlags[word];
          next[FIRST_SERVER + to] = handling.next.id;
          if (this.events) this.events = [...this.prelude, ...handling.decisions, delivery.event, ...eventsOf(change)];
          this.emit(this.apply(next, word, handled, change));
        }
      }
    }
    return canMove;
  }

  /** Makes one move of a begin and each next step of its client. Says whether it did. */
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

  private affected(handling: Handling): Int32Array {
    return this.mapActivities(this.state, (activity) => this.steps.affected(activity, handling));
  }

  private mapActivities(state: Int32Array, change: (activity: Activity) => Activity): Int32Array {
    return state.map((value, word) => (word < this.firstActivity ? value : change(this.activities.items[value]).id));
  }

  private expandServerFaults(): void {
    const { state, servers, activities } = this;
    let isQuiet = activities.items[state[this.firstActivity]].isIdle;
    for (let word = this.firstActivity + 1; word < this.width; word++)
      isQuiet &&= !activities.items[state[word]].hasParked;
    for (let word = FIRST_SERVER; word < this.firstActivity; word++) {
      const data = servers.items[state[word]];
      for (const handling of data.isDown ? [] : this.encoding.lookups.faults(data)) {
        if (!isQuiet || !handling.isPlain || handling.shared.id !== 0 || this.events) {
          this.strike(handling);
        } else if (handling.next !== data) {
          const next = this.fresh();
          next[FLAGS] += this.budgets.units.crashes;
          next[word] = handling.next.id;
          this.emit(next);
        }
      }
    }
  }

  /** Says whether a server is down. */
  private expandRestarts(): boolean {
    const down = Array.from(this.encoding.serversOf(this.state), (id) => this.servers.items[id]).filter(
      (data) => data.isDown,
    );
    for (const data of down) {
      const node = this.encoding.context.system.servers[data.index].name;
      for (const handling of this.encoding.lookups.faults(data)) {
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
    struck[FLAGS] += this.budgets.units.crashes;
    const events: Event[] = isCrash
      ? [{ do: 'crash', node }, ...decisions]
      : [...decisions, { do: 'disturb', node, fault: action.disturbance }];
    if (action === 'reboot') events.push({ do: 'restart', node });
    this.finishServerStep(struck, handling, events);
  }

  /** Stores the server's new data, and starts what it has scheduled and spawned. */
  private finishServerStep(state: Int32Array, handling: Handling, events: Event[]): void {
    const { activities, firstActivity } = this;
    const { next, shared, error } = handling;
    state[FIRST_SERVER + next.index] = next.id;
    const before = {
      activity: activities.items[state[firstActivity]],
      events,
      rest: undefined,
      shared,
      error,
      spent: state[FLAGS] & SPENT_MASK,
    };
    for (const change of this.steps.started(before, handling)) {
      this.settleAll(this.changed(state, firstActivity, change), change.events, firstActivity);
    }
  }

  private expandLastResorts(spent: number): void {
    for (let word = this.firstActivity; word < this.width; word++) {
      for (const change of this.steps.lastResorts(this.activities.items[this.state[word]], spent)) {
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
      const { allBegun } = this.histories.items[state[HISTORY]];
      for (const change of this.moves.settle(this.activities.items[state[word]], state[FLAGS] & SPENT_MASK, allBegun)) {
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
    return state[HISTORY] < 0 ? state : this.apply(state.slice(), word, this.histories.items[state[HISTORY]], change);
  }

  private apply(
    next: Int32Array,
    word: number,
    history: SharedHistory,
    { activity, spent, shared, error }: Change,
  ): Int32Array {
    next[FLAGS] = (next[FLAGS] & ~SPENT_MASK) | spent;
    next[word] = activity.id;
    const after = this.histories.apply(history, shared);
    next[HISTORY] = error && after !== this.histories.impossible ? this.wordOf(error) : after.id;
    return next;
  }

  private wordOf(error: Violation): number {
    const known = this.errors.findIndex(
      ({ property, message }) => property === error.property && message === error.message,
    );
    return ~(known < 0 ? this.errors.push(error) - 1 : known);
  }

  private checkInvariants(next: Int32Array): void {
    const { encoding } = this;
    const before = this.isStarting ? undefined : this.state;
    const violation = encoding.breaches!.of(before, next, FIRST_SERVER, () => encoding.journal(next));
    if (violation) next[HISTORY] = this.wordOf(violation);
  }

  private emit(next: Int32Array): void {
    if (next[HISTORY] === this.histories.impossible.id) return;
    if (this.encoding.breaches && next[HISTORY] >= 0) this.checkInvariants(next);
    const isFault = (next[FLAGS] & SPENT_MASK) !== (this.state[FLAGS] & SPENT_MASK);
    // Without reductions, a move of several steps takes as many levels, so that the first failure is the shortest.
    const owed = this.encoding.reduce ? 0 : Math.min(this.events!.length - 1, 127);
    const stored = owed > 0 ? next.with(FLAGS, next[FLAGS] + owed * OWED_STEP) : next;
    this.listener?.(stored, this.events!);
    this.successors.add(stored, isFault);
  }
}
