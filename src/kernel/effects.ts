/** The few ways in which a process can wait. Everything else that it does is a method of its `Client`. */

/** Client code: a generator that the bench runs one step at a time. Call one from another with `yield*`. */
export type Process<Result> = Iterable<Effect, Result, unknown>;

/** Any message to a server. Steps name it by its sender, its `type` and its `key`. */
export interface Request {
  readonly type: string;
  readonly key?: string;
}

/** A server's messages: for each request type, the request's fields and the reply. */
export type Protocol<Self> = { [Type in keyof Self]: { request: object; reply: unknown } };

export type RequestOf<P extends Protocol<P>, Type extends keyof P = keyof P> = {
  [Each in Type]: { readonly type: Each } & Readonly<P[Each]['request']>;
}[Type];

export type ReplyOf<P extends Protocol<P>, Type extends keyof P = keyof P> = P[Type]['reply'];

declare const protocol: unique symbol;

/** A server's name, typed by the messages that it understands. */
export type Address<P> = string & { readonly [protocol]?: P };

/** What a call gives when no reply came. The request may have been handled, and may be yet. */
export type Timeout = 'timeout';

/** `fork` runs processes side by side, and `any` is all that they wait for: calls and sleeps. */
export type EffectKind = 'call' | 'all' | 'fork' | 'any' | 'sleep' | 'until' | 'begin' | 'retry' | 'nest' | 'ready';

/** Its own iterator and its own iterator result, so that a wait allocates one object and no generator. */
export class Effect {
  done: boolean;
  value: unknown;
  private yielded = false;

  constructor(
    readonly kind: EffectKind,
    readonly subject: unknown,
    readonly argument: unknown,
  ) {
    this.done = kind === 'ready';
    this.value = this.done ? subject : this;
  }

  [Symbol.iterator](): this {
    return this;
  }

  next(input: unknown): this {
    if (this.yielded) {
      this.done = true;
      this.value = input;
    }
    this.yielded = true;
    return this;
  }
}

function effect<Result>(kind: EffectKind, subject: unknown, argument?: unknown): Process<Result> {
  return new Effect(kind, subject, argument) as unknown as Process<Result>;
}

declare const unsent: unique symbol;

/** A call that is sent once something waits on it: `yield*`, or `all`. */
export type UnsentCall<Reply> = Process<Reply | Timeout> & { readonly [unsent]: Reply };

/** Sends a copy of a request, once, and waits for the reply. */
export function call<P extends Protocol<P>, Type extends keyof P & string>(
  to: Address<P>,
  request: { readonly type: Type } & Readonly<P[Type]['request']>,
): UnsentCall<P[Type]['reply']> {
  return effect('call', to, request) as UnsentCall<P[Type]['reply']>;
}

/** Sends all the calls at once and waits for them all. Replies come back in request order. */
export function all<Reply>(calls: readonly UnsentCall<Reply>[]): Process<(Reply | Timeout)[]>;
/** Runs the processes side by side, each up to its next wait, and gives their results in order once all have ended. */
export function all<Results extends unknown[]>(
  processes: readonly [...{ [At in keyof Results]: Process<Results[At]> }],
): Process<Results>;
export function all(processes: readonly Process<unknown>[]): Process<unknown[]> {
  return processes.length === 0 ? ready([]) : effect(processes.every(isCall) ? 'all' : 'fork', processes);
}

function isCall(process: Process<unknown>): boolean {
  return process instanceof Effect && process.kind === 'call';
}

export interface Quorum {
  readonly count: number;
  counts(reply: unknown): boolean;
}

/**
 * Like `all` of calls, but goes on as soon as `count` replies pass `counts`, or too few calls are left for that. A call that has
 * no reply by then gives `'timeout'`, and its request may still arrive.
 */
export function quorum<Reply>(
  count: number,
  calls: readonly UnsentCall<Reply>[],
  counts: (reply: Reply) => boolean = () => true,
): Process<(Reply | Timeout)[]> {
  if (!(count >= 1)) throw new Error(`a quorum needs at least one reply, not ${count}`);
  if (!calls.every(isCall)) throw new Error('`quorum` takes calls only');
  return calls.length === 0 ? ready([]) : effect('all', calls, { count, counts } satisfies Quorum);
}

/** Waits until the node's own clock shows at least this. */
export function sleepUntil(reading: number): Process<void> {
  if (!Number.isFinite(reading)) throw new Error(`sleepUntil takes a reading of the clock, not ${reading}`);
  return effect('until', Math.ceil(reading));
}

export function sleep(milliseconds: number): Process<void> {
  return effect('sleep', milliseconds);
}

/** A process that has its result already. */
export function ready<Result>(result: Result): Process<Result> {
  return effect('ready', result);
}

/** Waits to be let start. The process, and what it spawns, then acts under this name. */
export function beginAs(actor: string): Process<void> {
  return effect('begin', actor);
}

/** The same as `yield* process`, but cheaper when it is long: its waits do not pass through every caller above it. */
export function nest<Result>(process: Process<Result>): Process<Result> {
  return effect('nest', process);
}

export class Again<State> {
  constructor(
    readonly state: State,
    readonly backOffMilliseconds: number,
  ) {}
}

/**
 * Runs `body` until it returns something other than `again(...)` or `backOff(...)`.
 *
 * The bench then forgets how each attempt went, and keeps only `state`, the client's memory and the result. That is
 * what lets a search see a waiting client return to the same state. So these must be plain data, and `body` must
 * change nothing else that outlives it.
 *
 * `body` is also given the process's client, so that it can be a top-level function. Prefer that on a busy path: the
 * first call of a newly made generator function costs as much as several steps.
 */
export function retry<State, Result, Self = unknown>(
  state: State,
  body: (state: State, client: Self) => Process<Result | Again<State>>,
): Process<Exclude<Result, Again<State>>> {
  return effect('retry', body, state);
}

/** Starts the next attempt of a `retry` at once. */
export function again<State>(state: State): Again<State> {
  return new Again(state, 0);
}

/** Starts the next attempt of a `retry` after a pause, which doubles with each one. */
export function backOff<State>(state: State, milliseconds: number): Again<State> {
  return new Again(state, milliseconds);
}
