import { runJob } from '../../run/job';
import { type Activity, type Change, type Delivery, eachOf, type Known } from '../meaning/activity';
import type { Assumption } from '../meaning/assumptions';
import type { Budgets } from '../meaning/budget';
import type { Context } from '../meaning/context';
import type { Lookups } from '../meaning/lookups';
import type { Handling } from '../meaning/servers';
import type { Steps } from '../meaning/steps';
import { trimmed } from '../search/interning';

/** Ends a run of private steps that neither ends nor repeats, such as a loop that counts. */
const MAX_PRIVATE_STEPS = 24;

function lookUp(first: Known | undefined, key: number): readonly Change[] | undefined {
  for (let known = first; known; known = known.next) if (known.key === key) return known.changes;
  return undefined;
}

/**
 * The partial-order reduction. A move is one step, and then every step that it enables and that commutes with all
 * that others can do: most replies, the end of a sleep, a request to a server without state. Any run can be reordered
 * to take such a step first, so the state before it need not be stored.
 *
 * A stored state is always expanded in full, and a cycle of private steps ends in a stored state, so no step is put
 * off for ever.
 *
 * `allBegun` says that no transaction can begin any more. Until then acknowledgements fix the real-time order, and
 * come at once only where the strictest order decides.
 */
export class Moves {
  constructor(
    private readonly context: Context,
    private readonly steps: Steps,
    private readonly lookups: Lookups,
    private readonly assumptions: ReadonlySet<Assumption>,
    private readonly budgets: Budgets,
    private readonly reduce: boolean,
  ) {}

  /** The moves that need no server. */
  local(activity: Activity, spent: number, allBegun: boolean): readonly Change[] {
    const key = spent * 2 + (allBegun ? 1 : 0);
    let moves = lookUp(activity.moves, key);
    if (moves === undefined) {
      this.steps.probeCrash(activity, spent);
      moves = trimmed(eachOf(this.steps.local(activity, spent), (change) => this.continued(change, allBegun)));
      activity.moves = { key, changes: moves, next: activity.moves };
    }
    return moves;
  }

  /** What follows on the sender's side from a delivery. */
  afterDelivery(
    activity: Activity,
    delivery: Delivery,
    handling: Handling,
    spent: number,
    allBegun: boolean,
  ): readonly Change[] {
    const response = handling.response.id * 2 + (handling.isParked ? 1 : 0);
    const key = (response * this.budgets.count + spent) * 2 + (allBegun ? 1 : 0);
    const known = lookUp(delivery.known, key);
    if (known) return known;
    const settled = this.settle(this.steps.delivered(activity, delivery, handling), spent, allBegun);
    delivery.known = { key, changes: settled, next: delivery.known };
    return settled;
  }

  /** Where an activity can be once it has taken its private steps. */
  settle(activity: Activity, spent: number, allBegun: boolean, depth = 0): readonly Change[] {
    const key = spent * 2 + (allBegun ? 1 : 0);
    const known = lookUp(activity.settled, key);
    if (known) return known;
    const unmoved = [this.steps.change(activity, spent)];
    // Set first, so that a cycle stops here.
    const entry: Known = { key, changes: unmoved, next: activity.settled };
    activity.settled = entry;
    const choice = this.reduce && depth < MAX_PRIVATE_STEPS && this.privateChoice(activity, spent, allBegun);
    if (!choice) return unmoved;
    this.steps.probeCrash(activity, spent);
    const settled: Change[] = [];
    for (const change of eachOf(choice, (first) => this.continued(first, allBegun, depth + 1))) {
      const isCovered = (other: Change): boolean =>
        other.activity === change.activity &&
        other.shared === change.shared &&
        (other.spent === change.spent || other.spent === spent);
      if (!settled.some(isCovered)) settled.push(change);
    }
    entry.changes = trimmed(settled);
    return entry.changes;
  }

  private continued(first: Change, allBegun: boolean, depth = 0): readonly Change[] {
    if (first.error) return [first];
    const rests = this.settle(first.activity, first.spent, allBegun, depth);
    if (rests.length === 1 && rests[0].events.length === 0) return [first];
    return rests.map((rest) => ({
      activity: rest.activity,
      events: first.events,
      rest,
      shared: this.context.logs.join(first.shared, rest.shared),
      spent: rest.spent,
      error: undefined,
    }));
  }

  /** A private step, with each way in which it can go. Every run takes one of them, and could as well take it now. */
  private privateChoice(activity: Activity, spent: number, allBegun: boolean): readonly Change[] | undefined {
    const { steps } = this;
    const ifPrivate = (changes: readonly Change[]): readonly Change[] | undefined =>
      this.ifPrivate(activity, spent, allBegun, changes);
    for (const waiter of activity.waiters) {
      const { kind, wakesAt, origin } = waiter.process;
      // Taken at once, a reply would be in every quorum. A wait for the clock moves everyone's time.
      if (kind === 'quorum' || wakesAt !== undefined) continue;
      let choice: readonly Change[] | undefined;
      if (kind === 'wake' || (kind === 'begin' && origin.body === runJob))
        choice = ifPrivate(steps.wake(activity, spent, waiter));
      for (const [position, { state }] of waiter.calls.entries()) {
        if (state === 'reply' || state === 'lost')
          choice ??= ifPrivate(steps.ofCall(activity, spent, { do: 'deliver', waiter, position }));
      }
      if (choice) return choice;
    }
    return this.statelessDelivery(activity, spent);
  }

  private statelessDelivery(activity: Activity, spent: number): readonly Change[] | undefined {
    const { steps, lookups } = this;
    if (!lookups.stateless.some(Boolean)) return undefined;
    for (const delivery of steps.deliveries(activity)) {
      const data = lookups.stateless[delivery.message.to];
      const handlings = data && lookups.handle(data, delivery.message.request);
      if (!handlings?.every(({ isPlain, isParked, shared }) => isPlain && !isParked && shared.id === 0)) continue;
      return handlings.map((each) =>
        steps.change(steps.delivered(activity, delivery, each), spent, ...each.decisions, delivery.event),
      );
    }
    return undefined;
  }

  private ifPrivate(
    activity: Activity,
    spent: number,
    allBegun: boolean,
    changes: readonly Change[],
  ): readonly Change[] | undefined {
    const claimsCommute = this.assumptions.has('claims agree');
    const acknowledgesAtOnce = allBegun || this.assumptions.has('the strictest order decides');
    const commutes = ({ error, shared }: Change): boolean =>
      !error &&
      shared.notices.every(({ data }) =>
        data.type === 'outcome' ? acknowledgesAtOnce : 'isOwn' in data && claimsCommute,
      );
    if (!changes.every(commutes)) return undefined;
    // A step that leaves no mark on the history is undone by a later crash, which loses what it sent.
    const marksHistory = changes.some((change) => change.activity.record !== activity.record || change.shared.id !== 0);
    if (!marksHistory || this.budgets.left(spent).crashes === 0) return changes;
    // Otherwise the crash is one more alternative. It too can be brought forward if the node has nothing else to do.
    if (activity.client === undefined || activity.waiters.length > 1) return undefined;
    return [...changes, ...this.steps.crashClient(activity, spent)];
  }
}
