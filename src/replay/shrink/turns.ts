import { DAY } from '../../kernel/clocks';
import { FairOrder } from '../../kernel/fair-order';
import { type Call, nextMoveOf, wakingOf } from '../../kernel/node';
import type { DisturbanceStep, MessageAction, NodeStep } from '../../kernel/steps';
import type { World } from '../../kernel/world';

/**
 * A schedule in which one node runs at a time, for as long as it can, but for a few incidents. Unlike a list of steps it
 * names no transaction, so it still means much the same when an edit has changed what the jobs find to do.
 */
export interface Turns {
  /** The clients and jobs, by who goes first. Servers go before them all. */
  readonly order: readonly string[];
  readonly incidents: readonly Incident[];
}

/** Just before a message arrives. */
export interface Moment {
  /** Such as `prewrite request` or `get reply`. */
  readonly message: string;
  readonly key: string | undefined;
  /** How many such have arrived before. */
  readonly count: number;
}

/**
 * `pause` sends the caller to the back of the order, `stall` does so for as long as any lease lasts, and `crash` ends
 * it. A step is a server's fault.
 */
export type Fault =
  'pause' | 'stall' | 'crash' | Exclude<MessageAction, 'deliver' | 'reply'> | NodeStep | DisturbanceStep;

export interface Incident extends Moment {
  readonly fault: Fault;
}

/** Messages that nobody waits for, such as a request that timed out, take their turn under this name. */
export const STRAYS = '';

/** A node that polls without ever sleeping would keep its turn for good. The fair order takes over after this many. */
const MAX_STEPS = 1000;

export function messageOf(request: string, isReply: boolean): string {
  return `${request} ${isReply ? 'reply' : 'request'}`;
}

export function isSameMoment(a: Moment, b: Moment): boolean {
  return a.message === b.message && a.key === b.key && a.count === b.count;
}

export class InTurns extends FairOrder {
  /** The moments that the run has passed. */
  readonly moments: Moment[] = [];
  private readonly queue: Set<string>;
  private readonly incidents: Set<Incident>;
  private readonly counts = new Map<string, number>();

  constructor(world: World, { order, incidents }: Turns) {
    super(world);
    this.queue = new Set([...world.system.servers.map(({ name }) => name), ...order]);
    this.incidents = new Set(incidents);
  }

  override step(): boolean {
    const moving = this.world.calls.filter(({ state }) => state !== 'parked');
    return this.world.steps < MAX_STEPS && [...this.queue].some((name) => this.takeTurn(name, moving));
  }

  private takeTurn(name: string, moving: readonly Call[]): boolean {
    const call = moving.find((each) => ownerOf(each) === name);
    const coroutines = this.world.nodeOf(name)?.coroutines ?? [];
    const idle = coroutines.find(({ waitsFor }) => waitsFor !== 'replies');
    if (call) this.move(call);
    else if (idle) {
      if (idle.waitsFor === 'wake' && moving.length === 0) this.wait(DAY);
      this.world.apply(wakingOf(idle));
    } else return false;
    // Whoever goes to sleep is waiting for the others, and a server's timer may be set again and again.
    const sleeps = coroutines.length > 0 && coroutines.every(({ waitsFor }) => waitsFor === 'wake');
    if (sleeps || name === STRAYS) this.sendBack(name);
    return true;
  }

  private move(call: Call): void {
    if (call.state !== 'lost') {
      const message = messageOf(call.request.type, call.state === 'reply');
      const { key } = call.request;
      const moment = { message, key, count: this.counts.get(`${message} ${key}`) ?? 0 };
      const incident = [...this.incidents].find((each) => isSameMoment(each, moment));
      if (incident) {
        this.incidents.delete(incident);
        this.strike(call, incident.fault);
        return;
      }
      this.counts.set(`${message} ${key}`, moment.count + 1);
      this.moments.push(moment);
    }
    this.world.apply(nextMoveOf(call)!);
  }

  private strike(call: Call, fault: Fault): void {
    const { world } = this;
    if (typeof fault === 'object') {
      if (world.take(fault)) world.take({ do: 'restart', node: fault.node });
    } else if (fault === 'pause' || fault === 'stall') {
      this.sendBack(ownerOf(call));
      if (fault === 'stall') this.wait(DAY);
    } else if (fault === 'crash') {
      if (!call.from.server) world.take({ do: 'crash', node: call.from.name });
    } else if (call.allows(fault)) world.apply({ do: fault, call });
  }

  private sendBack(name: string): void {
    if (this.queue.delete(name)) this.queue.add(name);
  }
}

function ownerOf(call: Call): string {
  return call.caller ? call.from.name : STRAYS;
}
