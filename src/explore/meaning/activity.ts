import type { Violation } from '../../check/violation';
import type { CallState } from '../../kernel/node';
import type { DisturbanceStep, MessageAction, NodeStep } from '../../kernel/steps';
import { runJob } from '../../run/job';
import { cached, hashOf, Interner, sameItems, trimmed } from '../search/interning';
import { mixed } from '../search/pair-map';
import type { Assumption } from './assumptions';
import type { Decided } from './choices';
import type { Context, Message } from './context';
import type { Datum } from './data-pool';
import { isFailure, type Log } from './logs';
import type { ProcessState, Transition } from './processes';

/** How far a call has got. `value` is the label of a parked call, and the result of one that is `reply` or `done`. */
export interface CallStatus {
  readonly state: CallState;
  readonly value?: Datum;
}

/** A waiting process, and how far each of its calls has got. */
export interface Waiter {
  readonly id: number;
  readonly process: ProcessState;
  readonly calls: readonly CallStatus[];
  /** A cache for `Steps`. */
  outcomes: Map<number, readonly Outcome[]> | undefined;
}

/** A request that nobody waits for. One whose sender has crashed may never have left it, and so is `losable`. */
export interface Orphan {
  readonly id: number;
  readonly message: Message;
  readonly kind: 'late' | 'losable' | 'copy' | 'scheduled';
  outcomes: Waiter['outcomes'];
}

/** Some of an activity's processes and requests. */
export interface Part {
  readonly waiters: readonly Waiter[];
  readonly orphans: readonly Orphan[];
}

/** What a step makes of a part, and the transitions of the processes that the step resumed. */
export interface Outcome extends Part {
  readonly transitions: readonly Transition[];
}

/** A step in the search's own terms. `nameSteps` turns it into a `Step`. */
export type Event =
  | { readonly do: MessageAction; readonly waiter: Waiter; readonly position: number }
  | { readonly do: MessageAction; readonly orphan: Orphan }
  | { readonly do: 'begin' | 'wake'; readonly waiter: Waiter }
  | Decided
  | NodeStep
  | DisturbanceStep;

/** Some steps, and where they leave one activity. */
export interface Change {
  readonly activity: Activity;
  /** The first steps. `rest` has the others, and `eventsOf` gives them all. */
  readonly events: readonly Event[];
  readonly rest: Change | undefined;
  readonly shared: Log;
  /** The faults spent by the end, as `Budgets` counts them. */
  readonly spent: number;
  readonly error: Violation | undefined;
}

export function eventsOf({ events, rest }: Change): readonly Event[] {
  return rest ? [...events, ...eventsOf(rest)] : events;
}

/** A request in flight. */
export interface Delivery {
  readonly message: Message;
  readonly event: Extract<Event, { readonly position: number } | { readonly orphan: Orphan }>;
  /** A cache for `Moves`. */
  known: Known | undefined;
}

/** A linked list of changes by key. There are few keys, so a list beats a map. */
export interface Known {
  readonly key: number;
  changes: readonly Change[];
  readonly next: Known | undefined;
}

/**
 * All that is under way on one client, or on the servers together: the processes, their calls, and what their
 * transactions have read and written. It is one word of a state.
 */
export interface Activity extends Part {
  readonly id: number;
  /** Missing for the servers. */
  readonly client: string | undefined;
  readonly record: Log;
  readonly isIdle: boolean;
  readonly hasParked: boolean;
  /** Caches for `Steps` and `Moves`. */
  deliveries: readonly Delivery[] | undefined;
  moves: Known | undefined;
  settled: Known | undefined;
}

/** Most lists have one or two items, for which `toSorted` is slow. */
function inOrder<Item extends { id: number }>(items: readonly Item[]): readonly Item[] {
  if (items.length > 2) return items.toSorted((a, b) => a.id - b.id);
  return items.length === 2 && items[0].id > items[1].id ? [items[1], items[0]] : items;
}

/** As `flatMap`, which is slow on the single items that are the rule here. */
export function eachOf<Item>(items: readonly Item[], changesOf: (item: Item) => readonly Change[]): readonly Change[] {
  if (items.length === 1) return changesOf(items[0]);
  const changes: Change[] = [];
  for (const item of items) for (const change of changesOf(item)) changes.push(change);
  return changes;
}

/** The items with `others` in place of `old`, which is all of them, none, or one. */
function replaced<Item>(items: readonly Item[], old: readonly Item[], others: readonly Item[]): readonly Item[] {
  if (old.length === items.length) return others;
  return old.length + others.length === 0 ? items : items.toSpliced(items.indexOf(old[0]), old.length, ...others);
}

/** Interns activities and their parts. */
export class Activities {
  private readonly known = new Interner<Activity>();
  readonly items: readonly Activity[] = this.known.items;
  private readonly waiters = new Interner<Waiter>();
  private readonly orphans = new Map<string, Orphan>();

  constructor(
    private readonly context: Context,
    private readonly assumptions: ReadonlySet<Assumption>,
  ) {}

  idle(client: string | undefined): Activity {
    return this.intern(client, [], [], this.context.logs.empty);
  }

  with(activity: Activity, waiters: readonly Waiter[], orphans: readonly Orphan[]): Activity {
    return this.intern(activity.client, waiters, orphans, activity.record);
  }

  orphan(message: Message, kind: Orphan['kind']): Orphan {
    const { orphans } = this;
    return cached(orphans, `${message.id} ${kind}`, () => ({ id: orphans.size, message, kind, outcomes: undefined }));
  }

  waiter(process: ProcessState, calls: readonly CallStatus[]): Waiter {
    let hash = process.id;
    for (const { state, value } of calls) hash = mixed(hash, state.length + (value ? 8 * value.id : -8));
    const isSame = (known: Waiter): boolean =>
      known.process === process &&
      known.calls.every(({ state, value }, at) => state === calls[at].state && value === calls[at].value);
    return this.waiters.intern(hash, isSame, (id) => ({ id, process, calls, outcomes: undefined }));
  }

  /** Completes a change whose last event has turned `part` of its activity into this outcome. */
  after(change: Change, part: Part, { waiters, orphans, transitions }: Outcome): Change {
    const { logs } = this.context;
    const { activity } = change;
    let { events, shared } = change;
    let { record } = activity;
    for (const transition of transitions) {
      record = logs.join(record, transition.record);
      shared = logs.join(shared, this.toldBy(transition, record));
      if (transition.decisions.length > 0) events = events.toSpliced(-1, 0, ...transition.decisions);
    }
    return {
      activity: this.intern(
        activity.client,
        replaced(activity.waiters, part.waiters, waiters),
        replaced(activity.orphans, part.orphans, orphans),
        record,
      ),
      events,
      rest: undefined,
      shared,
      spent: change.spent,
      error: transitions.at(-1)?.error,
    };
  }

  /** What a transition adds to the shared history: as little of the real-time order as the assumptions allow. */
  private toldBy({ origin, shared }: Transition, record: Log): Log {
    if (shared.id === 0) return shared;
    const { assumptions } = this;
    const { logs } = this.context;
    if (origin.body === runJob && assumptions.has('timestamps order the jobs'))
      return logs.filter(shared, ({ type }) => type === 'commit-ts' || type === 'clock');
    const omitsFailures =
      shared.hasFailure &&
      assumptions.has('the strictest order decides') &&
      !record.notices.some(({ data }) => data.type === 'reads-latest');
    return omitsFailures ? logs.filter(shared, (notice) => !isFailure(notice)) : shared;
  }

  private intern(
    client: string | undefined,
    anyWaiters: readonly Waiter[],
    anyOrphans: readonly Orphan[],
    record: Log,
  ): Activity {
    const waiters = inOrder(anyWaiters);
    const orphans = inOrder(anyOrphans);
    const isSame = (known: Activity): boolean =>
      known.record === record &&
      known.client === client &&
      sameItems(known.waiters, waiters) &&
      sameItems(known.orphans, orphans);
    return this.known.intern(hashOf(orphans, ~hashOf(waiters, record.id)), isSame, (id) => ({
      id,
      client,
      waiters: trimmed(waiters),
      orphans: trimmed(orphans),
      record,
      isIdle: waiters.length + orphans.length === 0,
      hasParked: waiters.some(({ calls }) => calls.some(({ state }) => state === 'parked')),
      deliveries: undefined,
      moves: undefined,
      settled: undefined,
    }));
  }
}
