import { MICROSECONDS_PER_MILLISECOND } from './clocks';
import { type Call, type Move, type Node, nextMoveOf, wakingOf } from './node';
import type { Deadline } from './server';
import { Strategy } from './strategy';

/**
 * The strategy without faults, in which every run ends. Messages arrive oldest first, and take no time. When none is in
 * flight, time moves to the earliest timer, and a sleep ends every lease.
 */
export class FairOrder extends Strategy {
  /**
   * For a world that is getting nowhere, where a process that never sleeps must not starve one that does. Each step then
   * takes a millisecond and ends every lease, and each choice goes through its options in turn.
   */
  isStalled = false;
  /** How many calls of `wait` a lease outlasts. At 0, even a lease that is always renewed is seen to end. */
  leaseWaits = 0;
  private timesChosen: Map<string, number> | undefined = undefined;

  step(): boolean {
    const { world } = this;
    if (this.isStalled) this.wait(1);
    const message = world.calls.find(isInFlight);
    const timer = message === undefined || this.isStalled ? this.earliestTimer() : undefined;
    if (timer && !(message && message.dueAt <= timer.dueAt)) {
      const { move, dueAt, isSleep } = timer;
      world.clocks.now = Math.max(world.clocks.now, dueAt);
      if (isSleep) this.wait(0);
      world.apply(move);
    } else if (message) {
      world.apply(nextMoveOf(message)!);
    }
    return (timer ?? message) !== undefined;
  }

  /** Delivers what is in flight, and what that leads to, for at most so many steps. No timer fires. */
  drain(steps: number): void {
    this.isStalled = false;
    for (let left = steps; left > 0 && this.world.calls.some(isInFlight); left--) this.step();
  }

  /** Lets every lease that exists run out, and so many milliseconds pass. */
  wait(milliseconds: number): void {
    this.world.waits++;
    this.world.clocks.now += milliseconds * MICROSECONDS_PER_MILLISECOND;
  }

  override leaseIsDue(_lookingNode: Node, { waits }: Deadline): boolean {
    return this.world.waits > waits + this.leaseWaits;
  }

  override sessionIsDue(_lookingNode: Node, holder: Node | undefined): boolean {
    return this.world.waits > 0 && holder?.up !== true;
  }

  override choice(name: string, count: number, isRare: boolean): number {
    if (!this.isStalled || isRare) return 0;
    this.timesChosen ??= new Map();
    const times = this.timesChosen.get(name) ?? 0;
    this.timesChosen.set(name, times + 1);
    return times % count;
  }

  private earliestTimer(): { move: Move; dueAt: number; isSleep: boolean } | undefined {
    let earliest: ReturnType<FairOrder['earliestTimer']>;
    for (const coroutine of this.world.coroutines()) {
      const { waitsFor, dueAt, wakesAt } = coroutine;
      if (waitsFor === 'replies' || (earliest && earliest.dueAt <= dueAt)) continue;
      earliest = { move: wakingOf(coroutine), dueAt, isSleep: waitsFor === 'wake' && wakesAt === undefined };
    }
    for (const call of this.world.calls) {
      if (isInFlight(call) || (earliest && earliest.dueAt <= call.dueAt)) continue;
      if (call.state !== 'parked') earliest = { move: nextMoveOf(call)!, dueAt: call.dueAt, isSleep: false };
      else if (call.allows('timeout')) earliest = { move: { do: 'timeout', call }, dueAt: call.dueAt, isSleep: true };
    }
    return earliest;
  }
}

function isInFlight({ state, scheduledMilliseconds }: Call): boolean {
  return state !== 'parked' && scheduledMilliseconds <= 0;
}
