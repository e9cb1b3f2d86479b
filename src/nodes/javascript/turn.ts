import { InputError } from '../../support/input-error';
import type { Disk } from '../disk/disk';
import type { OutputLines } from '../lines';
import type { Readings } from '../readings';
import { type EnvCall, located, newOutput } from '../runtime';
import { placeOf, stackAbove } from './places';

export interface Asking {
  readonly call: EnvCall;
  readonly answer: Promise<unknown>;
}

/** By function and arguments: what each call of Node gave or threw, in their order. */
export type LoadingCalls = Map<string, (() => unknown)[]>;

/** What the replaced modules need of the process that is running. */
export interface RunningProcess {
  readonly isAlive: boolean;
  /** An adapter's top level may read any file. */
  readonly isLoadingAdapter: boolean;
  readonly disk: Disk;
  readonly home: string;
  /** Only a machine of a cluster has these two. */
  readonly ports: { readonly name: string } | undefined;
  readonly globals: object | undefined;
  /** Set if standard input and output carry messages. */
  readonly lines: OutputLines | undefined;
  /** Where the call to the disk that is under way was made. */
  at: string | undefined;
  placeOf(entry: CallableFunction | undefined): string | undefined;
  waitForDisk(syscall: string, path: string, at: string | undefined, then: () => void): void;
  survives(event: 'uncaughtException' | 'unhandledRejection', thrown: unknown, promise?: unknown): boolean;
  builtIn(request: string): unknown;
}

/** What the replaced globals need of the instance that is running. */
export interface Running {
  readonly readings: Readings;
  readonly process: RunningProcess;
  /** Whether the instance is a machine, whose printing is shown among its steps. */
  readonly isMachine: boolean;
  /** Set while the instance's modules are being evaluated. */
  readonly loadingCalls: LoadingCalls | undefined;
  /** Unless the call has a place already, it gets the one from which `entry` was called. */
  ask(call: Omit<EnvCall, 'id'>, entry: CallableFunction): Asking;
  cancel(call: EnvCall): void;
  cancelAll(): void;
  /** Cancels a timer, by the number that stands for it. */
  readonly timers: Map<number, () => void>;
}

/** All that happens between an input and the moment when the code can do no more. */
export class Turn {
  readonly output = newOutput();
  /** Kept here, so that the code cannot hide it by catching it. */
  escape: InputError | undefined = undefined;

  /** What Node's own modules have started for themselves: an immediate is waited for, and a timer never fires. */
  hasImmediates = false;
  readonly realTimers: NodeJS.Timeout[] = [];
  /** Each of these is run once no tick or promise job is left, within this turn. */
  readonly afterJobs: (() => void)[] = [];

  constructor(
    readonly instance: Running,
    readonly isRepeat: boolean,
    readonly keepsOutput: boolean,
  ) {}

  print(descriptor: 1 | 2, data: () => string | Uint8Array): void {
    const { isAlive, lines } = this.instance.process;
    if (isAlive && lines && descriptor === 1) {
      if (!lines.write(data(), this.output)) throw new Error('write EPIPE');
      return;
    }
    if (!this.keepsOutput || this.isRepeat || !isAlive) return;
    const text = Buffer.from(data()).toString();
    if (this.instance.isMachine) this.output.effects.push({ kind: 'print', text });
    else this.output.printed = (this.output.printed ?? '') + text;
  }

  fail(what: string, thrown: unknown): void {
    this.output.failure ??= `${located(`${what} ${showThrown(thrown)}`, placeOf(thrown))}.`;
  }

  uncaught(event: 'uncaughtException' | 'unhandledRejection', thrown: unknown, promise?: unknown): void {
    const { process } = this.instance;
    if (process.survives(event, thrown, promise)) return;
    const isRejection = event === 'unhandledRejection';
    const cause = isRejection ? 'unhandled rejection' : 'uncaught exception';
    if (process.ports) this.fail(`${process.ports.name} died of an ${cause}:`, thrown);
    else this.fail(isRejection ? 'Nobody handled the rejection' : 'A callback threw', thrown);
  }

  escaped(what: string, remedy = 'put env.pause() or env.storage in its place'): InputError {
    // A real process would not have got past its exit.
    if (!this.instance.process.isAlive) return new InputError('the process has ended');
    const machine = this.instance.process.ports?.name;
    const attempt = located(`${machine ?? 'the code under test'} ${what}`, placeOf(stackAbove(undefined)));
    this.escape ??= new InputError(
      `${attempt}, which percolab ${machine ? 'does not simulate' : `cannot control; ${remedy}`}`,
    );
    return this.escape;
  }
}

/** The turn under way, outside which the replaced globals are the real ones, or else the code that is first loading. */
export const current: { turn: Turn | undefined; loading: LoadingCalls | undefined; tried?: RunningProcess } = {
  turn: undefined,
  loading: undefined,
};

export function running(): RunningProcess {
  return current.turn?.instance.process ?? current.tried!;
}

/** For the bench's own work in the middle of a turn. */
export function outsideTurn<Result>(work: () => Result): Result {
  const { turn, loading } = current;
  current.turn = current.loading = undefined;
  try {
    return work();
  } finally {
    Object.assign(current, { turn, loading });
  }
}

export function showThrown(thrown: unknown): string {
  try {
    const isPlain = typeof thrown === 'object' && thrown !== null && thrown.toString === Object.prototype.toString;
    // Without its cause, every failure of `fetch` reads "fetch failed".
    const { cause } = Object(thrown);
    const text = isPlain ? JSON.stringify(thrown) : `${String(thrown)}${cause?.message ? ` (${cause.message})` : ''}`;
    return text.split('\n')[0].slice(0, 300);
  } catch {
    return 'an object that cannot be shown';
  }
}

// biome-ignore lint/suspicious/noExplicitAny: it stands for Node's functions, of every signature
export type AnyFunction = (this: any, ...args: any[]) => any;

/** Has `owner[name]` do something else during a turn. `within` is also given `this`, and the function that the code called. */
export function replace(
  owner: object,
  name: string,
  within: (this: never, turn: Turn, args: Parameters<AnyFunction>, real: () => unknown, entry: AnyFunction) => unknown,
): void {
  const real = Reflect.get(owner, name) as AnyFunction | undefined;
  if (typeof real !== 'function') return;
  const replacement: AnyFunction = function (...args) {
    const { turn } = current;
    const callReal = (): unknown => real.apply(this, args);
    return turn ? within.call(this as never, turn, args, callReal, replacement) : callReal();
  };
  // Such as `util.promisify.custom`, and `process.hrtime.bigint`.
  const { prototype: _prototype, ...properties } = Object.getOwnPropertyDescriptors(real);
  Object.defineProperties(replacement, properties);
  Reflect.set(owner, name, replacement);
}
