import type { Call, Node } from '../kernel/node';
import { hasMachines } from '../kernel/server';
import type { World } from '../kernel/world';
import { DISK_ERRORS, type FaultKind, LATENESS } from '../model/faults';
import { addOnce } from '../support/basis';
import type { Random } from '../support/random';
import type { EventQueue } from './event-queue';
import type { FaultPlan, Strike } from './fault-plan';
import { flightOf } from './flight';

const MILLISECOND = 1000;
/** A timer that is further off than this would seldom fire within a run. */
const DISTANT = 2_000 * MILLISECOND;
const MAX_CLIENT_CRASHES = 8;
/** A machine is slow to recover, so with more crashes than this its clients would get little done. */
const MAX_MACHINE_CRASHES = 6;
/** How likely what a machine has just sent is not to have left it when it crashes. */
const UNSENT_PROBABILITY = 0.3;
const SINGLE_LINK_PROBABILITY = 0.2;
/** What `delayOf` returns for a message that will never arrive. */
export const LOST = -1;

interface Partition {
  readonly node: Node;
  /** Without one, `node` is cut off from everyone. */
  readonly peer: Node | undefined;
  readonly cutsOutgoing: boolean;
  readonly cutsIncoming: boolean;
  readonly since: number;
  readonly until: number;
  readonly onCut: () => void;
}

/** The state that faults leave on a node. */
export interface NodeFaults {
  stalledUntil: number;
  /** When it crashed or stalled. */
  silentSince: number;
  skew: number;
  /** A crash is counted only once it has lost a message, and a skew once a lease is judged by the skewed clock. */
  onLoss?: () => void;
  onLook?: () => void;
}

/** Injects faults, remembers those that last, and counts those that reach the code. */
export class Nemesis {
  /** By name, which for a server's fault says more than its kind. */
  readonly counts = new Map<string, number>();
  readonly kinds: FaultKind[] = [];
  /** The phase of the protocol that each fault met: a request, before or after it was handled. */
  readonly windows: [request: string, handled: boolean, fault: string][] = [];
  readonly nodeFaults: (NodeFaults | undefined)[] = [];
  partitions: Partition[] = [];
  onCount: (() => void) | undefined = undefined;
  private clientsToCrash: number;
  private machinesToCrash = MAX_MACHINE_CRASHES;
  private messagesUntilFault: number;
  /** Peers are built for partitions, so in half the runs they get some beside whatever else strikes. */
  private messagesUntilPartition = -1;

  constructor(
    private readonly world: World,
    private readonly random: Random,
    private readonly plan: FaultPlan,
    clients: number,
    private readonly queue: Pick<EventQueue<() => void>, 'push'>,
  ) {
    // Dead clients stay dead, so some must be left to meet what the others leave behind.
    this.clientsToCrash = Math.min(Math.ceil(clients / 2), MAX_CLIENT_CRASHES);
    this.messagesUntilFault = plan.drawGap();
    if (world.system.peers && plan.allows('partition') && random.chance(0.5)) this.drawPartitionGap();
  }

  /** Runs an action after the current step, so many microseconds from now. */
  after(microseconds: number, action: () => void): void {
    this.queue.push(this.world.clocks.now + microseconds, action);
  }

  /** Sees each original message as it sets out, until the network heals. Returns how much later it arrives, or `LOST`. */
  delayOf(call: Call): number {
    const { plan, random } = this;
    const { aim } = flightOf(call).traffic;
    if (this.messagesUntilPartition > 0 && --this.messagesUntilPartition === 0) {
      this.drawPartitionGap();
      this.partitionPeers('partition', call);
    }
    if (--this.messagesUntilFault === 0) {
      this.messagesUntilFault = plan.drawGap();
      return this.strike(plan.drawStrike(), call);
    }
    if (call.hasSiblings && call.state === 'request' && random.chance(plan.stragglerShare))
      return this.strike('reordering', call);
    // A machine's messages have no replies: an answer is a message of another type.
    const isAimedAt = aim && (aim.atReply === (call.state === 'reply') || call.to.handler!.machine);
    if (!isAimedAt || !random.chance(aim.probability)) return 0;
    return this.strike(aim.fault, call);
  }

  /** Injects a fault at the one message that the plan has picked for it. */
  private strike(fault: Strike, call: Call): number {
    const { random } = this;
    switch (fault) {
      case 'delay':
        this.count(fault, call);
        return this.longTail();
      case 'reordering':
        this.count(fault, call);
        return random.between(5, 150) * MILLISECOND;
      case 'lost-request':
      case 'lost-reply':
        if (call.isAnswer !== (fault === 'lost-reply')) return 0;
        this.count(fault, call);
        return LOST;
      case 'duplicate':
        this.after(0, () => this.duplicate(call));
        return 0;
      case 'partition':
      case 'one-way-partition':
        if (this.world.system.peers === undefined) this.partition(fault, call);
        else this.partitionPeers(fault, call);
        return 0;
      case 'stall':
        this.stall(random.chance(0.8) ? call.from : call.to, call);
        return 0;
      case 'client-crash':
        this.after(0, () => this.crashClient(call));
        return 0;
      case 'server-crash':
        if (this.mayCrash()) this.after(0, () => this.crashServer(this.serverNear(call), call, false));
        return 0;
      case 'disturbance':
        this.after(0, () => this.disturb(this.serverNear(call), call));
        return 0;
      case 'disk-error':
        if (this.mayCrash()) this.after(0, () => this.failDisk(this.serverNear(call), call));
        return 0;
      case 'clock-skew':
        this.faultsOn(call.to).onLook = this.countLater(fault, call);
        this.faultsOn(call.to).skew = random.between(-200, 400) * MILLISECOND;
        return 0;
    }
  }

  /** Strikes the very server that this request is for. After a crash it is back in a millisecond. */
  strikeServer(fault: 'server-crash' | 'disturbance', call: Call): void {
    if (fault === 'disturbance') this.disturb(call.to, call);
    else if (this.isVulnerable(call.to) && this.mayCrash()) this.crashServer(call.to, call, true);
  }

  private mayCrash(): boolean {
    return !hasMachines(this.world.system) || this.machinesToCrash-- > 0;
  }

  private isVulnerable({ index }: Node): boolean {
    return index < (this.world.system.peers ?? Number.POSITIVE_INFINITY);
  }

  /** Gives the copy, if the message can be duplicated. */
  duplicate(call: Call): Call | undefined {
    if (!call.allows('duplicate')) return undefined;
    this.count('duplicate', call);
    this.world.apply({ do: 'duplicate', call });
    return this.world.calls.at(-1);
  }

  /** Says whether the sender died. One that is in its last transaction is not missed, so any number of those may. */
  crashClient(call: Call, isLastTransaction = false): boolean {
    const node = call.from;
    if (node.server || !this.world.allows({ do: 'crash', node }) || !(isLastTransaction || this.clientsToCrash > 0))
      return false;
    if (!isLastTransaction) this.clientsToCrash--;
    this.countLater('client-crash', call)();
    this.crash(node);
    return true;
  }

  /**
   * Holds every transaction until a distant timer fires or, for code that reads a clock, for any time up to some days.
   * Other code could not notice a stall of everyone. Gives the length, in microseconds.
   */
  stallEveryone(): number {
    const { random, world } = this;
    const { now } = world.clocks;
    const distant = [...world.calls, ...world.coroutines()].filter(({ dueAt }) => dueAt > now + DISTANT);
    const isAnyLength = world.decisions.hasReadClock && (distant.length === 0 || random.chance(0.5));
    if (distant.length === 0 && !isAnyLength) return 0;
    // A sleep may take half as long again as it asked for.
    const length = isAnyLength ? DISTANT * 2 ** random.below(18) : Math.ceil(1.5 * (random.pick(distant).dueAt - now));
    world.clocks.now += length;
    this.count('stall');
    return length;
  }

  /** From 20 ms to 2.5 s, each doubling as likely as the last. */
  longTail(): number {
    const floor = (20 * MILLISECOND) << this.random.below(7);
    return floor + this.random.below(floor);
  }

  isCut(from: Node, to: Node): boolean {
    const { now } = this.world.clocks;
    if (this.partitions.some(({ until }) => until <= now))
      this.partitions = this.partitions.filter(({ until }) => until > now);
    let isCut = false;
    for (const { node, peer, cutsOutgoing, cutsIncoming, onCut } of this.partitions) {
      const cutsFrom = cutsOutgoing && node === from && (peer ?? to) === to;
      if (!cutsFrom && !(cutsIncoming && node === to && (peer ?? from) === from)) continue;
      isCut = true;
      onCut();
    }
    return isCut;
  }

  /** For how long `lookingNode` has heard no keep-alive from `holder`. */
  silence(holder: Node, lookingNode: Node): number {
    const { now } = this.world.clocks;
    const nodeFaults = this.nodeFaults[holder.index];
    if (nodeFaults && (!holder.up || nodeFaults.stalledUntil > now)) return now - nodeFaults.silentSince;
    if (this.partitions.length === 0 || !this.isCut(holder, lookingNode)) return 0;
    return now - (this.partitions.find(({ node }) => node === holder)?.since ?? now);
  }

  /** A message within a process can only be late, so no other fault counts for such a message. */
  count(kind: FaultKind, call?: Call): void {
    if (!call?.isLocal || LATENESS.includes(kind)) this.countLater(kind, call)();
  }

  /** Gives a function that counts the fault, once however often it is called. */
  private countLater(kind: FaultKind, call: Call | undefined, name: string = kind): () => void {
    const isHandled = call?.state !== 'request';
    let isCounted = false;
    return () => {
      if (isCounted) return;
      isCounted = true;
      this.counts.set(name, (this.counts.get(name) ?? 0) + 1);
      addOnce(this.kinds, kind);
      this.onCount?.();
      if (call) this.windows.push([call.request.type, isHandled, name]);
    };
  }

  private faultsOn({ index }: Node): NodeFaults {
    this.nodeFaults[index] ??= { stalledUntil: 0, silentSince: 0, skew: 0 };
    return this.nodeFaults[index];
  }

  private serverNear(call: Call): Node {
    const near = call.to.server && this.isVulnerable(call.to) ? call.to : call.from;
    const { nodes, system } = this.world;
    return this.random.chance(0.6) && near.server && this.isVulnerable(near)
      ? near
      : nodes[this.random.below(system.peers ?? system.servers.length)];
  }

  private partition(fault: FaultKind, call: Call): void {
    const { random, world } = this;
    const cutsOutgoing = fault === 'partition' || random.chance(0.5);
    const [node, peer] = random.chance(0.5) ? [call.from, call.to] : [call.to, call.from];
    this.partitions.push({
      node,
      peer: random.chance(0.4) ? peer : undefined,
      cutsOutgoing,
      cutsIncoming: fault === 'partition' || !cutsOutgoing,
      since: world.clocks.now,
      until: world.clocks.now + this.longTail(),
      onCut: this.countLater(fault, call),
    });
  }

  private drawPartitionGap(): void {
    this.messagesUntilPartition = 1 + this.random.below(16 << this.random.below(6));
  }

  /** Parts a minority from the rest, or two peers from each other, and often for longer than an election takes. */
  private partitionPeers(fault: FaultKind, call: Call): void {
    const { random, world } = this;
    const { now } = world.clocks;
    if (this.partitions.some(({ until }) => until > now)) return;
    const near = this.serverNear(call);
    const rest = world.nodes.filter((node) => node !== near && this.isVulnerable(node));
    const takeOne = (): Node[] => rest.splice(random.below(rest.length), 1);
    const side = [near, ...Array.from({ length: random.below((rest.length + 1) >> 1) }, takeOne).flat()];
    const others = random.chance(SINGLE_LINK_PROBABILITY) ? takeOne() : rest;
    const cutsOutgoing = fault === 'partition' || random.chance(0.5);
    const cut = {
      cutsOutgoing,
      cutsIncoming: fault === 'partition' || !cutsOutgoing,
      since: now,
      until: now + 2 * this.longTail(),
      onCut: this.countLater(fault, call),
    };
    this.partitions = side.flatMap((node) => others.map((peer) => ({ node, peer, ...cut })));
  }

  stall(node: Node, call: Call, length = this.random.between(50, 900) * MILLISECOND): void {
    const nodeFaults = this.faultsOn(node);
    if (!node.up || nodeFaults.stalledUntil > this.world.clocks.now) return;
    this.count('stall', call);
    nodeFaults.silentSince = this.world.clocks.now;
    nodeFaults.stalledUntil = this.world.clocks.now + length;
  }

  private crash(node: Node): void {
    for (const call of node.handler?.machine ? this.world.calls : [])
      if (call.from === node && !call.isLocal && !call.caller && this.random.chance(UNSENT_PROBABILITY))
        flightOf(call).isLost = true;
    this.faultsOn(node).silentSince = this.world.clocks.now;
    this.world.apply({ do: 'crash', node });
  }

  crashServer(node: Node, call: Call | undefined, isBrief: boolean): void {
    if (!node.server || !this.world.allows({ do: 'crash', node })) return;
    const { role, volatile, recover } = node.server;
    const count = this.countLater('server-crash', call, `${role}-crash`);
    const hasWork = node.coroutines.length + node.scheduled.length + node.parked.length > 0;
    if (volatile || recover || hasWork) count();
    // A local server is its clients' process.
    if (node.isLocal) addOnce(this.kinds, 'client-crash');
    this.faultsOn(node).onLoss = count;
    this.crash(node);
    const downtime = isBrief || this.random.chance(0.5) ? MILLISECOND : this.longTail() >> 2;
    this.after(downtime, () => this.world.apply({ do: 'restart', node }));
  }

  private failDisk(node: Node, call: Call): void {
    if (!node.up || !node.server!.machine) return;
    this.countLater('disk-error', call)();
    this.world.apply({ do: 'disturb', node, fault: this.random.pick(DISK_ERRORS) });
  }

  private disturb(near: Node, call: Call): void {
    if (near.handler!.machine) return;
    const candidates = near.server!.faults ? [near] : this.world.nodes.filter(({ server }) => server?.faults);
    const node = candidates.length > 0 ? this.random.pick(candidates) : undefined;
    if (!node?.up || node.server!.faults!.length === 0) return;
    const fault = this.random.pick(node.server!.faults!);
    this.countLater('disturbance', call, fault)();
    this.world.apply({ do: 'disturb', node, fault });
  }
}
