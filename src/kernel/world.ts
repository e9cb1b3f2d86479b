import { removeAt } from '../support/collections';
import { type Clocks, MICROSECONDS_PER_MILLISECOND, undeclaredBound } from './clocks';
import { copy } from './data';
import { type Answers, Decisions } from './decisions';
import { Effect, type Process, type Request } from './effects';
import { beat } from './heartbeat';
import { Call, Coroutine, type Move, Node, type Owner, type ProcessOptions, wakingOf } from './node';
import type { Notice } from './notices';
import type { Body } from './participant';
import { STILL_WAITING, UNANSWERED } from './routine';
import { canCrash, Host, initialState, Later, placesOf, type ServerState, type System } from './server';
import { type Decision, MESSAGE_ACTIONS, type Step } from './steps';
import type { Trace } from './trace';

/** In microseconds. */
const CALL_TIMEOUT = 500_000;
const MOST_FINISHED_CALLS_KEPT = 64;
const NO_KEYS: string[] = [];

export interface WorldOptions extends ProcessOptions {
  readonly listener: { notice(notice: Notice): void };
  readonly trace?: Trace | undefined;
  /** The servers' states to start from, in the system's order. They are copied on write. */
  readonly forkOf?: readonly ServerState[];
  readonly beforeCrash?: (node: Node) => void;
}

/**
 * Servers, processes, and the messages and timers between them. The world alone knows which steps are `enabled`, and
 * what it does to `apply` one. A message is copied as it is sent, so that nodes share no memory.
 */
export class World implements Owner {
  steps = 0;
  idleSteps = 0;
  /** How many of the steps were servers' timers. */
  timers = 0;
  /** How often the fair order has let every lease run out. */
  waits = 0;
  strategy!: Answers & { callChanged(call: Call): void; coroutineIdle(coroutine: Coroutine): void };
  /** Called after each step, other than a decision. */
  afterStep: (() => void) | undefined = undefined;
  /** Called last in each step, with the server that has run, if any, and the keys of the rows that it used. May throw. */
  checkStep: ((server: Node | undefined, keys: readonly string[]) => void) | undefined = undefined;
  delivered: Call | undefined = undefined;
  readonly nodes: Node[] = [];
  trace: Trace | undefined;
  listener: WorldOptions['listener'];
  readonly clocks: Clocks;
  readonly decisions: Decisions;
  readonly callTimeout: number;
  private readonly places: ReadonlyMap<string, number>;
  private readonly clientsByName = new Map<string, Node>();
  /** Finished calls are cleared out in batches, since a sweep seldom looks. */
  private posted: Call[] = [];
  private finished = 0;
  private unstarted: Coroutine[] = [];
  private nextId = 0;
  /** The last message in flight on each stream. */
  private streams: Map<string, Call> | undefined = undefined;

  constructor(
    readonly system: System,
    readonly options: WorldOptions,
  ) {
    this.trace = options.trace;
    this.listener = options.listener;
    this.decisions = new Decisions(this, system.clockBound ?? 0, options.forkOf !== undefined);
    this.clocks = this.decisions.clocks;
    this.places = placesOf(system);
    this.callTimeout = system.callTimeout ?? CALL_TIMEOUT;
    for (const server of system.servers) this.addNode(server.name, server);
  }

  /** Unfinished calls, oldest first. */
  get calls(): readonly Call[] {
    if (this.finished > 0) this.clearFinished();
    return this.posted;
  }

  /** Adds a client and runs its process up to the first wait. */
  addClient(name: string, body: Body, args: unknown): Coroutine {
    const coroutine = this.spawn(this.addNode(name), name, undefined, body, args);
    this.startSpawned();
    return coroutine;
  }

  /** Sets a server's timer of another world again, in this fork of it. */
  carryOver({ to, request, scheduledMilliseconds }: Call): void {
    const node = this.nodes[to.index];
    this.schedule(node.name, node, node, request, scheduledMilliseconds);
  }

  /** Takes over what the servers had under way in another world, in which they were set up. */
  adopt(earlier: World): void {
    for (const { actor, from, to, request, stream, isResponse, scheduledMilliseconds, dueAt } of earlier.calls) {
      if (!from.server || !to.server) continue;
      const left = Math.max(1, Math.ceil((dueAt - earlier.clocks.now) / MICROSECONDS_PER_MILLISECOND));
      const [sender, receiver] = [this.nodes[from.index], this.nodes[to.index]];
      if (scheduledMilliseconds < 0)
        this.transmit({ actor, from: sender, to: receiver, request }, { stream, isResponse });
      else this.schedule(actor, sender, receiver, request, scheduledMilliseconds > 0 ? left : 0);
    }
  }

  /** Forgets every process and message, and brings every node up. */
  clear(): void {
    for (const node of this.nodes) {
      node.forget();
      node.up = true;
    }
    this.posted = [];
    this.finished = 0;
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
    node.host = new Host(node.name, this.system, node, original ?? initialState(node.handler!), original !== undefined);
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

  /** Every step that can be taken now, faults included. */
  enabled(): Move[] {
    const moves: Move[] = [];
    const offer = (move: Move): unknown => this.allows(move) && moves.push(move);
    for (const coroutine of this.coroutines()) offer(wakingOf(coroutine));
    for (const call of this.calls)
      for (const action of MESSAGE_ACTIONS) if (call.allows(action)) moves.push({ do: action, call });
    for (const node of this.nodes) {
      offer({ do: node.up ? 'crash' : 'restart', node });
      for (const fault of node.server?.faults ?? []) offer({ do: 'disturb', node, fault });
    }
    return moves;
  }

  allows(move: Move): boolean {
    if ('call' in move) return move.call.allows(move.do);
    if ('coroutine' in move) return move.coroutine.waitsFor === move.do;
    const { up, server } = move.node;
    if (move.do === 'disturb') return up && server?.faults?.includes(move.fault) === true;
    return move.do === 'crash' ? up && canCrash(this.system, server) : !up && server !== undefined;
  }

  /** Takes a step that is enabled. */
  apply(move: Move): void {
    beat();
    this.steps++;
    this.trace?.move(this, move);
    const server = this.checkStep && serverThatRuns(move);
    const keys: string[] = server ? [] : NO_KEYS;
    if (server) this.hostOf(server).opened = keys;
    switch (move.do) {
      case 'deliver':
        this.deliver(move.call);
        break;
      case 'reply':
        this.complete(move.call, move.call.reply);
        break;
      case 'timeout':
        this.complete(move.call, 'timeout');
        break;
      case 'drop':
        this.advance(move.call, 'lost');
        if (move.call.stream) this.breakStream(move.call);
        break;
      case 'duplicate':
        this.emit(move.call, true);
        break;
      case 'begin':
      case 'wake':
        this.wake(move.coroutine);
        break;
      case 'crash':
        this.options.beforeCrash?.(move.node);
        move.node.server?.machine?.crash(this.hostOf(move.node));
        this.halt(move.node);
        break;
      case 'restart':
        move.node.up = true;
        move.node.server!.recover?.(this.hostOf(move.node));
        break;
      case 'disturb':
        move.node.server!.disturb!(this.hostOf(move.node), move.fault);
    }
    if (this.unstarted.length > 0) this.startSpawned();
    if (server) server.host!.opened = undefined;
    this.afterStep?.();
    this.checkStep?.(server, keys);
  }

  /** Takes the step of this name if it is enabled, and says whether it was. */
  take(step: Step): boolean {
    if (step.do === 'expire' || step.do === 'choose') this.decisions.scripted.push(step);
    else if (step.do === 'tick') this.clocks.advance(step.to);
    else if (step.do === 'skew') this.clocks.skew(step.node, step.offset, step.beyond);
    else {
      const move = this.moveNamed(step);
      if (move === undefined || !this.allows(move)) return false;
      this.apply(move);
    }
    return true;
  }

  private moveNamed(step: Exclude<Step, Decision>): Move | undefined {
    if ('node' in step) {
      const node = this.nodeOf(step.node);
      return node && { ...step, node };
    }
    if ('request' in step) {
      const call = pick(this.calls, step);
      return call && { do: step.do, call };
    }
    const coroutine = pick(this.coroutines(), step);
    return coroutine && { do: step.do, coroutine };
  }

  private deliver(call: Call): void {
    const node = call.to;
    if (call.scheduledMilliseconds >= 0) remove(call.from.scheduled, call);
    if (call.scheduledMilliseconds > 0) this.timers++;
    this.delivered = call;
    const reply = node.handler!.handle(this.hostOf(node), call.request);
    if (reply instanceof Later) {
      call.label = reply.label;
      if (call.caller) node.parked.push(call);
      this.advance(call, 'parked');
    } else {
      call.reply = copy(reply);
      this.trace?.handled(reply);
      this.advance(call, 'reply');
    }
  }

  /** Sends a request whose reply nobody waits for. */
  emit({ actor, from, to, request }: Pick<Call, 'actor' | 'from' | 'to' | 'request'>, isCopy: boolean): Call {
    const call = new Call(this.nextId++, actor, from, to, copy(request), undefined, 0);
    call.isCopy = isCopy;
    this.post(call);
    return call;
  }

  /** Sends a message that has no reply, on a stream or as a datagram. Its sender may not change it afterwards. */
  transmit(
    message: Pick<Call, 'actor' | 'from' | 'to' | 'request'>,
    { stream, hasSiblings = false, isResponse = false }: Partial<Pick<Call, 'stream' | 'hasSiblings' | 'isResponse'>>,
  ): void {
    const call = new Call(this.nextId++, message.actor, message.from, message.to, message.request, undefined, 0);
    call.hasSiblings = hasSiblings;
    call.isResponse = isResponse;
    if (stream) {
      this.streams ??= new Map();
      call.stream = stream;
      call.previous = this.streams.get(stream.name);
      if (call.previous) call.previous.next = call;
      this.streams.set(stream.name, call);
    }
    this.post(call);
  }

  /** Leaves the rest of the message that is being delivered at the head of its stream. */
  putBack(delivered: Call, rest: Request): void {
    const { actor, from, to, stream, next } = delivered;
    const call = new Call(this.nextId++, actor, from, to, rest, undefined, 0);
    Object.assign(call, { stream, previous: delivered, next });
    delivered.next = call;
    if (next) next.previous = call;
    else this.streams!.set(stream!.name, call);
    this.post(call);
  }

  /** Nothing that was sent after a lost message arrives. */
  private breakStream(lost: Call): void {
    for (let call = lost.next; call; call = call.next) this.retire(call);
    this.delivered = lost;
    lost.to.handler!.machine!.lose!(this.hostOf(lost.to));
  }

  /** Takes back a message that a node has scheduled. */
  withdraw(call: Call): void {
    remove(call.from.scheduled, call);
    this.retire(call);
  }

  /** Begins the coroutine's transaction, or ends its sleep. */
  private wake(coroutine: Coroutine): void {
    const { node, actor, wakesAt } = coroutine;
    if (coroutine.waitsFor === 'begin') {
      node.alias = actor;
      coroutine.timerStart = node.deadline(0);
      this.clientsByName.set(actor, node);
    }
    if (wakesAt !== undefined) this.decisions.readClock(node, wakesAt);
    this.resume(coroutine, undefined);
    if (coroutine.sleepsFor) this.complete(coroutine.sleepsFor, undefined);
  }

  /** Takes a node down. Requests that it has already sent stay in the network. */
  halt(node: Node): void {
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
    node.forget();
    if (node.server) {
      const host = this.hostOf(node);
      host.volatile = node.server.volatile?.(host.durable);
    }
  }

  notice(notice: Notice): void {
    this.trace?.notice(notice);
    this.listener.notice(notice);
  }

  spawn(node: Node, actor: string, task: string | undefined, body: Body, args: unknown): Coroutine {
    const coroutine = new Coroutine(this, this.nextId++, node, actor, task, body, args);
    node.coroutines.push(coroutine);
    this.unstarted.push(coroutine);
    return coroutine;
  }

  answer(node: Node, label: string, reply: unknown): void {
    const answered = node.parked.filter((call) => call.label === label);
    for (const call of answered) {
      remove(node.parked, call);
      call.reply = copy(reply);
      this.advance(call, 'reply');
    }
  }

  schedule(actor: string, from: Node, to: Node, request: Request, milliseconds: number): void {
    const call = new Call(this.nextId++, actor, from, to, copy(request), undefined, 0);
    call.scheduledMilliseconds = milliseconds;
    from.scheduled.push(call);
    this.post(call, milliseconds);
  }

  addNode(name: string, server?: Node['server']): Node {
    const node = new Node(this, this.nodes.length, name, server, server ?? this.system.clientMachine?.(name));
    if (server === undefined) this.clientsByName.set(name, node);
    this.nodes.push(node);
    return node;
  }

  /** Runs new processes up to their first wait. A step does so as it ends. */
  startSpawned(): void {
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
      call.dueAt = this.clocks.now + (state === 'parked' ? this.callTimeout : 0);
      this.strategy.callChanged(call);
    }
  }

  private retire(call: Call): void {
    call.state = 'done';
    if (call.next) call.next.previous = undefined;
    else if (call.stream) this.streams!.delete(call.stream.name);
    if (++this.finished > MOST_FINISHED_CALLS_KEPT + this.posted.length / 2) this.clearFinished();
  }

  private clearFinished(): void {
    const unfinished: Call[] = [];
    for (const call of this.posted) if (call.state !== 'done') unfinished.push(call);
    this.posted = unfinished;
    this.finished = 0;
  }

  private resume(coroutine: Coroutine, input: unknown): void {
    const { routine } = coroutine;
    const effect = routine.resume(input);
    if (effect === STILL_WAITING) return;
    if (coroutine.fanOut && effect?.kind !== 'any') {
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
    } else if (effect.kind === 'any') {
      this.awaitAny(coroutine, effect.subject as Effect[], effect.argument as number[]);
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
    if (effect.kind === 'until' && this.system.clockBound === undefined) throw undeclaredBound();
    // A clock's skew is settled only when it is read, so a wait for a reading is due at the earliest time that could
    // show it.
    const earliest =
      coroutine.wakesAt === undefined
        ? 0
        : (coroutine.wakesAt - this.clocks.bound - this.clocks.origin) * MICROSECONDS_PER_MILLISECOND;
    const length = effect.kind === 'sleep' ? (effect.subject as number) * MICROSECONDS_PER_MILLISECOND : 0;
    coroutine.dueAt = Math.max(earliest, this.clocks.now + length);
    this.strategy.coroutineIdle(coroutine);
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

  /** Starts the calls and sleeps of a process's branches, other than those that are `kept` from its last wait. */
  private awaitAny(coroutine: Coroutine, effects: readonly Effect[], kept: readonly number[]): void {
    const { fanOut, node, actor, task } = coroutine;
    for (const call of coroutine.awaited()) if (!kept.includes(call.position)) this.abandon(call);
    const calls = effects.map((effect, position) => {
      if (kept[position] >= 0) return Object.assign(fanOut!.calls[kept[position]], { position });
      if (effect.kind === 'call') return this.send(coroutine, effect, position, effects.length > 1);
      const sleep = new Call(this.nextId++, actor, node, node, { type: effect.kind }, coroutine, position);
      sleep.state = 'asleep';
      const body = (): Process<unknown> => new Effect(effect.kind, effect.subject, undefined) as never;
      this.spawn(node, actor, task, body, undefined).sleepsFor = sleep;
      return sleep;
    });
    const replies = calls.map((call, position) => (call.caller ? UNANSWERED : fanOut!.replies[kept[position]]));
    coroutine.waitsFor = 'replies';
    coroutine.fanOut = { calls, replies, missing: calls.filter((call) => call.caller).length };
  }

  private send(coroutine: Coroutine, effect: Effect, position: number, hasSiblings: boolean): Call {
    const to = effect.subject as string;
    const request = copy(effect.argument as Request);
    const node =
      this.serverOf(to) ?? (to === coroutine.node.name && coroutine.node.handler ? coroutine.node : undefined);
    if (node === undefined) throw new Error(`there is no server named ${JSON.stringify(to)}`);
    const call = new Call(this.nextId++, coroutine.actor, coroutine.node, node, request, coroutine, position);
    call.hasSiblings = hasSiblings;
    this.post(call);
    return call;
  }

  private post(call: Call, milliseconds = 0): void {
    call.dueAt = this.clocks.now + milliseconds * MICROSECONDS_PER_MILLISECOND;
    this.posted.push(call);
    this.trace?.sent(call);
    this.strategy.callChanged(call);
  }
}

function serverThatRuns(move: Move): Node | undefined {
  if (move.do === 'deliver') return move.call.to.server && move.call.to;
  return move.do === 'restart' || move.do === 'disturb' ? move.node : undefined;
}

function remove<Item>(items: Item[], item: Item): void {
  removeAt(items, items.indexOf(item));
}

/** The oldest match after `skip` others or, if there are fewer by now, the youngest. */
function pick<Named extends { readonly skip?: number }, Item extends { matches(step: Named): boolean }>(
  items: readonly Item[],
  step: Named,
): Item | undefined {
  let found: Item | undefined;
  let toSkip = step.skip ?? 0;
  for (const item of items) {
    if (!item.matches(step)) continue;
    found = item;
    if (toSkip-- === 0) break;
  }
  return found;
}
