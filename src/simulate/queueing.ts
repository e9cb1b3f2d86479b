import { MICROSECONDS_PER_MILLISECOND } from '../kernel/clocks';
import type { Request } from '../kernel/effects';
import { Call, type Coroutine, type Node, nextMoveOf, wakingOf } from '../kernel/node';
import type { Deadline } from '../kernel/server';
import { Strategy } from '../kernel/strategy';
import type { World } from '../kernel/world';
import type { Random } from '../support/random';
import { EventQueue } from './event-queue';

export interface Costs {
  /** One way across the network, in milliseconds. */
  readonly latency: number;
  /** For how many milliseconds a request keeps a server of this role busy. */
  serviceTime(request: Request, role: string): number;
}

/** A strategy without faults, in which each server handles one request at a time and the rest wait their turn. */
export class Queueing extends Strategy {
  /** By server, the microseconds that it has been given to work. */
  readonly work = new Map<Node, number>();
  private readonly freeAt = new Map<Node, number>();
  private readonly queue = new EventQueue<Call | Coroutine>();

  /** `beginsAt` gives the time before which a transaction may not begin, in microseconds. */
  constructor(
    world: World,
    private readonly random: Random,
    private readonly costs: Costs,
    private readonly beginsAt: (transaction: string) => number,
  ) {
    super(world);
  }

  step(): boolean {
    const { queue, world } = this;
    if (queue.size === 0) return false;
    const event = queue.pop();
    world.clocks.now = Math.max(world.clocks.now, queue.time);
    const move = event instanceof Call ? nextMoveOf(event) : wakingOf(event);
    if (move) world.apply(move);
    return true;
  }

  override callChanged(call: Call): void {
    const { now } = this.world.clocks;
    const latency = call.isLocal ? 0 : this.costs.latency * MICROSECONDS_PER_MILLISECOND;
    if (call.state === 'reply') this.queue.push(now + latency, call);
    if (call.state !== 'request') return;
    if (call.scheduledMilliseconds >= 0) {
      this.queue.push(call.dueAt, call);
      return;
    }
    // Latency is fixed, so requests reach a server in the order of sending, and each can be given its turn now.
    const service = this.costs.serviceTime(call.request, call.to.server!.role) * MICROSECONDS_PER_MILLISECOND;
    const handledAt = Math.max(now + latency, this.freeAt.get(call.to) ?? 0) + service;
    this.freeAt.set(call.to, handledAt);
    this.work.set(call.to, (this.work.get(call.to) ?? 0) + service);
    this.queue.push(handledAt, call);
  }

  override coroutineIdle(coroutine: Coroutine): void {
    const { now, time } = this.world.clocks;
    const { waitsFor, actor, wakesAt, dueAt } = coroutine;
    // Sleeps vary, or processes that start together would stay in step.
    const sleep =
      wakesAt === undefined
        ? (dueAt - now) * (0.5 + this.random.fraction())
        : Math.max(0, wakesAt - time) * MICROSECONDS_PER_MILLISECOND;
    this.queue.push(waitsFor === 'begin' ? Math.max(now, this.beginsAt(actor)) : now + sleep, coroutine);
  }

  override choice(_name: string, count: number, isRare: boolean): number {
    return isRare ? 0 : this.random.below(count);
  }

  override leaseIsDue(_lookingNode: Node, { until }: Deadline): boolean {
    return this.world.clocks.now > until;
  }
}
