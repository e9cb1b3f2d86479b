import { canonical } from './data';
import type { Request } from './effects';
import { InputLog } from './input-log';
import type { Notice } from './notices';
import { type Body, Client, type ClientRuntime } from './participant';
import { Routine } from './routine';
import type { Host, Lease, Server, ServerRuntime, System } from './server';
import type { MessageAction, MessageStep, Option, ProcessStep } from './steps';

/** Nodes, their processes and the calls between them. Each points to the others. */

export const MICROSECONDS_PER_MILLISECOND = 1000;

/** What nodes and processes ask of the world that they are in. */
export interface Owner {
  readonly now: number;
  readonly system: System;
  readonly logsInputs: boolean;
  notice(notice: Notice): void;
  spawn(node: Node, actor: string, task: string | undefined, body: Body, args: unknown): void;
  answer(node: Node, label: string, reply: unknown): void;
  schedule(node: Node, request: Request, milliseconds: number): void;
  readonly decisions: Questions;
}

/** What a step may ask, and a driver has to answer. */
export interface Questions {
  leaseEnds(lookingNode: Node, lease: string, of: string, until: number): boolean;
  sessionEnds(lookingNode: Node, owner: string, microseconds: number): boolean;
  readClock(node: Node): number;
  choose(name: string, of: string, options: readonly Option[]): Option;
}

/** A machine: a server, or a client if it has no `server`. It is what crashes. */
export class Node implements ServerRuntime {
  up = true;
  host: Host | undefined = undefined;
  coroutines: Coroutine[] = [];
  parked: Call[] = [];
  /** Messages that the server has scheduled for itself. */
  scheduled: Call[] = [];
  /** What steps call this node: its name or, for a client, its latest transaction. */
  alias: string;
  readonly isLocal: boolean;

  constructor(
    private readonly world: Owner,
    readonly index: number,
    readonly name: string,
    readonly server: Server | undefined,
  ) {
    this.alias = name;
    this.isLocal = server?.local === true;
  }

  notice(notice: Notice): void {
    this.world.notice(notice);
  }

  spawn(task: string, body: Body, args: unknown): void {
    this.world.spawn(this, this.name, task, body, args);
  }

  readClock(): number {
    return this.world.decisions.readClock(this);
  }

  choose(name: string, options: readonly Option[]): Option {
    return this.world.decisions.choose(name, this.name, options);
  }

  deadline(milliseconds: number): number {
    return this.world.now + milliseconds * MICROSECONDS_PER_MILLISECOND;
  }

  leaseEnds(lease: Lease): boolean {
    const { name, of, until } = lease;
    return this.world.decisions.leaseEnds(this, name, of, until);
  }

  sessionEnds(owner: string, milliseconds: number): boolean {
    return this.world.decisions.sessionEnds(this, owner, milliseconds * MICROSECONDS_PER_MILLISECOND);
  }

  answer(label: string, reply: unknown): void {
    this.world.answer(this, label, reply);
  }

  schedule(request: Request, milliseconds: number): void {
    this.world.schedule(this, request, milliseconds);
  }
}

/** A running process. */
export class Coroutine implements ClientRuntime {
  waitsFor: 'replies' | 'begin' | 'wake' | 'nothing' = 'nothing';
  /** The step at which it began to wait for `begin` or `wake`. */
  idleSince = 0;
  /** The reading of its clock that it waits for, if it does. */
  wakesAt: number | undefined = undefined;
  /** The one call, or all the calls of the fan-out, that it waits for. */
  call: Call | undefined = undefined;
  fanOut: { readonly calls: Call[]; readonly replies: unknown[]; missing: number } | undefined = undefined;
  timerStart: number;
  readonly routine: Routine;
  private readonly inputLog: InputLog | undefined;

  constructor(
    private readonly world: Owner,
    readonly id: number,
    readonly node: Node,
    public actor: string,
    readonly task: string | undefined,
    body: Body,
    args: unknown,
  ) {
    this.timerStart = world.now;
    const client = new Client(node.name, world.system.rules, world.system.cluster, this);
    this.inputLog = world.logsInputs ? new InputLog(canonical) : undefined;
    this.routine = new Routine(client, body, args, this.inputLog);
  }

  notice(notice: Notice): void {
    this.world.notice(notice);
  }

  spawn(task: string, body: Body, args: unknown): void {
    this.world.spawn(this.node, this.actor, task, body, args);
  }

  readClock(): number {
    return this.logged(this.world.decisions.readClock(this.node));
  }

  choose(name: string, options: readonly Option[]): Option {
    return this.logged(this.world.decisions.choose(name, this.actor, options));
  }

  overdue(timer: string, milliseconds: number): boolean {
    const { world } = this;
    const until = this.timerStart + milliseconds * MICROSECONDS_PER_MILLISECOND;
    const answer = world.decisions.leaseEnds(this.node, timer, this.actor, until);
    if (answer) this.timerStart = world.now;
    this.inputLog?.add('overdue', answer);
    return answer;
  }

  /** The calls whose replies it still waits for. */
  awaited(): Call[] {
    return (this.fanOut?.calls ?? (this.call ? [this.call] : [])).filter((call) => call.caller === this);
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

export type CallState = 'request' | 'parked' | 'reply' | 'lost' | 'done';

/** A request and, later, its reply. */
export class Call {
  state: CallState = 'request';
  reply: unknown = undefined;
  /** The label under which a parked call waits. */
  label = '';
  isCopy = false;
  /** Whether it set out together with other requests. */
  hasSiblings = false;
  /** For a message that a server scheduled for itself, the delay that it asked for. */
  scheduledMilliseconds = -1;
  /** A driver's own notes on this call. */
  note: unknown = undefined;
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
    readonly position: number,
  ) {
    this.isLocal = from === to || to.isLocal;
  }

  allows(action: MessageAction): boolean {
    switch (action) {
      case 'deliver':
        return this.state === 'request' && this.to.up;
      case 'reply':
        return this.state === 'reply';
      case 'drop':
        return (this.state === 'request' || this.state === 'reply') && !this.isLocal;
      case 'duplicate':
        return this.state === 'request' && !this.isLocal;
      case 'timeout':
        return this.caller !== undefined && !this.isLocal;
    }
  }

  step(action: MessageAction): MessageStep {
    const { type, key } = this.request;
    const target = key === undefined ? { to: this.to.name } : { key };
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
