import { canCrash } from '../../kernel/server';
import type { FaultKind } from '../../model/faults';
import { addOnce } from '../../support/basis';
import {
  type Activities,
  type Activity,
  type CallStatus,
  type Change,
  type Delivery,
  type Event,
  type Orphan,
  type Waiter,
  without,
} from './activity';
import type { Budgets } from './budget';
import type { Context } from './context';
import { type Datum, trimmed } from './interner';
import type { Handling } from './servers';

/** The single steps that an activity can take, as the kernel's `World` takes them. */
export class Steps {
  private readonly timeout: Datum;
  private readonly nothing: Datum;

  constructor(
    private readonly context: Context,
    private readonly activities: Activities,
    private readonly budgets: Budgets,
    private readonly reduce: boolean,
  ) {
    this.timeout = context.data.of('timeout');
    this.nothing = context.data.of(undefined);
  }

  change(activity: Activity, spent: number, ...events: Event[]): Change {
    return {
      activity,
      events: trimmed(events),
      rest: undefined,
      shared: this.context.logs.empty,
      spent,
      error: undefined,
    };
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

  /** The sender's side of a delivery. */
  delivered(activity: Activity, { event }: Delivery, { response, isParked }: Handling): Activity {
    if ('orphan' in event)
      return this.activities.with(activity, activity.waiters, without(activity.orphans, event.orphan));
    const state = isParked ? 'parked' : 'reply';
    return this.activities.withCall(activity, event.waiter, event.position, { state, value: response });
  }

  /** Every step that needs no server. */
  local(activity: Activity, spent: number): readonly Change[] {
    const changes: Change[] = [];
    for (const waiter of activity.waiters) {
      if (waiter.calls.length === 0) changes.push(...this.wake(activity, spent, waiter));
      for (const position of waiter.calls.keys()) changes.push(...this.endCall(activity, spent, waiter, position));
    }
    for (const orphan of activity.orphans) {
      if (orphan.kind !== 'losable') continue;
      const rest = this.activities.with(activity, activity.waiters, without(activity.orphans, orphan));
      changes.push(this.change(rest, spent, { do: 'drop', orphan }));
    }
    return [...changes, ...this.duplicates(activity, spent), ...this.crashClient(activity, spent)];
  }

  wake(activity: Activity, spent: number, waiter: Waiter): readonly Change[] {
    const event: Event = { do: waiter.process.kind === 'begin' ? 'begin' : 'wake', waiter };
    return this.activities.resume(this.change(activity, spent, event), waiter, this.nothing);
  }

  /** The ways in which a call can end now. A timeout spends a drop, unless a crash has already lost the call. */
  endCall(activity: Activity, spent: number, waiter: Waiter, position: number): readonly Change[] {
    const { activities, budgets } = this;
    const { state, value } = waiter.calls[position];
    const message = waiter.process.calls[position];
    if (state === 'done') return [];
    if (state === 'lost') return this.timeOut(activity, spent, waiter, position);
    const changes: Change[] = [];
    if (state === 'reply') {
      const replied = this.change(activity, spent, { do: 'reply', waiter, position });
      changes.push(...activities.complete(replied, waiter, position, value!));
    }
    if (message.isLocal || budgets.left(spent).drops === 0) return changes;
    this.noteStruck('lost-request');
    const dearer = spent + budgets.units.drops;
    if (state !== 'request') return [...changes, ...this.timeOut(activity, dearer, waiter, position)];
    const orphan = activities.orphan(message, 'late');
    const late = this.timeOut(
      activities.with(activity, activity.waiters, [...activity.orphans, orphan]),
      dearer,
      waiter,
      position,
    );
    const lost = activities.waiter(waiter.process, waiter.calls.with(position, { state: 'lost' }));
    const dropped = this.change(
      activity,
      dearer,
      { do: 'drop', waiter, position },
      { do: 'timeout', waiter: lost, position },
    );
    return [...late, ...activities.complete(dropped, waiter, position, this.timeout)];
  }

  /** Whether it has no step but a fault, until a server answers. */
  onlyWaits({ waiters, orphans }: Activity): boolean {
    const isSettled = ({ state }: CallStatus): boolean => state === 'parked' || state === 'done';
    return orphans.length === 0 && waiters.every(({ calls }) => calls.length > 0 && calls.every(isSettled));
  }

  /** Timeouts of parked calls, for when nothing else can happen. */
  lastResorts(activity: Activity, spent: number): readonly Change[] {
    return activity.waiters.flatMap((waiter) =>
      waiter.calls.flatMap(({ state }, position) =>
        state === 'parked' && !waiter.process.calls[position].isLocal
          ? this.timeOut(activity, spent, waiter, position)
          : [],
      ),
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
    this.noteStruck('client-crash');
    const dearer = spent + this.budgets.units.crashes;
    const crash: Event = { do: 'crash', node: client };
    if (!this.reduce) return [this.change(this.crashed(activity, client), dearer, crash)];
    const drops = this.losable(waiters).map((orphan): Event => ({ do: 'drop', orphan }));
    const { orphans } = this.crashed(this.activities.with(activity, []), client);
    return [this.change(this.activities.with(activity, [], orphans), dearer, crash, ...drops)];
  }

  /** What is left of an activity when one of its nodes has crashed. */
  crashed(activity: Activity, node: string): Activity {
    const dead = activity.waiters.filter(({ process }) => process.origin.node === node);
    const orphans = activity.orphans.filter(({ kind, message }) => kind !== 'scheduled' || message.from !== node);
    const alive = activity.waiters.filter((waiter) => !dead.includes(waiter));
    return this.activities.with(activity, alive, [...orphans, ...this.losable(dead)]);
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

  private noteStruck(kind: FaultKind): void {
    addOnce(this.context.basis.struck, kind);
  }

  private losable(waiters: readonly Waiter[]): Orphan[] {
    return waiters
      .flatMap(({ process, calls }) =>
        process.calls.filter(({ isLocal }, at) => !isLocal && calls[at].state === 'request'),
      )
      .map((message) => this.activities.orphan(message, 'losable'));
  }

  private timeOut(activity: Activity, spent: number, waiter: Waiter, position: number): readonly Change[] {
    const timedOut = this.change(activity, spent, { do: 'timeout', waiter, position });
    return this.activities.complete(timedOut, waiter, position, this.timeout);
  }

  private duplicates(activity: Activity, spent: number): readonly Change[] {
    if (this.budgets.left(spent).duplicates === 0) return [];
    return this.deliveries(activity)
      .filter(({ message }) => !message.isLocal)
      .map(({ message, event }) => {
        this.noteStruck('duplicate');
        const orphans = [...activity.orphans, this.activities.orphan(message, 'copy')];
        const doubled = this.activities.with(activity, activity.waiters, orphans);
        return this.change(doubled, spent + this.budgets.units.duplicates, { ...event, do: 'duplicate' });
      });
  }
}
