import { DAY, EPOCH } from '../kernel/clocks';
import type { Host, Later, Server } from '../kernel/server';
import { type Cluster, CODE, type CodeReply, type CodeRequest, LATE_READER, LOADER } from './messages';
import { ENDLESS_LOOPS } from './polling';
import type { EnvCall, Extreme, Input, Invocation } from './runtime';
import type { PendingCall, State, Timekeeper } from './state';
import { requireSound, type States } from './states';
import { callServers } from './storage';

/**
 * The server that runs an adapter or a program. Each of its steps is one turn of an instance. The server is part of its
 * clients' process, so what an instance waits for is started for the client whose input led to it, and dies with that client.
 */

/** In a search, and outside the run itself, a timer that no operation waits for fires only so often. */
const MOST_SPARE_FIRINGS = 2;
const LEAPS = { 'a minute': 60_000, 'a year': 365 * DAY };
const ONE_EXTREME =
  'random numbers came from one sequence, but for one draw in a run that was tried at its lowest and highest';
const SET_UP_AS_DRAWN = 'a random number that shapes the calls of the set-up was left as drawn';
const FEW_LEAPS = 'time passed only as timers fired, and by one leap of a minute or a year in each transaction';
const SPARE_TIMERS = `a timer that no operation waited for fired at most ${MOST_SPARE_FIRINGS} times`;

/** Each phase has a world of its own, which starts from the servers of the phase before. */
type Phase = 'set-up' | 'read-back' | 'run' | 'audit';

interface InstanceRecord {
  readonly name: string;
  /** A number from `States`. */
  state: number;
  /** The times for which timers are set in the world. */
  alarms: number[];
  /** The length of each sleep that has ended with no operation waiting for it, where those are counted. */
  spares: number[];
  /** Calls that wait for the next operation: those of an earlier world, or of a loop that a search would never leave. */
  withheld: EnvCall[];
  /** An operation that waits to start in the same turn as the next. */
  held: Invocation | null;
  /** For a search: the latest time that the instance has heard of, and whether its transaction has yet to leap. */
  heard: number;
  mayLeap: boolean;
}

interface CodeState {
  readonly records: InstanceRecord[];
  phase: Phase;
  /** What the code's clocks show when this phase's world is at its start. */
  origin: number;
  /** For a search: the latest time at which an instance wrote to storage. */
  written: number;
  hadExtremeDraw: boolean;
}

type Code = Host<unknown, Cluster, never, CodeState>;

export interface CodeSettings {
  readonly seed: string;
  readonly triesExtremes: boolean;
  readonly boundsTimers: boolean;
}

export function codeServer(states: States, settings: CodeSettings): Server<Code, CodeRequest> {
  return {
    name: CODE,
    role: 'adapter',
    local: true,
    durable: { records: [], phase: 'set-up', origin: 0, written: 0, hadExtremeDraw: false },
    handle: (code, request) => new CodeStep(states, settings, code, request).take(),
    describeWaits: ({ durable }, waiting) =>
      durable.records.flatMap(({ state }) => states.describeWaits(states.get(state), waiting)).join(', and ') ||
      undefined,
  };
}

function phaseOf({ transaction }: Invocation): Phase {
  if (transaction[0] === 'T') return 'run';
  return transaction.startsWith(LATE_READER) ? 'read-back' : transaction.startsWith(LOADER) ? 'set-up' : 'audit';
}

class CodeStep {
  private readonly record: InstanceRecord;
  private readonly isBounded: boolean;
  private time: number | undefined = undefined;

  constructor(
    private readonly states: States,
    private readonly settings: CodeSettings,
    private readonly code: Code,
    private readonly request: CodeRequest,
  ) {
    this.record = code.durable.records.find(({ name }) => name === request.instance) ?? this.addRecord();
    if (request.kind === 'invoke' && phaseOf(request.invocation) !== code.durable.phase)
      this.enter(phaseOf(request.invocation));
    this.isBounded = settings.boundsTimers && code.durable.phase === 'run';
  }

  take(): CodeReply | Later {
    const { code, record, request } = this;
    if (request.kind === 'invoke') for (const call of record.withheld.splice(0)) this.start(call);
    const inputs = this.inputs();
    const done = inputs.length > 0 ? this.takeTurn(inputs) : [];
    this.setAlarm();
    const own = request.kind === 'invoke' ? request.invocation.transaction : undefined;
    for (const each of done) if (each.transaction !== own) code.answer(each.transaction, each);
    return own === undefined
      ? inputs.length > 0
      : (done.find(({ transaction }) => transaction === own) ?? code.later(own));
  }

  private get state(): State {
    return this.states.get(this.record.state);
  }

  private addRecord(): InstanceRecord {
    const { records } = this.code.durable;
    const name = this.request.instance;
    const state = this.states.first(`${name} ${this.settings.seed}`).id;
    const record = { name, state, alarms: [], spares: [], withheld: [], held: null, heard: 0, mayLeap: false };
    records.push(record);
    records.sort((a, b) => (a.name < b.name ? -1 : 1));
    return record;
  }

  /** The audit comes a year later, when every lock with a time to live has run out. */
  private enter(phase: Phase): void {
    const { code, record, states } = this;
    const { durable } = code;
    if (phase === 'run' && this.settings.triesExtremes && this.state.depth > 0) {
      const draws = this.state.lastTurns(this.state.depth).reduce((sum, { output }) => sum + output.draws, 0);
      const extreme = this.chooseExtreme('random number of the set-up', draws);
      const redrawn = extreme ? states.redrawn(this.state, extreme) : this.state;
      if (redrawn) record.state = redrawn.id;
      else code.note('bounds', SET_UP_AS_DRAWN);
    }
    const latest = Math.max(durable.origin, ...durable.records.map(({ state }) => states.get(state).clock));
    durable.origin = latest + (phase === 'audit' ? LEAPS['a year'] : 1);
    durable.phase = phase;
    record.alarms = [];
    record.spares = [];
    // A call that was under way as the last world ended is made again, unless its answer depends on whether it took effect.
    for (const { call } of this.state.pending) {
      if (call.method === 'sleep' || record.withheld.some(({ id }) => id === call.id)) continue;
      if (call.method !== 'compareAndSet') record.withheld.push(call);
      else this.resumeLater('resume', call, 'timeout');
    }
  }

  private inputs(): Input[] {
    const { code, record, request } = this;
    if (request.kind === 'resume') {
      const { call, reply } = request;
      if (call.method !== 'pause' && call.method !== 'disk') record.heard = code.durable.written;
      const ending = reply === 'timeout' ? { timedOut: true } : { result: reply.result };
      return [{ method: 'resume', call: call.id, ...ending }];
    }
    if (request.kind === 'timer') {
      record.alarms.splice(record.alarms.indexOf(request.due), 1);
      // The sleep for which the timer was set may have been cancelled since.
      const next = this.nextSleep();
      if (next === undefined || next.due > request.due) return [];
      if (this.isSpare()) record.spares = [...record.spares, next.call.milliseconds!].sort();
      return [{ method: 'resume', call: next.call.id }];
    }
    const inputs = record.held ? [record.held] : [];
    record.held = null;
    if (request.kind === 'start') return inputs;
    const { invocation, instance } = request;
    record.mayLeap ||= this.isBounded && invocation.method === 'begin';
    if (
      inputs.length > 0 ||
      !this.mayOverlap(invocation) ||
      !code.mayChoose('to start an operation', ['in one turn with the next'])
    )
      return [...inputs, invocation];
    record.held = invocation;
    code.runtime.caller.schedule({ type: 'start', kind: 'start', instance } as CodeRequest, 0);
    return [];
  }

  /** A search can afford to look first whether the operation awaits anything but the bench. */
  private mayOverlap(invocation: Invocation): boolean {
    const { code, states } = this;
    if (!code.cluster.isShared || code.durable.phase !== 'run' || !states.runtime.overlapsOperations) return false;
    const alone = { inputs: [invocation], mayFold: true, isHastened: true };
    return !this.isBounded || !states.next(this.state, alone, () => this.searchTime).output.isAtomic;
  }

  private takeTurn(inputs: Input[]): State['output']['done'] {
    const { code, record, request, states } = this;
    const before = this.state;
    // Once the fair order has taken over and waits, a loop really goes round, so that no failure rests on a guess.
    const mayFold = this.isBounded && code.runtime.deadline(0).waits === 0;
    const stimulus = { inputs, mayFold, isHastened: this.settings.boundsTimers, isPassive: isPassive(request) };
    const timekeeper: Timekeeper = (isRead) => this.now(isRead);
    let turn = states.next(before, stimulus, timekeeper);
    const extreme = this.settings.triesExtremes ? this.chooseExtreme('random number', turn.output.draws) : undefined;
    if (extreme) turn = states.next(before, { ...stimulus, extreme }, timekeeper);
    requireSound(turn);
    if (turn.sameAs) code.note('bounds', ENDLESS_LOOPS);
    record.state = (turn.sameAs ?? turn).id;
    for (const call of turn.output.calls) {
      if (call.method === 'sleep') continue;
      if (turn.sameAs && turn.invocations.length === 0) record.withheld.push(call);
      else this.start(call);
    }
    return turn.output.done.map((done) =>
      done.error !== undefined && turn.hasTimedOutFor(done.transaction) ? { ...done, followsTimeout: true } : done,
    );
  }

  private start(call: EnvCall): void {
    const { code, request } = this;
    if (call.method === 'pause' || call.method === 'disk') {
      this.resumeLater(`${call.method} ${call.subject}`, call, {});
      return;
    }
    if (this.isBounded && call.method !== 'get' && call.method !== 'scan')
      code.durable.written = Math.max(code.durable.written, this.state.clock);
    code.runtime.caller.spawn('call', callServers, { instance: request.instance, call });
  }

  private resumeLater(type: string, call: EnvCall, reply: object | 'timeout'): void {
    const request: CodeRequest = { type, kind: 'resume', instance: this.request.instance, call, reply };
    this.code.runtime.caller.schedule(request, 0);
  }

  /** The world's time. A search has none, so there a clock moves with what its instance does and hears. */
  private now(isRead: boolean): number {
    const { code, record, request } = this;
    const { origin } = code.durable;
    if (!this.isBounded) {
      const awaited = request.kind === 'timer' ? request.due - origin : 0;
      this.time ??= origin + code.runtime.caller.readClock(EPOCH + Math.max(0, awaited)) - EPOCH;
    } else if (this.time === undefined) {
      const leap = isRead && record.mayLeap ? code.mayChoose('to let time pass', ['a minute', 'a year']) : undefined;
      record.mayLeap &&= leap === undefined;
      if (isRead) code.note('bounds', FEW_LEAPS);
      this.time = this.searchTime + (leap ? LEAPS[leap] : 0);
    }
    return this.time;
  }

  private get searchTime(): number {
    return Math.max(this.code.durable.origin, this.record.heard, this.state.clock);
  }

  /** Whether the next timer would count as one that no operation waits for. */
  private isSpare(): boolean {
    const { pending, invocations } = this.state;
    if (!this.isBounded && this.code.durable.phase === 'run') return false;
    const isAwaited = ({ call }: PendingCall): boolean =>
      invocations.some(({ transaction }) => transaction === (call.transaction ?? transaction));
    const sleeps = pending.filter(({ call }) => call.method === 'sleep');
    return !sleeps.some(isAwaited) && (invocations.length === 0 || (this.isBounded && sleeps.length < pending.length));
  }

  private nextSleep(): PendingCall | undefined {
    const next = this.state.nextSleep();
    const firings = this.record.spares.filter((length) => length === next?.call.milliseconds).length;
    if (firings < MOST_SPARE_FIRINGS || !this.isSpare()) return next;
    if (this.isBounded) this.code.note('bounds', SPARE_TIMERS);
    return undefined;
  }

  /** Only the earliest sleep is a timer of the world, so that an instance's sleeps end in their order. */
  private setAlarm(): void {
    const { record } = this;
    const { call, due } = this.nextSleep() ?? {};
    if (call === undefined || due === undefined || record.alarms.some((other) => other <= due)) return;
    record.alarms.push(due);
    const request: CodeRequest = { type: 'timer', kind: 'timer', instance: record.name, call, due };
    const now = this.isBounded ? this.state.clock : this.now(false);
    this.code.runtime.caller.schedule(request, Math.max(0, due - now));
  }

  /** Lets the strategy put one of some random numbers at an end of its range, once in a run. */
  private chooseExtreme(subject: string, draws: number): Extreme | undefined {
    const { code } = this;
    if (draws > 0) code.note('bounds', ONE_EXTREME);
    if (draws === 0 || code.durable.hadExtremeDraw) return undefined;
    const extremes = Array.from({ length: 2 * draws }, (_, at) => ({ draw: at >> 1, isHigh: at % 2 === 1 }));
    const names = extremes.map(
      ({ draw, isHigh }) => `${draws > 1 ? `number ${draw + 1} ` : ''}${isHigh ? 'highest' : 'lowest'}`,
    );
    const extreme = extremes[names.indexOf(code.mayChoose(subject, names)!)];
    code.durable.hadExtremeDraw = extreme !== undefined;
    return extreme;
  }
}

function isPassive(request: CodeRequest): boolean {
  if (request.kind !== 'resume') return request.kind === 'timer';
  const { call, reply } = request;
  return ['pause', 'get', 'scan'].includes(call.method) || (reply !== 'timeout' && reply.result === 'false');
}
