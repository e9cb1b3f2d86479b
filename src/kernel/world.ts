import { type Clocks, undeclaredBound } from './clocks';
import { copy } from './data';
import { Decisions } from './decisions';
import type { Effect, Request } from './effects';
import { Call, Coroutine, Node, type Owner } from './node';
import type { Notice } from './notices';
import type { Body } from './participant';
import { STILL_WAITING, UNANSWERED } from './routine';
import type { Scheduler } from './scheduler';
import { Host, initialState, Later, placesOf, type ServerState, type System } from './server';
import type { Trace } from './trace';

export interface WorldOptions {
  readonly listener: { notice(notice: Notice): void };
  readonly trace?: Trace | undefined;
  /** The servers' states to start from, in the system's order. They are copied on write. */
  readonly forkOf?: readonly ServerState[];
  /** Whether processes keep an `InputLog`. */
  readonly logsInputs?: boolean;
  readonly beforeCrash?: (node: Node) => void;
}

/**
 * Servers, processes and the messages between them. Each method from `deliver` to `disturb` takes one step. A message
 * is copied as it is sent, so that nodes share no memory.
 */
export class World implements Owner {
  /** Virtual microseconds, by which leases end. Drivers move it; protocol code never sees it. */
  now = 0;
  steps = 0;
  idleSteps = 0;
  scheduler!: Scheduler;
  /** Unfinished calls, oldest first. Kept only while something has to find or name them. */
  calls: Call[] | undefined;
  readonly nodes: Node[] = [];
  readonly trace: Trace | undefined;
  readonly logsInputs: boolean;
  readonly clocks: Clocks | undefined;
  readonly decisions: Decisions;
  private readonly places: ReadonlyMap<string, number>;
  private readonly clientsByName = new Map<string, Node>();
  private unstarted: Coroutine[] = [];
  private nextId = 0;

  constructor(
    readonly system: System,
    private readonly options: WorldOptions,
  ) {
    this.trace = options.trace;
    this.calls = options.trace && [];
    this.logsInputs = options.logsInputs === true;
    this.decisions = new Decisions(this, system.clockBound, options.forkOf !== undefined);
    this.clocks = this.decisions.clocks;
    this.places = placesOf(system);
    for (const server of system.servers) this.addNode(server.name, server);
  }

  /** Adds a client and runs its process up to the first wait. */
  addClient(name: string, body: Body, args: unknown): void {
    const node = this.addNode(name, undefined);
    this.clientsByName.set(name, node);
    this.spawn(node, name, undefined, body, args);
    this.startSpawned();
  }

  /** The node of this name, or the client that ran this transaction. */
  nodeOf(name: string): Node | undefined {
    return this.clientsByName.get(name) ?? this.serverOf(name);
  }

  private serverOf(name: string): Node | undefined {
    const place = this.places.get(name);
    return place === undefined ? undefined : this.nodes[place];
  }

  hostOf(node: Node): Host {
    if (node.host) return node.host;
    const original = this.options.forkOf?.[node.index];
    node.host = new Host(node.name, this.system, node, original ?? initialState(node.server!), original !== undefined);
    return node.host;
  }

  serverStates(): ServerState[] {
    return this.system.servers.map((_, index) => this.hostOf(this.nodes[index]));
  }

  /** Live coroutines, oldest first. */
  coroutines(): Coroutine[] {
    const coroutines: Coroutine[] = [];
    for (const node of this.nodes) for (const coroutine of node.coroutines) coroutines.push(coroutine);
    return coroutines.sort((a, b) => a.id - b.id);
  }

  deliver(call: Call): void {
    this.steps++;
    this.trace?.message(this, 'deliver', call);
    const node = call.to;
    if (call.scheduledMilliseconds >= 0) remove(node.scheduled, call);
    const reply = node.server!.handle(this.hostOf(node), call.request);
    if (reply instanceof Later) {
      call.label = reply.label;
      if (call.caller) node.parked.push(call);
      this.advance(call, 'parked');
    } else {
      call.reply = copy(reply);
      this.trace?.handled(reply);
      this.advance(call, 'reply');
    }
    this.startSpawned();
  }

  reply(call: Call): void {
    this.steps++;
    this.trace?.message(this, 'reply', call);
    this.complete(call, call.reply);
  }

  timeout(call: Call): void {
    this.steps++;
    this.trace?.message(this, 'timeout', call);
    this.complete(call, 'timeout');
  }

  drop(call: Call): void {
    this.steps++;
    this.trace?.message(this, 'drop', call);
    this.advance(call, 'lost');
  }

  duplicate(call: Call): void {
    this.steps++;
    this.trace?.message(this, 'duplicate', call);
    const twin = new Call(this.nextId++, call.actor, call.from, call.to, copy(call.request), undefined, 0);
    twin.isCopy = true;
    this.post(twin);
  }

  /** Begins the coroutine's transaction, or ends its sleep. */
  wake(coroutine: Coroutine): void {
    this.steps++;
    this.trace?.process(this, coroutine);
    if (coroutine.waitsFor === 'begin') {
      coroutine.node.alias = coroutine.actor;
      coroutine.timerStart = this.now;
      this.clientsByName.set(coroutine.actor, coroutine.node);
    }
    if (coroutine.wakesAt !== undefined) this.decisions.readClock(coroutine.node, coroutine.wakesAt);
    this.resume(coroutine, undefined);
    this.startSpawned();
  }

  /** Requests that the node has already sent stay in the network. */
  crash(node: Node): void {
    this.steps++;
    this.trace?.node(this, { do: 'crash', node: node.alias }, node);
    this.options.beforeCrash?.(node);
    node.up = false;
    for (const coroutine of node.coroutines) {
      for (const call of coroutine.awaited()) {
        this.abandon(call);
        if (call.isLocal && call.state === 'request') this.retire(call);
      }
      coroutine.waitsFor = 'nothing';
    }
    for (const call of node.scheduled) this.retire(call);
    for (const call of node.parked) this.advance(call, 'lost');
    node.coroutines = [];
    node.scheduled = [];
    node.parked = [];
    if (node.server) {
      const host = this.hostOf(node);
      host.volatile = node.server.volatile?.(host.durable);
    }
  }

  restart(node: Node): void {
    this.steps++;
    this.trace?.node(this, { do: 'restart', node: node.name }, node);
    node.up = true;
    node.server!.recover?.(this.hostOf(node));
    this.startSpawned();
  }

  disturb(node: Node, fault: string): void {
    this.steps++;
    this.trace?.node(this, { do: 'disturb', node: node.name, fault }, node);
    node.server!.disturb!(this.hostOf(node), fault);
    this.startSpawned();
  }

  notice(notice: Notice): void {
    this.trace?.notice(notice);
    this.options.listener.notice(notice);
  }

  spawn(node: Node, actor: string, task: string | undefined, body: Body, args: unknown): void {
    const coroutine = new Coroutine(this, this.nextId++, node, actor, task, body, args);
    node.coroutines.push(coroutine);
    this.unstarted.push(coroutine);
  }

  answer(node: Node, label: string, reply: unknown): void {
    const answered = node.parked.filter((call) => call.label === label);
    for (const call of answered) {
      remove(node.parked, call);
      call.reply = copy(reply);
      this.advance(call, 'reply');
    }
  }

  schedule(node: Node, request: Request, milliseconds: number): void {
    const call = new Call(this.nextId++, node.name, node, node, copy(request), undefined, 0);
    call.scheduledMilliseconds = milliseconds;
    node.scheduled.push(call);
    this.post(call);
  }

  private addNode(name: string, server: Node['server']): Node {
    const node = new Node(this, this.nodes.length, name, server);
    this.nodes.push(node);
    return node;
  }

  private startSpawned(): void {
    while (this.unstarted.length > 0) this.resume(this.unstarted.shift()!, undefined);
  }

  private complete(call: Call, result: unknown): void {
    const coroutine = call.caller!;
    const { fanOut } = coroutine;
    this.abandon(call);
    if (fanOut) {
      fanOut.replies[call.position] = result;
      if (--fanOut.missing > 0 && !coroutine.routine.awaitsQuorum) return;
    }
    this.resume(coroutine, fanOut ? fanOut.replies : result);
    this.startSpawned();
  }

  private abandon(call: Call): void {
    call.caller = undefined;
    if (call.state === 'parked') remove(call.to.parked, call);
    if (call.state !== 'request') this.retire(call);
  }

  private advance(call: Call, state: 'parked' | 'reply' | 'lost'): void {
    if (call.caller === undefined) {
      this.retire(call);
    } else {
      call.state = state;
      this.scheduler.callChanged(call);
    }
  }

  private retire(call: Call): void {
    call.state = 'done';
    if (this.calls) remove(this.calls, call);
  }

  private resume(coroutine: Coroutine, input: unknown): void {
    const { routine } = coroutine;
    const effect = routine.resume(input);
    if (effect === STILL_WAITING) return;
    if (coroutine.fanOut) {
      if (coroutine.fanOut.missing > 0) for (const call of coroutine.awaited()) this.abandon(call);
      coroutine.fanOut = undefined;
    }
    this.idleSteps += routine.idleSteps;
    routine.idleSteps = 0;
    if (effect === undefined) {
      coroutine.waitsFor = 'nothing';
      remove(coroutine.node.coroutines, coroutine);
    } else if (effect.kind === 'call') {
      coroutine.waitsFor = 'replies';
      coroutine.call = this.send(coroutine, effect, 0, false);
    } else if (effect.kind === 'all') {
      this.sendAll(coroutine, effect.subject as Effect[]);
    } else {
      this.suspend(coroutine, effect);
    }
  }

  private suspend(coroutine: Coroutine, effect: Effect): void {
    const begins = effect.kind === 'begin';
    if (begins) coroutine.actor = effect.subject as string;
    coroutine.waitsFor = begins ? 'begin' : 'wake';
    coroutine.idleSince = this.steps;
    coroutine.wakesAt = effect.kind === 'until' ? (effect.subject as number) : undefined;
    if (effect.kind === 'until' && this.clocks === undefined) throw undeclaredBound();
    this.scheduler.coroutineIdle(coroutine, effect.kind === 'sleep' ? (effect.subject as number) : 0);
  }

  private sendAll(coroutine: Coroutine, effects: readonly Effect[]): void {
    const missing = effects.length;
    const calls = new Array<Call>(missing);
    const replies = new Array<unknown>(missing);
    for (let position = 0; position < missing; position++) {
      calls[position] = this.send(coroutine, effects[position], position, missing > 1);
      replies[position] = UNANSWERED;
    }
    coroutine.waitsFor = 'replies';
    coroutine.fanOut = { calls, replies, missing };
  }

  private send(coroutine: Coroutine, effect: Effect, position: number, hasSiblings: boolean): Call {
    if (effect.kind !== 'call') throw new Error('`all` takes calls only');
    const to = effect.subject as string;
    const request = copy(effect.argument as Request);
    const node = this.serverOf(to);
    if (node === undefined) throw new Error(`there is no server named ${JSON.stringify(to)}`);
    const call = new Call(this.nextId++, coroutine.actor, coroutine.node, node, request, coroutine, position);
    call.hasSiblings = hasSiblings;
    this.post(call);
    return call;
  }

  private post(call: Call): void {
    this.calls?.push(call);
    this.trace?.sent(call);
    this.scheduler.callChanged(call);
  }
}

function remove<Item>(items: Item[], item: Item): void {
  const last = items.length - 1;
  for (let index = items.indexOf(item); index < last; index++) items[index] = items[index + 1];
  items.pop();
}
