import { EPOCH, MICROSECONDS_PER_MILLISECOND } from '../../kernel/clocks';
import type { Request } from '../../kernel/effects';
import type { Call, Node } from '../../kernel/node';
import type { Remark } from '../../kernel/notices';
import type { Host, MachineHooks, Server } from '../../kernel/server';
import type { World } from '../../kernel/world';
import { DISK_ERRORS } from '../../model/faults';
import { ModelFailure } from '../../model/model-failure';
import { InputError } from '../../support/input-error';
import { LOADER } from '../messages';
import { type Effect, type EnvCall, type Exit, type Input, isSending, located, type Output } from '../runtime';
import type { State } from '../state';
import type { States } from '../states';
import { chooseFates } from './fates';
import { isOwn, type OwnEvent, type OwnRequest } from './own-requests';

/** What the machines of one run have in common. */
export interface Site {
  readonly states: States;
  readonly seed: string;
  readonly keys: ReadonlySet<string>;
  /**
   * Set for a search, and for its cases: segments stay whole, and a clock moves only with what its machine hears.
   * Such clocks could all be right, since each event is later than its causes and than every transaction that had ended.
   */
  isBounded: boolean;
  /** What the machines' clocks show when the world is at its start. */
  origin: number;
  /** What the machines have printed, as far as their steps do not show it. */
  readonly printed: string[];
}

/**
 * A server or a client that runs code under test, with a disk and timers. Its state is one of `States`. This turns what
 * the world delivers into inputs, and the outputs into timers and crashes of the world. A subclass adds the network.
 */
export abstract class Machine<Incoming extends Request> implements Server<Host, Incoming | OwnRequest>, MachineHooks {
  readonly machine: MachineHooks = this;
  readonly faults: readonly string[] | undefined;
  protected state: State;
  protected host!: Host;
  /** For the story of an uncaught exception. */
  protected lastFault: string | undefined = undefined;
  /** The turn whose effects have not all happened, since the process is in a synchronous call, and the first that has not. */
  private unfinished: { readonly output: Output; next: number } | undefined = undefined;
  /** The sleeps that were set as something was sent. */
  private readonly timeouts = new WeakSet<EnvCall>();
  private files = '';
  /** On whose behalf the latest turn was taken. */
  protected actor = '';

  constructor(
    protected readonly site: Site,
    readonly name: string,
    readonly role: 'node' | 'client',
  ) {
    this.state = site.states.first(`${name} ${site.seed}`);
    this.faults = role === 'node' ? DISK_ERRORS : undefined;
  }

  /** Starts the process. */
  abstract recover(host: Host): void;
  abstract isStarting(): boolean;
  /** Takes what has come from another node, and gives the reply. */
  protected abstract accept(request: Incoming): unknown;
  /** `fansOut` says that the turn sends more than this. */
  protected abstract send(effect: Effect, fansOut: boolean): void;
  protected abstract print(line: string): void;
  /** The process has ended by itself. */
  protected abstract exit(exit: Exit): void;
  /** All of a turn's effects have happened. */
  protected conclude?(output: Output): void;

  handle(host: Host, request: Incoming | OwnRequest): unknown {
    this.host = host;
    if (isOwn(request) && request.kind === 'go on') return this.goOn(true);
    this.finishTurn();
    if (!isOwn(request)) return this.accept(request);
    if (request.kind === 'start') return this.recover(host);
    const { call, due } = request as { call: EnvCall; due?: number };
    return this.resume(call, due);
  }

  disturb(host: Host, code: string): void {
    this.host = host;
    this.finishTurn();
    this.lastFault = `its disk failed with ${code}`;
    this.state = this.next({ method: 'fail', code }, this.state.clock);
  }

  crash(host: Host): void {
    this.host = host;
    const later = this.unfinished?.output.effects.slice(this.unfinished.next);
    this.unfinished = undefined;
    this.lastFault = 'it crashed and restarted';
    this.losePower(later?.find((effect) => 'change' in effect)?.change);
  }

  hasUnsyncedData(): boolean {
    return this.unfinished !== undefined || this.state.output.hasUnsyncedData === true;
  }

  describe(): string {
    return this.files;
  }

  protected get node(): Node {
    return this.host.runtime as Node;
  }

  protected get world(): World {
    return this.node.world as World;
  }

  /** Whether the machine ignores the world's time, as in a search. The audit's long waits are never ignored. */
  protected get isTimeless(): boolean {
    return this.site.isBounded && this.world.waits === 0;
  }

  /** A process ends its synchronous calls before it takes another input. */
  private finishTurn(): void {
    if (this.unfinished === undefined) return;
    this.withdraw(({ kind }) => kind === 'go on');
    this.remark('disk', 'first ends a synchronous call');
    this.goOn(false);
    this.remark('disk', 'only then turns to this');
  }

  /** The rest of a turn may have cancelled the wait. */
  private resume(awaited: EnvCall, due: number | undefined): void {
    const isPending = this.state.pending.some((each) => sameWait(each.call, awaited) && (due ?? each.due) === each.due);
    if (!isPending) return;
    if (due !== undefined) this.withdraw(({ kind }) => kind === 'timer');
    this.take({ method: 'resume', call: awaited.id }, due);
  }

  private next(input: Input, clock: number): State {
    return this.site.states.next(this.state, { inputs: [input], clock }, () => clock);
  }

  /** The machine's clock shows at least `earliest`. */
  protected take(input: Input, earliest = 0): void {
    const { origin } = this.site;
    const reading = this.isTimeless
      ? EPOCH
      : this.world.decisions.readClock(this.node, EPOCH + Math.max(0, earliest - origin));
    this.actor = input.method === 'start' ? this.name : this.actorOf(this.world.delivered?.actor);
    this.state = this.next(input, Math.max(this.state.clock, earliest, origin + reading - EPOCH));
    const { output } = this.state;
    // A server's timer that sends and sets itself again is a heartbeat, unless it has timed a request out.
    const isHeartbeat = this.role === 'node' && this.state.woke && !this.timeouts.has(this.state.resumed!.call);
    if (!isHeartbeat && output.effects.some(isSending)) for (const call of output.calls) this.timeouts.add(call);
    if (output.failure !== undefined) this.fail(output);
    this.unfinished = { output, next: 0 };
    this.goOn(true);
  }

  private fail({ effects, failure }: Output): never {
    for (const effect of effects) if (!isSending(effect) && effect.kind !== 'exit') this.carryOut(effect, false);
    throw this.failure(failure!);
  }

  protected failure(sentence: string, isSlow = false): ModelFailure {
    const cause = this.lastFault === undefined ? '' : ` That was after ${this.lastFault}.`;
    return new ModelFailure('model-error', sentence + cause, isSlow);
  }

  /** Carries out a turn's effects. With `mayStop`, stops where a crash could land between two synchronous calls. */
  private goOn(mayStop: boolean): void {
    const { output, next } = this.unfinished!;
    const { effects, calls, cancelled } = output;
    const stop = mayStop && this.role === 'node' ? this.windowFrom(next) : undefined;
    const fansOut = effects.length > 1 && effects.filter(isSending).length > 1;
    for (let at = next; at < (stop ?? effects.length); at++) this.carryOut(effects[at], fansOut);
    if (stop !== undefined) {
      const { delivered } = this.world;
      this.unfinished!.next = stop;
      const actor = delivered?.to === this.node ? delivered.actor : this.name;
      this.schedule(actor, { type: 'go on', kind: 'go on' }, 0);
      return;
    }
    this.unfinished = undefined;
    this.files = output.files ?? this.files;
    if (cancelled.length > 0)
      this.withdraw((request) => request.kind === 'resume' && cancelled.includes(request.call.id));
    for (const call of calls) if (call.method !== 'sleep') this.await(call);
    this.setAlarm();
    this.conclude?.(output);
  }

  /**
   * The next place at which a crash differs from one at the end of the turn: before a sync, or between a change and an
   * answer. A crash between two changes is one that loses the second.
   */
  private windowFrom(next: number): number | undefined {
    const { output, resumed } = this.state;
    const { effects, done } = output;
    let last: Effect['kind'] | undefined;
    for (let at = next; at < effects.length; at++) {
      const { kind } = effects[at];
      if (kind === 'sync' ? last !== undefined : isSending(effects[at]) && last === 'change') return at;
      // The change with which an asynchronous call ends has not held the process up.
      if (kind !== 'print' && (at > 0 || resumed?.call.method !== 'disk')) last = kind;
    }
    return last === 'change' && done.length > 0 ? effects.length : undefined;
  }

  private carryOut(effect: Effect, fansOut: boolean): void {
    // The step that ends an asynchronous sync has named that sync already.
    const isTold =
      effect.kind === 'sync' && this.state.resumed?.call.subject === 'sync' && effect.text?.startsWith('syncs');
    if (isSending(effect)) this.send(effect, fansOut);
    else if (effect.kind === 'exit') this.exit(effect);
    else if (effect.kind === 'print') {
      for (const line of effect.text.split('\n')) if (line.trim() !== '') this.print(line);
    } else if (!isTold) this.remark(effect.kind === 'loss' ? 'loss' : 'disk', effect.text, effect.change);
  }

  protected remark(kind: Remark['kind'], text: string | undefined, change?: number): void {
    if (text !== undefined && this.world.trace) this.node.notice({ type: 'remark', kind, text, change } as Remark);
  }

  /** After an exit. `isCrash` says that the machine goes down too. Without a `delay` there is no new start. */
  protected startAgain(isCrash: boolean, delay: number | undefined): void {
    if (isCrash) this.losePower(undefined);
    this.withdraw(() => true);
    if (delay !== undefined) this.schedule(this.name, { type: 'start', kind: 'start' }, delay);
  }

  private losePower(before: number | undefined): void {
    this.state = this.next({ method: 'halt', before }, this.state.clock);
    const fates = chooseFates(this.host, this.state.output.atRisk ?? []);
    this.state = this.next({ method: 'recover', fates }, this.state.clock);
    const { effects, files } = this.state.output;
    this.files = files ?? this.files;
    for (const effect of effects) this.carryOut(effect, false);
  }

  protected actorOf(transaction: string | undefined): string {
    return transaction === undefined || transaction.startsWith(LOADER) ? this.node.alias : transaction;
  }

  private await(call: EnvCall): void {
    const refusal =
      'an adapter that survives a restart keeps its data in files, and cannot use env.storage or env.timestamp';
    if (call.method !== 'disk' && call.method !== 'pause') throw new InputError(located(refusal, call.at));
    const type = `${call.method} ${call.subject}`;
    this.schedule(this.actorOf(call.transaction), { type, kind: 'resume', call }, 0);
  }

  /** Only the earliest sleep is a timer of the world, so that a machine's timers fire in their order. */
  private setAlarm(): void {
    const { call, due } = this.state.nextSleep() ?? {};
    const isCurrent = (request: OwnRequest): boolean =>
      request.kind === 'timer' && request.due === due && sameWait(request.call, call!);
    const alarm = this.node.scheduled.find((each) => requestOf(each).kind === 'timer');
    if (alarm && isCurrent(requestOf(alarm))) return;
    if (alarm) this.world.withdraw(alarm);
    if (call === undefined || due === undefined) return;
    const now = this.isTimeless
      ? this.site.origin + Math.floor(this.world.clocks.now / MICROSECONDS_PER_MILLISECOND)
      : this.state.clock;
    const request = { type: 'timer', kind: 'timer', call, due, isTimeout: this.timeouts.has(call) } as const;
    this.schedule(this.actorOf(call.transaction), request, call.milliseconds === 0 ? 0 : Math.max(1, due - now));
  }

  private schedule(actor: string, event: OwnEvent, milliseconds: number): void {
    const request: OwnRequest = { ...event, machine: this.name };
    this.world.schedule(actor, this.node, this.node, request, milliseconds);
  }

  private withdraw(isUnwanted: (request: OwnRequest) => boolean): void {
    for (const call of this.node.scheduled.filter((each) => isUnwanted(requestOf(each)))) this.world.withdraw(call);
  }
}

function requestOf({ request }: Call): OwnRequest {
  return request as OwnRequest;
}

function sameWait(a: EnvCall, b: EnvCall): boolean {
  return a.id === b.id && a.method === b.method && a.milliseconds === b.milliseconds;
}
