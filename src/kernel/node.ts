import { type Clocks, MICROSECONDS_PER_MILLISECOND, undeclaredBound } from './clocks';
import type { Request } from './effects';
import { InputLog } from './input-log';
import type { Notice } from './notices';
import { type Body, Client, type ClientRuntime } from './participant';
import { type Resumable, Routine } from './routine';
import type { Caller, Deadline, Host, Lease, Server, ServerRuntime, System } from './server';
import type { MessageAction, MessageStep, Option, ProcessStep } from './steps';

/** Nodes, their processes and the calls between them. Each points to the others. */

export interface ProcessOptions {
  /** With this, each process keeps an `InputLog`, whose entries this function makes. */
  readonly entryOf?: ((data: unknown) => unknown) | undefined;
  /** Stands in for the code of a process. */
  readonly routineOf?: (coroutine: Coroutine) => Resumable;
}

/** What nodes and processes ask of the world that they are in. */
export interface Owner {
  readonly clocks: Pick<Clocks, 'now'>;
  readonly waits: number;
  readonly system: System;
  readonly options: ProcessOptions;
  notice(notice: Notice): void;
  spawn(node: Node, actor: string, task: string | undefined, body: Body, args: unknown): void;
  answer(node: Node, label: string, reply: unknown): void;
  schedule(actor: string, from: Node, to: Node, request: Request, milliseconds: number): void;
  /** The request that is being handled. */
  readonly delivered: Pick<Call, 'actor' | 'from'> | undefined;
  readonly decisions: Questions;
}

/** What a step may ask, and a strategy has to answer. */
export interface Questions {
  leaseEnds(lookingNode: Node, lease: string, of: string, deadline: Deadline): boolean;
  sessionEnds(lookingNode: Node, owner: string, microseconds: number): boolean;
  readClock(node: Node, awaited?: number): number;
  choose(name: string, of: string, options: readonly Option[]): Option;
}

/** A machine: a server, or a client if it has no `server`. It is what crashes. */
export class Node implements ServerRuntime {
  up = true;
  host: Host | undefined = undefined;
  coroutines: Coroutine[] = [];
  parked: Call[] = [];
  /** Messages that the server has scheduled for itself, or a local server for this client. */
  scheduled: Call[] = [];
  /** What steps call this node: its name or, for a client, its latest transaction. */
  alias: string;
  readonly isLocal: boolean;

  /** `handler` takes the messages to it. A client has one only if it is a machine. */
  constructor(
    readonly world: Owner,
    readonly index: number,
    readonly name: string,
    readonly server: Server | undefined,
    readonly handler = server,
  ) {
    this.alias = name;
    this.isLocal = server?.local === true;
  }

  forget(): void {
    if (this.coroutines.length > 0) this.coroutines = [];
    if (this.scheduled.length > 0) this.scheduled = [];
    if (this.parked.length > 0) this.parked = [];
  }

  notice(notice: Notice): void {
    this.world.notice(notice);
  }

  spawn(task: string, body: Body, args: unknown): void {
    this.world.spawn(this, this.name, task, body, args);
  }

  readClock(): number {
    if (this.world.system.clockBound === undefined) throw undeclaredBound();
    return this.world.decisions.readClock(this);
  }

  choose(name: string, options: readonly Option[]): Option {
    return this.world.decisions.choose(name, this.alias, options);
  }

  deadline(milliseconds: number): Deadline {
    return { until: this.world.clocks.now + milliseconds * MICROSECONDS_PER_MILLISECOND, waits: this.world.waits };
  }

  leaseEnds(lease: Lease): boolean {
    return this.world.decisions.leaseEnds(this, lease.name, lease.of, lease);
  }

  sessionEnds(owner: string, milliseconds: number): boolean {
    return this.world.decisions.sessionEnds(this, owner, milliseconds * MICROSECONDS_PER_MILLISECOND);
  }

  answer(label: string, reply: unknown): void {
    this.world.answer(this, label, reply);
  }

  schedule(request: Request, milliseconds: number): void {
    this.world.schedule(this.name, this, this, request, milliseconds);
  }

  get caller(): Caller {
    const { world } = this;
    const { actor, from } = world.delivered!;
    return {
      spawn: (task, body, args) => world.spawn(from, actor, task, body, args),
      schedule: (request, milliseconds) => world.schedule(actor, from, this, request, milliseconds),
      readClock: (awaited) => world.decisions.readClock(world.system.clientsShareProcess ? this : from, awaited),
    };
  }
}

/** A running process. */
export class Coroutine implements ClientRuntime {
  waitsFor: 'replies' | 'begin' | 'wake' | 'nothing' = 'nothing';
  /** The step at which it began to wait for `begin` or `wake`. */
  idleSince = 0;
  /** The time at which that wait is meant to end. */
  dueAt = 0;
  /** The reading of its clock that it waits for, if it does. */
  wakesAt: number | undefined = undefined;
  /** The one call, or all the calls of the fan-out, that it waits for. */
  call: Call | undefined = undefined;
  fanOut: { readonly calls: Call[]; readonly replies: unknown[]; missing: number } | undefined = undefined;
  /**
   * For a coroutine that only sleeps on behalf of another's branch: the call that stands for the sleep in the fan-out.
   */
  sleepsFor: Call | undefined = undefined;
  /** The moment from which `overdue` counts. */
  timerStart: Deadline;
  readonly routine: Resumable;
  readonly inputLog: InputLog | undefined;

  constructor(
    private readonly world: Owner,
    readonly id: number,
    readonly node: Node,
    public actor: string,
    readonly task: string | undefined,
    readonly body: Body,
    readonly args: unknown,
  ) {
    this.timerStart = node.deadline(0);
    const { system, options } = world;
    this.inputLog = options.entryOf && new InputLog(options.entryOf);
    this.routine =
      options.routineOf?.(this) ??
      new Routine(new Client(node.name, system.rules, system.cluster, this), body, args, this.inputLog);
  }

  notice(notice: Notice): void {
    this.world.notice(notice);
  }

  spawn(task: string, body: Body, args: unknown): void {
    this.world.spawn(this.node, this.actor, task, body, args);
  }

  readClock(): number {
    return this.logged(this.node.readClock());
  }

  choose(name: string, options: readonly Option[]): Option {
    return this.logged(this.world.decisions.choose(name, this.actor, options));
  }

  overdue(timer: string, milliseconds: number): boolean {
    const { until, waits } = this.timerStart;
    const deadline = { until: until + milliseconds * MICROSECONDS_PER_MILLISECOND, waits };
    const answer = this.world.decisions.leaseEnds(this.node, timer, this.actor, deadline);
    if (answer) this.timerStart = this.node.deadline(0);
    this.inputLog?.add('overdue', answer);
    return answer;
  }

  /** The calls whose replies it still waits for. */
  awaited(): Call[] {
    return (this.fanOut?.calls ?? (this.call ? [this.call] : [])).filter((call) => call.caller === this);
  }

  callAt(position: number): Call {
    return this.fanOut ? this.fanOut.calls[position] : this.call!;
  }

  step(action: ProcessStep['do']): ProcessStep {
    return { do: action, by: this.actor, ...(this.task !== undefined && { task: this.task }) };
  }

  matches(step: ProcessStep): boolean {
    return this.waitsFor === step.do && this.actor === step.by && this.task === step.task;
  }

  private logged<Decided>(decided: Decided): Decided {
    this.inputLog?.add('decided', decided);
    return decided;
  }
}

/** A call that is `asleep` is never sent. It stands for the sleep of a branch, among the calls of the other branches. */
export type CallState = 'request' | 'parked' | 'reply' | 'lost' | 'done' | 'asleep';

/** Messages that arrive once each, and in the order in which they were sent, as TCP's do. None has a reply. */
export interface Stream {
  readonly name: string;
  /** Whether the message asks for a connection, goes the same way as one that did, or goes back. */
  readonly leg: 'opening' | 'out' | 'back';
}

/** A request and, later, its reply. */
export class Call {
  state: CallState = 'request';
  reply: unknown = undefined;
  /** The label under which a parked call waits. */
  label = '';
  isCopy = false;
  /** Whether it set out together with other requests. */
  hasSiblings = false;
  /** Whether it is a datagram that answers another. */
  isResponse = false;
  /** For a message that a server has scheduled, the delay that it asked for. */
  scheduledMilliseconds = -1;
  /** The time at which it is meant to arrive or, while it is parked, to time out. */
  dueAt = 0;
  /** Whatever the strategy keeps for this call. */
  note: unknown = undefined;
  stream: Stream | undefined = undefined;
  /** Its neighbours among the messages that are in flight on its stream. */
  previous: Call | undefined = undefined;
  next: Call | undefined = undefined;
  /** A message within one node meets no network. */
  readonly isLocal: boolean;

  constructor(
    readonly id: number,
    readonly actor: string,
    readonly from: Node,
    readonly to: Node,
    readonly request: Request,
    /** Who waits for the reply. Nobody does after a timeout or a crash, but the request may still arrive. */
    public caller: Coroutine | undefined,
    /** The place of the reply in a fan-out. */
    public position: number,
  ) {
    this.isLocal = from === to || to.isLocal;
  }

  /** Whether it is on its way back to the node that asked. */
  get isAnswer(): boolean {
    return this.state === 'reply' || this.isResponse || this.stream?.leg === 'back';
  }

  allows(action: MessageAction): boolean {
    if (this.previous) return false;
    switch (action) {
      case 'deliver':
        return this.state === 'request' && this.to.up;
      case 'reply':
        return this.state === 'reply';
      case 'drop':
        return (this.state === 'request' || this.state === 'reply') && !this.isLocal;
      case 'duplicate':
        return (
          this.state === 'request' &&
          !this.isLocal &&
          !this.stream &&
          this.to.handler?.machine?.mayGetTwice?.(this.request) !== false
        );
      case 'timeout':
        return this.caller !== undefined && !this.isLocal;
    }
  }

  step(action: MessageAction): MessageStep {
    const { type, key } = this.request;
    // A client's name changes as a run is shrunk.
    const target = key !== undefined ? { key } : this.to.server && { to: this.to.name };
    return { do: action, by: this.actor, request: type, ...target, ...(this.isCopy && { copy: true }) };
  }

  matches(step: MessageStep): boolean {
    return (
      this.actor === step.by &&
      this.request.type === step.request &&
      this.request.key === step.key &&
      (step.to === undefined || step.to === this.to.name) &&
      this.isCopy === (step.copy === true) &&
      this.allows(step.do)
    );
  }
}

/** A step that one world can take. A `Step` names it, so that another world can take it too. */
export type Move =
  | { readonly do: MessageAction; readonly call: Call }
  | { readonly do: 'begin' | 'wake'; readonly coroutine: Coroutine }
  | { readonly do: 'crash' | 'restart'; readonly node: Node }
  | { readonly do: 'disturb'; readonly node: Node; readonly fault: string };

/** What becomes of a call if no new fault strikes it. A parked one has to wait. */
export function nextMoveOf(call: Call): Move | undefined {
  while (call.previous) call = call.previous;
  if (call.state === 'request') return { do: call.to.up ? 'deliver' : 'drop', call };
  return call.state === 'reply' ? { do: 'reply', call } : call.state === 'lost' ? { do: 'timeout', call } : undefined;
}

/** The move that does this to a call, or that wakes the branch for which the call stands. */
export function moveOn(call: Call, action: MessageAction): Move {
  const sleeper = call.from.coroutines.find(({ sleepsFor }) => sleepsFor === call);
  return sleeper ? wakingOf(sleeper) : { do: action, call };
}

export function wakingOf(coroutine: Coroutine): Move {
  return { do: coroutine.waitsFor === 'begin' ? 'begin' : 'wake', coroutine };
}

/** Whether the move is a new fault, and not something that has to happen sooner or later. */
export function isFaultMove(move: Move): boolean {
  if (!('call' in move)) return move.do === 'crash' || move.do === 'disturb';
  return move.do === 'drop' || move.do === 'duplicate' || (move.do === 'timeout' && move.call.state !== 'lost');
}
