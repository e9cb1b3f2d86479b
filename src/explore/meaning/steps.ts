import { canCrash } from '../../kernel/server';
import { MESSAGE_ACTIONS } from '../../kernel/steps';
import { addOnce } from '../../support/basis';
import { cached, trimmed } from '../search/interning';
import {
  type Activities,
  type Activity,
  type CallStatus,
  type Change,
  type Delivery,
  type Event,
  eachOf,
  type Orphan,
  type Outcome,
  type Part,
  type Waiter,
} from './activity';
import { type Budgets, type FaultBudget, STRUCK } from './budget';
import type { Context, Origin } from './context';
import type { Lookups } from './lookups';
import type { Handling } from './servers';
import { partOf, Stage } from './stage';
import { budgetOf } from './within-bounds';

/** A call that a waiter has made, or an orphan. */
type Subject = Delivery['event'];

/** A step of one process or request. */
type OwnEvent = Extract<Event, { readonly waiter: Waiter } | { readonly orphan: Orphan }>;

/** What a call may do next, and the budget that this spends. */
interface CallStep {
  readonly do: Subject['do'];
  readonly budget: keyof FaultBudget | undefined;
}

const NOBODY: Part = { waiters: [], orphans: [] };

export function isCrash({ action }: Handling): boolean {
  return action === 'crash' || action === 'reboot';
}

function isAnswered({ hasParked, waiters }: Activity, { answers }: Handling): boolean {
  if (!hasParked || answers.length === 0) return false;
  return waiters.some(({ calls }) => calls.some(({ value }) => answers.some(({ label }) => label === value)));
}

/** The steps that a search takes from an activity. The world on the stage says which there are, and what they do. */
export class Steps {
  private readonly stage: Stage;
  private readonly startedBy = new Map<Handling, readonly Outcome[]>();
  /** By how far a call has got, and whether it is local. */
  private readonly offers = [new Map<string, readonly CallStep[]>(), new Map<string, readonly CallStep[]>()];

  constructor(
    private readonly context: Context,
    lookups: Lookups,
    private readonly activities: Activities,
    private readonly budgets: Budgets,
    private readonly reduce: boolean,
  ) {
    this.stage = new Stage(context, lookups, activities);
  }

  change(activity: Activity, spent: number, ...events: Event[]): Change {
    const shared = this.context.logs.empty;
    return { activity, events: trimmed(events), rest: undefined, shared, spent, error: undefined };
  }

  deliveries(activity: Activity): readonly Delivery[] {
    if (activity.deliveries) return activity.deliveries;
    const deliveries: Delivery[] = [];
    for (const waiter of activity.waiters) {
      waiter.process.calls.forEach((message, position) => {
        if (waiter.calls[position].state !== 'request') return;
        deliveries.push({ message, event: { do: 'deliver', waiter, position }, known: undefined });
      });
    }
    for (const orphan of activity.orphans) {
      deliveries.push({ message: orphan.message, event: { do: 'deliver', orphan }, known: undefined });
    }
    activity.deliveries = trimmed(deliveries);
    return activity.deliveries;
  }

  /** Runs a client up to its first wait. */
  start(origin: Origin): readonly Change[] {
    return this.play(this.change(this.activities.idle(origin.node), 0), NOBODY, (stage) => stage.spawn(origin));
  }

  /** The sender's activity after a delivery. There is one outcome, since a task that a local server starts first waits. */
  delivered(activity: Activity, { event }: Delivery, handling: Handling): Activity {
    const change = this.change(activity, 0);
    if (handling.forCaller.length > 0 || isAnswered(activity, handling))
      return this.play(change, activity, (stage) => stage.take(event, handling))[0].activity;
    return this.activities.after(change, partOf(event), this.outcomes(activity, event, handling)[0]).activity;
  }

  /** An activity once a server's step has answered its calls or, being a crash, lost them and ended its processes. */
  affected(activity: Activity, handling: Handling): Activity {
    const crash: Event = { do: 'crash', node: this.context.system.servers[handling.next.index].name };
    const isStruck = isCrash(handling) && (activity.hasParked || activity.client === undefined);
    if (!isStruck && !isAnswered(activity, handling)) return activity;
    const act = (stage: Stage): void => (isStruck ? stage.take(crash) : stage.answer(handling));
    return this.play(this.change(activity, 0), activity, act)[0].activity;
  }

  /** Adds what a server's step has scheduled and spawned to the servers' activity, which `change` holds. */
  started(change: Change, handling: Handling): readonly Change[] {
    const { scheduled, spawns } = handling;
    if (change.error || scheduled.length + spawns.length === 0) return [change];
    const start = (stage: Stage): void => {
      for (const message of scheduled) stage.schedule(message);
      for (const origin of spawns) stage.spawn(origin);
    };
    const outcomes = cached(this.startedBy, handling, () => this.stage.play(NOBODY, start));
    return outcomes.map((outcome) => this.activities.after(change, NOBODY, outcome));
  }

  /** Every step that needs no server. */
  local(activity: Activity, spent: number): readonly Change[] {
    const changes: Change[] = [];
    for (const waiter of activity.waiters) {
      if (waiter.calls.length === 0) changes.push(...this.wake(activity, spent, waiter));
      for (const position of waiter.calls.keys())
        changes.push(...this.ofCall(activity, spent, { do: 'deliver', waiter, position }));
    }
    for (const orphan of activity.orphans) changes.push(...this.ofCall(activity, spent, { do: 'deliver', orphan }));
    return [...changes, ...this.crashClient(activity, spent)];
  }

  wake(activity: Activity, spent: number, waiter: Waiter): readonly Change[] {
    return this.take(activity, spent, { do: waiter.process.kind === 'begin' ? 'begin' : 'wake', waiter });
  }

  /** The steps of one call, other than its delivery. */
  ofCall(activity: Activity, spent: number, subject: Subject): readonly Change[] {
    const { budgets } = this;
    return eachOf(this.offersFor(subject), ({ do: action, budget }) => {
      if (budget && budgets.left(spent)[budget] === 0) return [];
      if (budget) addOnce(this.context.basis.struck, STRUCK[budget]);
      const dearer = budget ? spent + budgets.units[budget] : spent;
      const event = { ...subject, do: action };
      if (action !== 'drop' || 'orphan' in event) return this.take(activity, dearer, event);
      // Nobody sees a loss before its caller times out, so it may as well come just then.
      const timeout: OwnEvent = { ...event, do: 'timeout', waiter: this.outcomes(activity, event)[0].waiters[0] };
      const change = this.change(activity, dearer, event, timeout);
      return this.outcomes(activity, timeout).map((each) => this.activities.after(change, partOf(event), each));
    });
  }

  /** Whether the activity has no step but a fault, until a server answers. */
  onlyWaits({ waiters, orphans }: Activity): boolean {
    const isSettled = ({ state }: CallStatus): boolean => state === 'parked' || state === 'done';
    return orphans.length === 0 && waiters.every(({ calls }) => calls.length > 0 && calls.every(isSettled));
  }

  /** Timeouts of parked calls, for when nothing else can happen. */
  lastResorts(activity: Activity, spent: number): readonly Change[] {
    return activity.waiters.flatMap((waiter) =>
      waiter.calls.flatMap(({ state }, position) => {
        const timeout = { do: 'timeout', waiter, position } as const;
        const isOffered = state === 'parked' && this.offersFor(timeout).some((offer) => offer.do === 'timeout');
        return isOffered ? this.take(activity, spent, timeout) : [];
      }),
    );
  }

  /**
   * Each request that a crashing node has in flight may arrive or be lost with it. Nobody sees a client crash, so
   * delivering one later is the same as crashing later: the reduced search loses them all.
   */
  crashClient(activity: Activity, spent: number): readonly Change[] {
    const { client, waiters } = activity;
    if (client === undefined || waiters.length === 0 || this.budgets.left(spent).crashes === 0) return [];
    if (!canCrash(this.context.system, undefined)) return [];
    addOnce(this.context.basis.struck, STRUCK.crashes);
    const crash: Event = { do: 'crash', node: client };
    const dearer = spent + this.budgets.units.crashes;
    const [crashed] = this.play(this.change(activity, dearer, crash), activity, (stage) => stage.take(crash));
    if (!this.reduce) return [crashed];
    const { orphans } = crashed.activity;
    const drops = orphans.flatMap((orphan): Event[] => (orphan.kind === 'losable' ? [{ do: 'drop', orphan }] : []));
    const kept = orphans.filter(({ kind }) => kind !== 'losable');
    return [this.change(this.activities.with(activity, [], kept), dearer, crash, ...drops)];
  }

  /** Notes the probes that a crash would reach now, whether or not the reduced search crashes just here. */
  probeCrash({ client, waiters }: Activity, spent: number): void {
    if (client === undefined || this.budgets.left(spent).crashes === 0) return;
    for (const { name, crashDuring } of this.context.setup.model.probes ?? []) {
      if (crashDuring === undefined || this.context.probes.has(name)) continue;
      const state = crashDuring.handled ? 'reply' : 'request';
      const waits = ({ process, calls }: Waiter): boolean =>
        calls.some((call, at) => call.state === state && process.calls[at].request.data.type === crashDuring.request);
      if (waiters.some(waits)) this.context.probes.add(name);
    }
  }

  private offersFor(subject: Subject): readonly CallStep[] {
    const isOrphan = 'orphan' in subject;
    const status = isOrphan ? subject.orphan.kind : subject.waiter.calls[subject.position].state;
    const { isLocal } = isOrphan ? subject.orphan.message : subject.waiter.process.calls[subject.position];
    return cached(this.offers[Number(isLocal)], status, () =>
      this.stage.enabled(subject).flatMap((move) => {
        const budget = budgetOf(move, status === 'losable');
        // To its caller, the loss of a reply is the same as a timeout.
        const isLeftOut = budget === 'nothing' || move.do === 'deliver' || (move.do === 'drop' && status === 'reply');
        return isLeftOut ? [] : { do: move.do as CallStep['do'], budget };
      }),
    );
  }

  private take(activity: Activity, spent: number, event: OwnEvent): readonly Change[] {
    const change = this.change(activity, spent, event);
    return this.outcomes(activity, event).map((outcome) => this.activities.after(change, partOf(event), outcome));
  }

  /** A process or request that shares its activity with others recurs in many activities, so its outcomes are cached. */
  private outcomes({ waiters, orphans }: Activity, event: OwnEvent, handling?: Handling): readonly Outcome[] {
    const { stage } = this;
    const play = (): readonly Outcome[] => stage.play(partOf(event), () => stage.take(event, handling));
    if (waiters.length + orphans.length === 1) return play();
    const subject = 'orphan' in event ? event.orphan : event.waiter;
    const what = handling
      ? -1 - 2 * handling.response.id - Number(handling.isParked)
      : MESSAGE_ACTIONS.indexOf(event.do as never) + 1;
    const key = 'position' in event ? what * event.waiter.calls.length + event.position : what;
    subject.outcomes ??= new Map();
    return cached(subject.outcomes, key, play);
  }

  private play(change: Change, part: Part, act: (stage: Stage) => void): readonly Change[] {
    return this.stage.play(part, act).map((outcome) => this.activities.after(change, part, outcome));
  }
}
