import { MICROSECONDS_PER_MILLISECOND } from '../kernel/clocks';
import { Call, Coroutine, type Node, wakingOf } from '../kernel/node';
import { type Deadline, hasMachines } from '../kernel/server';
import { Strategy } from '../kernel/strategy';
import type { World } from '../kernel/world';
import type { Random } from '../support/random';
import { Ambush } from './ambush';
import { CrashAims } from './crash-aims';
import { Digest, hashText } from './digest';
import { Drift } from './drift';
import { EventQueue } from './event-queue';
import type { FaultPlan } from './fault-plan';
import { Flight, flightOf, type Traffic } from './flight';
import { LOST, Nemesis } from './nemesis';

/** All in virtual microseconds. */
const MIN_LATENCY = 1_000;
const LATENCY_SPREAD = 9_000;
const LOCAL_LATENCY = 10;
const LOCAL_SERVER_SPREAD = 4_000;
/** A machine's call to its disk takes up to this long. Each seed draws one. */
const DISK_LATENCIES = [300, 3_000, 20_000];
/** How long TCP waits before it sends again what has not got through. */
const RETRANSMISSION = 200_000;
/** A pause takes time only if somebody else has something to do this soon. */
const COMPANY = 100_000;
const MEAN_THINK_TIMES = [1_000, 20_000, 80_000];
/** Peers may take a second to notice a fault, so in some runs this share of transactions begins that much later. */
const LATE_START_SHARES = [0, 0, 0.1, 0.4];
const EVENTS_IN_A_STALL = [30, 130, 700];
const RARE_CHOICE_PROBABILITIES = [0, 0.15, 0.5];

/** A message arrives, a call's timer fires, a coroutine wakes, or the nemesis acts. */
type Event = Call | Flight | Coroutine | (() => void);

/** A stall that holds back every event except servers' timers. */
interface Stall {
  readonly held: readonly (readonly [time: number, event: Event])[];
  readonly calls: readonly Call[];
  readonly since: number;
  eventsLeft: number;
}

/** The strategy of a sweep: a seed draws when each message arrives, and a plan which faults strike. */
export class Network extends Strategy {
  readonly digest = new Digest();
  readonly nemesis: Nemesis;
  /** Requests and replies that set out across the network. */
  messages = 0;
  events = 0;
  protected readonly queue = new EventQueue<Event>();
  private readonly traffic = new Map<string, Traffic>();
  private readonly meanThinkTime: number;
  private drift: Drift | undefined = undefined;
  private rareProbability: number | undefined = undefined;
  private readonly ambush: Ambush | undefined;
  private readonly crashAims: CrashAims | undefined = undefined;
  private readonly diskLatency: number = 0;
  private readonly lateStartShare: number = 0;
  private eventsUntilLongStall: number;
  private stall: Stall | undefined = undefined;
  private isHealed = false;
  /** An expiry is recorded before the step that looks, so a lease that one look spares must outlast the whole step. */
  private readonly sparedAt = new Map<string, number>();

  constructor(
    world: World,
    protected readonly random: Random,
    protected readonly plan: FaultPlan,
    clients: number,
    private readonly idleRequests: readonly string[] = [],
    lastTransactions: ReadonlySet<string> = new Set(),
  ) {
    super(world);
    this.meanThinkTime = random.pick(MEAN_THINK_TIMES);
    this.nemesis = new Nemesis(world, random, plan, clients, this.queue);
    const arrive = (call: Call): void => this.arrive(call);
    this.ambush = plan.ambush && new Ambush(random, plan.ambush, this.nemesis, arrive, lastTransactions);
    this.eventsUntilLongStall = plan.drawLongStallGap();
    if (!hasMachines(world.system)) return;
    this.diskLatency = random.pick(DISK_LATENCIES);
    if (world.system.peers && plan.allows('delay')) this.lateStartShare = random.pick(LATE_START_SHARES);
    if (plan.allows('server-crash')) this.crashAims = new CrashAims(world, random, this.nemesis);
  }

  /** Strikes the last faults, before the fair order takes over. */
  finish(): void {
    this.crashAims?.beforeAudit();
  }

  /** Handles the earliest event: a step, or something that the network does between steps. */
  step(): boolean {
    const { queue, stall } = this;
    if (stall && (stall.eventsLeft-- === 0 || queue.size === 0 || this.isHealed)) this.endStall(stall);
    if (queue.size === 0) return false;
    const event = queue.pop();
    const { clocks } = this.world;
    if (queue.time > clocks.now) clocks.now = queue.time;
    this.events++;
    if (event instanceof Call) this.arrive(event);
    else if (event instanceof Coroutine) this.wake(event);
    else if (event instanceof Flight) this.timeOut(event);
    else this.act(event);
    if (--this.eventsUntilLongStall === 0 && !this.isHealed) this.stallEveryone();
    return true;
  }

  /** The model has marked a transaction's commit point. */
  committed(transaction: string): void {
    const client = this.isHealed ? undefined : this.world.nodeOf(transaction);
    if (client) this.ambush?.committed(client);
  }

  /** No new fault strikes. Those under way run their course. */
  heal(): void {
    this.isHealed = true;
    this.drift?.heal();
  }

  override callChanged(call: Call): void {
    call.note ??= this.newFlight(call);
    this.crashAims?.sent(call);
    if (call.state === 'parked' || call.state === 'lost') this.startTimer(call);
    else if (call.isLocal) this.queue.push(this.world.clocks.now + LOCAL_LATENCY + this.localDelay(call), call);
    else if (!call.isCopy || !this.ambush?.isCopying) this.transmit(call);
  }

  override coroutineIdle(coroutine: Coroutine): void {
    const { now } = this.world.clocks;
    const { node, wakesAt, waitsFor, dueAt } = coroutine;
    const isLate = this.lateStartShare > 0 && this.random.chance(this.lateStartShare);
    const mean = waitsFor !== 'begin' ? dueAt - now : isLate ? this.nemesis.longTail() : this.meanThinkTime;
    const delay = wakesAt === undefined ? this.around(mean) : this.driftOfClocks().microsecondsUntil(node, wakesAt);
    this.queue.push(now + delay, coroutine);
  }

  override choice(_name: string, count: number, isRare: boolean): number {
    const { random } = this;
    if (isRare) this.rareProbability ??= random.pick(RARE_CHOICE_PROBABILITIES);
    if (isRare && !random.chance(this.rareProbability!)) return 0;
    const index = isRare ? random.between(1, count - 1) : random.below(count);
    this.digest.add(index);
    return index;
  }

  override clockIsRead(node: Node): void {
    // Clients that share one process share its clock, which then needs no skew.
    if (!this.world.system.clientsShareProcess) this.driftOfClocks().set(node);
  }

  override leaseIsDue(lookingNode: Node, { until }: Deadline, of: string): boolean {
    const nodeFaults = this.isHealed ? undefined : this.nemesis.nodeFaults[lookingNode.index];
    nodeFaults?.onLook?.();
    const now = this.world.clocks.now + (nodeFaults?.skew ?? 0);
    return now > until || (lookingNode.server !== undefined && this.expiresEarly(of));
  }

  override sessionIsDue(lookingNode: Node, holder: Node | undefined, microseconds: number): boolean {
    return (
      holder === undefined ||
      this.nemesis.silence(holder, lookingNode) > microseconds ||
      this.expiresEarly(holder.alias)
    );
  }

  /** Code that claims no bound on its clocks has to bear their skew. */
  private driftOfClocks(): Drift {
    if (this.drift) return this.drift;
    const kind = this.world.system.clockBound === undefined ? 'clock-skew' : 'clock-beyond-bound';
    const isOn = !this.isHealed && this.plan.drawsFaultyClocks(kind);
    this.drift = new Drift(this.world.clocks, this.random, isOn ? () => this.nemesis.count(kind) : undefined);
    return this.drift;
  }

  /** Delays all messages by the length of the stall. No call times out for that, since the callers are stalled too. */
  private stallEveryone(): void {
    const { world, queue, random } = this;
    this.eventsUntilLongStall = 4 * this.events + this.plan.drawLongStallGap();
    if (this.stall || !world.calls.some(isTimer) || random.chance(0.5)) {
      this.postpone(world.calls, this.nemesis.stallEveryone());
      return;
    }
    // Code may count the ticks of a short timer, so here timers run on, with all that they start.
    const timed = queue.takeAll();
    const held = timed.filter(([, event]) => !isTimer(event));
    for (const [time, event] of timed) if (isTimer(event)) queue.push(time, event);
    const eventsLeft = random.pick(EVENTS_IN_A_STALL);
    this.stall = { held, calls: [...world.calls], since: world.clocks.now, eventsLeft };
    this.nemesis.count('stall');
  }

  private endStall({ held, calls, since }: Stall): void {
    const length = this.world.clocks.now - since;
    for (const [time, event] of held) this.queue.push(time + length, event);
    this.postpone(calls, length);
    this.stall = undefined;
  }

  private postpone(calls: readonly Call[], length: number): void {
    for (const { note } of calls) if (note) (note as Flight).deadline += length;
  }

  private expiresEarly(owner: string): boolean {
    const probability = Math.max(this.plan.earlyExpiryProbability, this.ambush?.expiryProbability(owner) ?? 0);
    if (probability === 0 || this.isHealed || this.sparedAt.get(owner) === this.events) return false;
    if (!this.random.chance(probability)) {
      this.sparedAt.set(owner, this.events);
      return false;
    }
    this.nemesis.count('lease-expiry');
    return true;
  }

  /** From half the mean to one and a half times it. */
  private around(mean: number): number {
    return Math.floor(mean * (0.5 + this.random.fraction()));
  }

  private localDelay(call: Call): number {
    const { scheduledMilliseconds, from, to, state } = call;
    const asked = scheduledMilliseconds * MICROSECONDS_PER_MILLISECOND;
    if (asked >= 0 && to.handler!.machine)
      return asked > 0 ? asked : this.random.below(this.diskLatency) + Math.max(0, this.faultDelay(call));
    if (from === to || state !== 'request') return asked > 0 ? this.around(asked) : 0;
    // A client of a local server takes its time between calls, or its transactions would hardly ever overlap another's.
    if (asked < 0) return this.random.below(LOCAL_SERVER_SPREAD);
    if (asked > 0) return asked;
    const hasCompany = this.queue.nextTime < this.world.clocks.now + COMPANY;
    return (hasCompany ? this.random.below(LOCAL_SERVER_SPREAD) : 0) + Math.max(0, this.faultDelay(call));
  }

  private newFlight(call: Call): Flight {
    const { type, key } = call.request;
    let traffic = this.traffic.get(type);
    if (traffic === undefined) {
      const isIdle = this.idleRequests.includes(type);
      traffic = { hash: hashText(type), aim: this.plan.drawAim(), isIdle, arrivals: 0, isTarget: false };
      this.traffic.set(type, traffic);
    }
    const hash = (traffic.hash + (call.id << 3) + (key === undefined ? 0 : hashText(key) << 16)) | 0;
    return new Flight(call, traffic, this.world.clocks.now + this.world.callTimeout, hash);
  }

  private transmit(call: Call): void {
    const flight = flightOf(call);
    this.messages++;
    let arrival = this.world.clocks.now + MIN_LATENCY + this.random.below(LATENCY_SPREAD);
    const delay = call.isCopy ? this.nemesis.longTail() >> 1 : this.faultDelay(call);
    if (delay === LOST) flight.isLost = true;
    else arrival += delay;
    this.queue.push(arrival, call);
    if (arrival >= flight.deadline) this.startTimer(call);
  }

  protected faultDelay(call: Call): number {
    return this.isHealed ? 0 : this.nemesis.delayOf(call);
  }

  /** Most calls are answered in time, so a timer is queued only once it is known that it may fire. */
  protected startTimer(call: Call): void {
    const flight = flightOf(call);
    if (flight.hasTimer || call.caller === undefined) return;
    flight.hasTimer = true;
    this.queue.push(Math.max(flight.deadline, this.world.clocks.now), flight);
  }

  /** Puts an event off if its node is stalled, and says whether it did. */
  private defer(node: Node, event: Event): boolean {
    const { nodeFaults } = this.nemesis;
    const until = node.index < nodeFaults.length ? (nodeFaults[node.index]?.stalledUntil ?? 0) : 0;
    if (until <= this.world.clocks.now) return false;
    this.queue.push(until + this.random.below(MIN_LATENCY), event);
    return true;
  }

  private arrive(call: Call): void {
    if (call.state !== 'request' && call.state !== 'reply') return;
    const { world, nemesis } = this;
    const flight = flightOf(call);
    const isRequest = call.state === 'request';
    const receiver = isRequest ? call.to : call.from;
    flight.isEarly = call.previous !== undefined;
    if (flight.isEarly) return;
    if (this.defer(call.scheduledMilliseconds < 0 ? receiver : call.from, call)) {
      if (isRequest && !call.isLocal) this.startTimer(call);
      return;
    }
    const isCut =
      !call.isLocal && nemesis.partitions.length > 0 && nemesis.isCut(isRequest ? call.from : call.to, receiver);
    // A stream outlasts a partition, and a server's downtime. Only a new connection is refused.
    const isOnStream = receiver.handler?.machine !== undefined && (call.stream !== undefined || call.isLocal);
    if (isOnStream && (isCut || (!receiver.up && receiver.server && call.stream?.leg !== 'opening'))) {
      this.queue.push(world.clocks.now + RETRANSMISSION, call);
      return;
    }
    const isDropped = !call.isLocal && (flight.isLost || isCut || !receiver.up);
    if (isRequest && !receiver.up) nemesis.nodeFaults[receiver.index]?.onLoss?.();
    const ambush = isRequest && !isDropped && !this.isHealed && isAmbushable(call) ? this.ambush : undefined;
    if (ambush?.holds(flight)) {
      this.startTimer(call);
      return;
    }
    this.note(flight, isDropped ? 1 : isRequest ? 2 : 3);
    if (flight.traffic.isIdle) world.idleSteps++;
    world.apply({ do: isDropped ? 'drop' : isRequest ? 'deliver' : 'reply', call });
    if ((call.next?.note as Flight | undefined)?.isEarly) this.queue.push(world.clocks.now, call.next!);
    ambush?.handled(flight);
    if (!isDropped && !this.isHealed) this.crashAims?.handled(call);
  }

  private timeOut(flight: Flight): void {
    const { call } = flight;
    if (!call.allows('timeout') || this.defer(call.from, flight)) return;
    this.note(flight, 4);
    this.world.apply({ do: 'timeout', call });
  }

  private wake(coroutine: Coroutine): void {
    if (coroutine.waitsFor === 'nothing' || this.defer(coroutine.node, coroutine)) return;
    this.digest.add(this.world.clocks.now ^ (coroutine.id << 20));
    this.world.apply(wakingOf(coroutine));
  }

  private act(action: () => void): void {
    action();
    this.digest.add(this.world.clocks.now ^ (this.world.steps << 20));
  }

  /** The step count covers expiries, which pass through no event of their own. */
  private note({ hash }: Flight, action: number): void {
    this.digest.add(this.world.clocks.now ^ (this.world.steps << 20));
    this.digest.add(hash + action);
  }
}

function isTimer(event: Event): boolean {
  return event instanceof Call && event.scheduledMilliseconds > 0;
}

/** What a server has scheduled for itself can run late too. A call within one process cannot. */
function isAmbushable(call: Call): boolean {
  return !call.isCopy && (!call.isLocal || call.scheduledMilliseconds >= 0);
}
