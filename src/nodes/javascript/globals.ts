import crypto from 'node:crypto';
import os from 'node:os';
import { format } from 'node:util';
import { exitRefusal } from '../../run/watchdog/exit-guard';
import { TIME_ORIGIN } from '../readings';
import { refuseUnlisted } from './built-ins';
import { refuseBackgroundWork, refuseWaits } from './escapes';
import { replaceHostNames } from './hosts';
import { replaceHttp } from './http';
import { shareLocalStorage } from './promises';
import { replaceSockets } from './sockets';
import { replaceTimers } from './timers';
import { type AnyFunction, current, outsideTurn, replace, running, type Turn } from './turn';

/**
 * Gives the bench the clock, the timers and randomness during a turn. Only the realm's thread has these replacements,
 * and between turns they pass through.
 */

function replaceGetter<Value>(owner: object, name: string, change: (real: Value) => Value): void {
  const real = Object.getOwnPropertyDescriptor(owner, name)!.get!;
  Object.defineProperty(owner, name, {
    get() {
      return change(real.call(this));
    },
  });
}

function replaceClocks(): void {
  const elapsed = ({ instance }: Turn): number => instance.readings.now() - TIME_ORIGIN;
  replace(Date, 'now', ({ instance }) => instance.readings.now());
  globalThis.Date = new Proxy(Date, {
    construct: (real, args, target) =>
      Reflect.construct(real, current.turn && args.length === 0 ? [real.now()] : args, target),
    apply: (real) => new real(real.now()).toString(),
  });
  Date.prototype.constructor = Date;
  const ofPerformance = Object.getPrototypeOf(performance);
  replace(ofPerformance, 'now', elapsed);
  replaceGetter(ofPerformance, 'timeOrigin', (real) => (current.turn ? TIME_ORIGIN : real));
  replaceGetter(Event.prototype, 'timeStamp', (real) => (current.turn ? elapsed(current.turn) : real));
  replace(process, 'uptime', (turn) => elapsed(turn) / 1e3);
  replace(process.hrtime, 'bigint', (turn) => BigInt(elapsed(turn)) * 1_000_000n);
  replace(process, 'hrtime', (turn, [[seconds, nanoseconds] = [0, 0]]) => {
    const milliseconds = elapsed(turn) - seconds * 1e3 - nanoseconds / 1e6;
    return [Math.floor(milliseconds / 1e3), (milliseconds % 1e3) * 1e6];
  });
}

/** `Intl` and `Temporal` read the machine's clock without asking `Date`. */
function replaceCalendars(): void {
  const formats = Intl.DateTimeFormat.prototype;
  const withDate = (real: AnyFunction): AnyFunction =>
    function (date = current.turn?.instance.readings.now()) {
      return real.call(this, date);
    };
  replaceGetter(formats, 'format', withDate);
  formats.formatToParts = withDate(formats.formatToParts);
  const { Temporal } = globalThis as { Temporal?: Record<'Now' | 'Instant', Record<string, AnyFunction>> };
  if (Temporal === undefined) return;
  const { Now, Instant } = Temporal;
  const zoned = (zone = Intl.DateTimeFormat().resolvedOptions().timeZone) => Now.instant().toZonedDateTimeISO(zone);
  replace(Now, 'instant', ({ instance }) => Instant.fromEpochMilliseconds(instance.readings.now()));
  replace(Now, 'zonedDateTimeISO', (_turn, [zone]) => zoned(zone));
  for (const part of ['DateTime', 'Date', 'Time']) {
    replace(Now, `plain${part}ISO`, (_turn, [zone]) => zoned(zone)[`toPlain${part}`]());
  }
}

function fill<Bytes extends Uint8Array>({ instance }: Turn, bytes: Bytes): Bytes {
  for (let at = 0; at < bytes.length; at++) bytes[at] = instance.readings.random(at > 0) * 256;
  return bytes;
}

/** The offset and the size count elements. */
function fillView(turn: Turn, given: ArrayBufferView | ArrayBuffer, offset = 0, size = Infinity): object {
  const view = ArrayBuffer.isView(given) ? given : new DataView(given);
  const width = Reflect.get(view, 'BYTES_PER_ELEMENT') ?? 1;
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  fill(turn, bytes.subarray(offset * width, (offset + size) * width));
  return given;
}

function randomUuid(turn: Turn): string {
  const bytes = fill(turn, Buffer.alloc(16));
  bytes[6] = 0x40 | (bytes[6] & 0x0f);
  bytes[8] = 0x80 | (bytes[8] & 0x3f);
  return bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function replaceRandomness(): void {
  replace(Math, 'random', ({ instance }) => instance.readings.random());
  for (const owner of [crypto, crypto.webcrypto]) replace(owner, 'randomUUID', randomUuid);
  replace(crypto.webcrypto, 'getRandomValues', (turn, [view]) => fillView(turn, view));
  replace(crypto, 'randomFillSync', (turn, [view, offset, size]) => fillView(turn, view, offset, size));
  replace(crypto, 'randomBytes', (turn, [size, callback]) => {
    const bytes = fill(turn, Buffer.alloc(size));
    return callback ? void setImmediate(callback, null, bytes) : bytes;
  });
  replace(crypto, 'randomInt', ({ instance }, args) => {
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    const [min, max] = args.length === 1 ? [0, args[0]] : args;
    const drawn = min + Math.floor(instance.readings.random() * (max - min));
    return callback ? void setImmediate(callback, undefined, drawn) : drawn;
  });
}

/** Code runs thousands of times over, so what it prints is kept only for a failure. */
function replaceOutput(): void {
  for (const name of ['log', 'info', 'debug', 'warn', 'error', 'trace', 'dir']) {
    const descriptor = ['warn', 'error', 'trace'].includes(name) ? 2 : 1;
    Reflect.set(console, name, (...args: unknown[]) => current.turn?.print(descriptor, () => `${format(...args)}\n`));
  }
  for (const stream of [Object.assign(process.stdout, { fd: 1 }), Object.assign(process.stderr, { fd: 2 })]) {
    stream.write = (text: unknown, ...rest: unknown[]) => {
      current.turn?.print(stream.fd, () => (text instanceof Uint8Array ? text : String(text)));
      if (typeof rest.at(-1) === 'function') process.nextTick(rest.at(-1) as AnyFunction);
      return true;
    };
  }
}

/** What tells one machine of a cluster from another, and from the real one. */
function replaceIdentity(): void {
  replace(os, 'homedir', ({ instance }) => instance.process.home);
  replace(os, 'tmpdir', () => '/tmp');
  replace(process, 'cwd', ({ instance }) => instance.process.home);
}

/** Garbage is collected at no fixed time, so the code must not be able to tell when. */
function hideGarbageCollection(): void {
  class SilentRegistry {
    register(): void {}
    unregister(): boolean {
      return false;
    }
  }
  class StrongRef {
    readonly #target: object;
    constructor(target: object) {
      this.#target = target;
    }
    deref(): object {
      return this.#target;
    }
  }
  Object.assign(globalThis, { FinalizationRegistry: SilentRegistry, WeakRef: StrongRef });
}

/** What would have ended a real process fails the run, even if the code catches it. */
function catchEndings(): void {
  for (const event of ['unhandledRejection', 'uncaughtException'] as const)
    process.on(event, (thrown: unknown, promise: unknown) => current.turn?.uncaught(event, thrown, promise));
  for (const name of ['exit', 'abort']) {
    Reflect.set(process, name, (status?: unknown) => {
      const error = exitRefusal(name, status);
      current.turn?.fail('The code under test threw', error);
      throw error;
    });
  }
}

/** After an exception Node sets an immediate of its own, which must not be a step. Node 24 may report one twice. */
function reportExceptionsOnce(): void {
  const reported = new Set<unknown>();
  replace(process, '_fatalException', (turn, [thrown], real) => {
    if (!reported.has(thrown)) turn.uncaught('uncaughtException', thrown);
    reported.add(thrown);
    process.nextTick(() => reported.clear());
    turn.hasImmediates = true;
    return outsideTurn(real);
  });
}

/** A simulated process never exits and gets no signal. The real one would keep a listener, and call it outside any run. */
function dropProcessListeners(): void {
  for (const owner of [process, process.stdout, process.stderr]) {
    for (const name of ['on', 'addListener', 'prependListener']) replace(owner, name, () => owner);
  }
}

/** Also while an adapter is tried out, which is outside any turn: the real `node:fs` would write to the real disk. */
function replaceBuiltInLookup(): void {
  const real = process.getBuiltinModule;
  if (real === undefined) return;
  process.getBuiltinModule = (name: string) =>
    (current.turn || current.loading ? running().builtIn(name) : undefined) ?? real(name);
}

export function replaceGlobals(hasNetwork: boolean): void {
  shareLocalStorage();
  refuseUnlisted(hasNetwork);
  replaceClocks();
  replaceCalendars();
  replaceTimers();
  replaceRandomness();
  replaceOutput();
  replaceBuiltInLookup();
  if (hasNetwork) {
    replaceIdentity();
    hideGarbageCollection();
    reportExceptionsOnce();
    replaceHostNames();
    replaceSockets();
    replaceHttp();
  }
  catchEndings();
  dropProcessListeners();
  refuseWaits();
  refuseBackgroundWork(hasNetwork);
}
