import { EventEmitter } from 'node:events';
import { PassThrough, Readable } from 'node:stream';
import { systemError } from '../errors';
import type { Program } from '../runtime';

/** The `process` of one start of a machine's program. */

const LISTENING = ['on', 'addListener', 'prependListener', 'once', 'prependOnceListener', 'off', 'removeListener'];
const MEMORY = 2 ** 26;
const STDIN = Symbol('stdin');

const SHARED = {
  ...Object.fromEntries(
    [...LISTENING, 'removeAllListeners', 'emit'].map((name) => [name, Reflect.get(EventEmitter.prototype, name)]),
  ),
  title: 'node',
  pid: 0,
  ppid: 1,
  debugPort: 9229,
  exitCode: undefined,
  umask: () => 0o022,
  emitWarning() {},
  setSourceMapsEnabled() {},
  cpuUsage: () => ({ user: 0, system: 0 }),
  memoryUsage: Object.assign(
    () => ({ rss: MEMORY, heapTotal: MEMORY, heapUsed: MEMORY / 2, external: 0, arrayBuffers: 0 }),
    { rss: () => MEMORY },
  ),
  /** Without a pipe, as if from `/dev/null`. */
  get stdin(): Readable {
    const own = this as { [STDIN]?: Readable };
    own[STDIN] ??= new PassThrough().end();
    return own[STDIN];
  },
};

/** Some of the real one's fields are accessors that work on it alone, so these hide them. */
const BASE = Object.create(process, Object.getOwnPropertyDescriptors(SHARED));

/** Runs the listeners for `exit`, once, and gives the status that they leave. */
export function announceExit(object: NodeJS.Process, status = object.exitCode): number {
  const listeners = object.listeners('exit');
  object.removeAllListeners('exit');
  object.exitCode = status;
  for (const listener of listeners) listener.call(object, Number(status ?? 0));
  return Number(object.exitCode ?? 0);
}

export function newProcessObject(
  { file, args, env, hasPipes }: Program,
  home: string,
  pid: number,
  exit: (status: number) => never,
): NodeJS.Process {
  const object: NodeJS.Process = Object.create(BASE);
  Reflect.apply(EventEmitter, object, []);
  const nothing = (): unknown => object.stdin;
  return Object.assign(object, {
    [STDIN]: hasPipes ? Object.assign(new Readable({ read() {} }), { fd: 0, ref: nothing, unref: nothing }) : undefined,
    argv: [process.execPath, file, ...args],
    execArgv: [],
    env: { ...env },
    pid,
    cwd: () => home,
    kill(target: number, signal: string | number = 'SIGTERM'): true {
      if (target !== pid) throw systemError('ESRCH', 'kill');
      if (signal === 0) return true;
      if (signal === 'SIGKILL' || object.listenerCount(String(signal)) === 0) exit(1);
      setImmediate(() => object.emit(signal as NodeJS.Signals, signal as NodeJS.Signals));
      return true;
    },
    exit: (status?: number) => exit(announceExit(object, status)),
    abort: () => exit(134),
    reallyExit: exit,
  });
}
