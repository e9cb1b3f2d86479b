import { AsyncResource, createHook } from 'node:async_hooks';
import { EventEmitter, on, setMaxListeners } from 'node:events';
import timers from 'node:timers';
import timerPromises from 'node:timers/promises';
import { abortError, requireCallback } from '../errors';
import type { EnvCall } from '../runtime';
import { type AnyFunction, current, replace, type Turn } from './turn';

/** Timers that the bench fires. */

const LONGEST_DELAY = 2 ** 31 - 1;

/** The sleeps that do not keep a process from ending. */
export const unreferenced = new WeakSet<EnvCall>();

/** As Node reads a delay. */
function delayOf(given: unknown): number {
  const milliseconds = Math.trunc(Number(given));
  return milliseconds >= 1 && milliseconds <= LONGEST_DELAY ? milliseconds : 1;
}

/** Stands for Node's class of that name. */
class Timeout {
  /** The callback keeps the `AsyncLocalStorage` values of whoever made the timer, and not of who refreshes it. */
  private readonly context = new AsyncResource('Timeout');
  protected call: EnvCall | undefined;
  private at: string | undefined;
  private isCleared = false;
  private isReferenced = true;
  private number: number | undefined;

  constructor(
    private readonly callback: AnyFunction,
    private readonly args: unknown[],
    private readonly milliseconds: number,
    private readonly repeats: boolean,
    entry: AnyFunction,
  ) {
    requireCallback('callback', callback);
    this.start(entry);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  close(): this {
    this.isCleared = true;
    this.stop();
    return this;
  }

  refresh(): this {
    this.stop();
    if (!this.isCleared) this.start(this.refresh);
    return this;
  }

  ref(): this {
    this.isReferenced = true;
    if (this.call) unreferenced.delete(this.call);
    return this;
  }

  unref(): this {
    this.isReferenced = false;
    if (this.call) unreferenced.add(this.call);
    return this;
  }

  hasRef(): boolean {
    return this.isReferenced;
  }

  [Symbol.toPrimitive](): number {
    const known = current.turn?.instance.timers;
    this.number ??= (known?.size ?? 0) + 1;
    known?.set(this.number, () => this.close());
    return this.number;
  }

  private start(entry: AnyFunction): void {
    const asked = current.turn?.instance.ask({ method: 'sleep', milliseconds: this.milliseconds, at: this.at }, entry);
    this.call = asked?.call;
    this.at = asked?.call.at;
    if (!this.isReferenced) this.unref();
    // From a tick, so that the callback's own ticks come before its promise jobs, as they do in Node.
    void asked?.answer.then(() =>
      process.nextTick(() => {
        this.call = undefined;
        this.context.runInAsyncScope(this.callback, this, ...this.args);
        if (this.repeats && !this.isCleared && this.call === undefined) this.start(entry);
      }),
    );
  }

  private stop(): void {
    if (this.call !== undefined) current.turn?.instance.cancel(this.call);
    this.call = undefined;
  }
}

class Immediate extends Timeout {
  override hasRef(): boolean {
    return this.call !== undefined && super.hasRef();
  }
}

function clear(turn: Turn, [timer]: unknown[]): void {
  if (timer instanceof Timeout) timer.close();
  else if (typeof timer !== 'object') turn.instance.timers.get(Number(timer))?.();
}

function delayed(milliseconds: number, value: unknown, signal: AbortSignal | undefined, entry: AnyFunction) {
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      timer.close();
      reject(abortError(signal!));
    };
    const fire = (): void => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    };
    const timer = new Timeout(fire, [], milliseconds, false, entry);
    if (signal?.aborted) abort();
    else signal?.addEventListener('abort', abort, { once: true });
  });
}

/** A timer that code sets as it first loads is real, and would later fire in the middle of some turn. */
export async function withoutLeavingTimers<Result>(work: () => Promise<Result>): Promise<Result> {
  const left: NodeJS.Timeout[] = [];
  const hook = createHook({
    init: (_id, type, _trigger, timer) => void (type === 'Timeout' && left.push(timer as NodeJS.Timeout)),
  }).enable();
  try {
    return await work();
  } finally {
    hook.disable();
    for (const timer of left) clearTimeout(timer);
  }
}

/** Node's own keeps a signal that has listeners until it aborts, and with it the whole instance, long after its run. */
function anyOf(signals: readonly AbortSignal[]): AbortSignal {
  const controller = new AbortController();
  for (const signal of signals) {
    const abort = (): void => controller.abort(signal.reason);
    if (signal.aborted) abort();
    setMaxListeners(0, signal);
    signal.addEventListener('abort', abort);
  }
  return controller.signal;
}

export function replaceTimers(): void {
  replace(AbortSignal, 'any', (_turn, [signals]) => anyOf(signals));
  replace(timerPromises, 'setTimeout', (_turn, [delay, value, options], _real, entry) =>
    delayed(delayOf(delay), value, options?.signal, entry),
  );
  replace(timerPromises, 'setImmediate', (_turn, [value, options], _real, entry) =>
    delayed(0, value, options?.signal, entry),
  );
  replace(timerPromises, 'setInterval', async function* (_turn, [delay, value, options], _real, entry) {
    // The interval goes on while the loop's body waits, and its ticks queue up.
    const ticks = new EventEmitter();
    const queued = on(ticks, 'tick', { signal: options?.signal });
    const timer = new Timeout(() => ticks.emit('tick'), [], delayOf(delay), true, entry);
    try {
      for await (const _ of queued) yield value;
    } finally {
      timer.close();
    }
  });
  replace(timerPromises.scheduler, 'wait', (_turn, [delay, options], _real, entry) =>
    delayed(delayOf(delay), undefined, options?.signal, entry),
  );
  replace(timerPromises.scheduler, 'yield', (_turn, _args, _real, entry) => delayed(0, undefined, undefined, entry));
  replace(AbortSignal, 'timeout', (_turn, [delay], real, entry) => {
    // Node refuses any other delay.
    if (delay !== delay >>> 0) return real();
    const controller = new AbortController();
    const reason = new DOMException('The operation was aborted due to timeout', 'TimeoutError');
    new Timeout(() => controller.abort(reason), [], delayOf(delay), false, entry).unref();
    return controller.signal;
  });
  for (const owner of [globalThis, timers]) {
    for (const name of ['setTimeout', 'setInterval']) {
      replace(owner, name, (_turn, [callback, delay, ...args], _real, entry) => {
        return new Timeout(callback, args, delayOf(delay), name === 'setInterval', entry);
      });
    }
    replace(owner, 'setImmediate', (_turn, [callback, ...args], _real, entry) => {
      return new Immediate(callback, args, 0, false, entry);
    });
    for (const name of ['clearTimeout', 'clearInterval', 'clearImmediate']) replace(owner, name, clear);
  }
}
