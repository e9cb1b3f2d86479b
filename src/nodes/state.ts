import { type EnvCall, type Input, type Invocation, isInvocation, newOutput, type Output, type Turn } from './runtime';

/** In a search, time passes only as timers fire. After so many turns of waiting, each is twice as late as the last. */
const PUNCTUAL_TURNS = 128;
/** A turn is then about an hour late. */
const MAX_DOUBLINGS = 22;

/** A turn, with what the bench knows of it and the code does not. */
export interface Stimulus extends Turn {
  /** Whether the turn brings no news of a write by this instance. */
  readonly isPassive?: boolean;
  /** For a search: whether the clock of code that keeps waiting runs ever faster, and whether an endless loop is cut. */
  readonly isHastened?: boolean;
  readonly mayFold?: boolean;
}

/** Gives the time that the instance's clock may not be behind. `isRead` says that the code looks, and does not only sleep. */
export type Timekeeper = (isRead: boolean) => number;

export interface PendingCall {
  readonly call: EnvCall;
  /** When a sleep ends. */
  readonly due: number;
}

/** An instance's state is opaque, but is fixed by the inputs that it has had. So a state is its last turn and its parent. */
export class State {
  id = -1;
  readonly children: State[] = [];
  /** An earlier state that this one counts as, because all that lies between is one round of an endless loop. */
  sameAs: State | undefined = undefined;
  /** The depth up to which a loop under way is known to go on, and then end. */
  loopEndsAt: number;

  readonly depth: number;
  output = newOutput();
  clock: number;
  /** What this turn asked its timekeeper, and was told. */
  asked: { readonly isRead: boolean; readonly time: number } | undefined = undefined;
  pending: readonly PendingCall[];
  invocations: readonly Invocation[];
  /** The call that this turn's input ended. */
  readonly resumed: PendingCall | undefined;
  /** How many turns in a row, this one included, were passive and ended no operation. */
  passiveTurns = 0;

  /** The state before a turn's output is known or, without a parent, before the first turn. */
  constructor(
    readonly seed: string,
    readonly parent?: State,
    readonly stimulus?: Stimulus,
  ) {
    const [input] = stimulus?.inputs ?? [];
    this.depth = parent ? parent.depth + 1 : 0;
    this.loopEndsAt = parent?.loopEndsAt ?? 0;
    this.clock = stimulus?.clock ?? parent?.clock ?? 0;
    this.pending = parent?.pending ?? [];
    this.invocations = parent?.invocations ?? [];
    this.resumed = input?.method === 'resume' ? this.pending.find(({ call }) => call.id === input.call) : undefined;
    if (this.resumed) this.pending = this.pending.filter((each) => each !== this.resumed);
    else if (input && isInvocation(input))
      this.invocations = [...this.invocations, ...(stimulus!.inputs as Invocation[])];
  }

  get woke(): boolean {
    return this.resumed?.call.method === 'sleep';
  }

  /** The turn, as another copy of the instance has to take it. */
  get turn(): Turn {
    return { inputs: this.stimulus!.inputs, extreme: this.stimulus!.extreme, clock: this.clock, isRepeat: true };
  }

  /** Reads the instance's clock. A turn takes no time, so the timekeeper is asked only once. */
  read(timekeeper: Timekeeper, isRead: boolean): number {
    if (this.asked) return this.clock;
    this.asked = { isRead, time: timekeeper(isRead) };
    this.clock = Math.max(this.clock, this.asked.time, this.woke ? this.resumed!.due : 0);
    if (!this.stimulus!.isHastened) return this.clock;
    const doublings = Math.min(this.parent!.passiveTurns - PUNCTUAL_TURNS, MAX_DOUBLINGS);
    this.clock += Number(isRead) + (doublings > 0 ? 1 << doublings : 0);
    return this.clock;
  }

  conclude(output: Output, timekeeper: Timekeeper): void {
    const { calls, cancelled, done } = output;
    this.output = output;
    if (this.woke || calls.some(({ method }) => method === 'sleep')) this.read(timekeeper, false);
    if (calls.length + cancelled.length > 0) {
      const pending = this.pending.filter(({ call }) => !cancelled.includes(call.id));
      for (const call of calls) pending.push({ call, due: this.clock + (call.milliseconds ?? 0) });
      this.pending = pending;
    }
    if (output.effects.at(-1)?.kind === 'exit' || this.stimulus!.inputs[0].method === 'halt') this.invocations = [];
    for (const { transaction } of done)
      this.invocations = this.invocations.filter((each) => each.transaction !== transaction);
    if (this.stimulus!.isPassive && done.length === 0) this.passiveTurns = this.parent!.passiveTurns + 1;
  }

  /** Whether a call has timed out since the latest operation of a transaction was invoked. */
  hasTimedOutFor(transaction: string): boolean {
    for (let state: State | undefined = this; state?.stimulus; state = state.parent) {
      for (const input of state.stimulus.inputs) {
        if (input.method === 'resume' ? input.timedOut : isInvocation(input) && input.transaction === transaction)
          return input.method === 'resume';
      }
    }
    return false;
  }

  /** The sleep that ends first. Sleeps keep their order, as timers do. */
  nextSleep(): PendingCall | undefined {
    let next: PendingCall | undefined;
    for (const each of this.pending) if (each.call.method === 'sleep' && (!next || each.due < next.due)) next = each;
    return next;
  }

  /** The last `count` turns, oldest first. */
  lastTurns(count: number): State[] {
    const turns = new Array<State>(count);
    for (let state: State = this, index = count - 1; index >= 0; state = state.parent!) turns[index--] = state;
    return turns;
  }
}

export function sameInputs(a: Stimulus, b: Stimulus): boolean {
  return a.inputs.length === b.inputs.length && a.inputs.every((input, at) => sameInput(input, b.inputs[at]));
}

function sameInput(a: Input, b: Input): boolean {
  if (a.method === 'resume') {
    return b.method === 'resume' && a.call === b.call && a.result === b.result && a.timedOut === b.timedOut;
  }
  if (!isInvocation(a) || !isInvocation(b)) return a.method === b.method && JSON.stringify(a) === JSON.stringify(b);
  return a.method === b.method && a.transaction === b.transaction && a.args.every((arg, at) => arg === b.args[at]);
}

/** Whether two calls ask for the same, but for how long a sleep is. */
export function sameCall(a: EnvCall, b: EnvCall): boolean {
  return (
    a.id === b.id &&
    a.method === b.method &&
    a.subject === b.subject &&
    a.to === b.to &&
    a.expected === b.expected &&
    a.value === b.value
  );
}
