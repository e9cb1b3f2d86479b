import { EventEmitter } from 'node:events';
import realFs from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { bytesOf, spanOf } from '../disk/arguments';
import { atOnce, CALLS, type FileCall } from '../disk/calls';
import { requireCallback } from '../errors';
import { type AnyFunction, current, running } from './turn';

/** `node:fs` in its four forms, on the disk of whichever process is running. */

type Name = keyof typeof CALLS;
type Ending = (error: unknown, result?: unknown) => void;

/** These give a count, and the buffer that they were given. */
const COUNTS: Partial<Record<Name, readonly [count: string, given: string]>> = {
  read: ['bytesRead', 'buffer'],
  readv: ['bytesRead', 'buffers'],
  write: ['bytesWritten', 'buffer'],
  writev: ['bytesWritten', 'buffers'],
};
const READ_LENGTH = 16_384;

function begin(name: Name, args: unknown[]): FileCall {
  if ((args[0] === 0 || args[0] === '/dev/stdin') && running().lines)
    throw current.turn!.escaped('read its standard input through node:fs, and not as process.stdin');
  return (CALLS[name] as AnyFunction)(running().disk, ...args);
}

/** Loggers write to the descriptors of standard output and error. Gives the length, if this is such a call. */
function printed(name: Name, [fd, data, ...rest]: unknown[]): number | undefined {
  if ((fd !== 1 && fd !== 2) || !/^(write|append|f(data)?sync)/.test(name)) return undefined;
  const parts = name === 'write' && typeof data !== 'string' ? [spanOf(data, ...rest)[0]] : [data ?? []].flat();
  const bytes = Buffer.concat(parts.map((part) => bytesOf(part)));
  current.turn?.print(fd, () => bytes);
  return bytes.length;
}

function synchronously(name: Name, args: unknown[], entry: AnyFunction): unknown {
  const length = printed(name, args);
  if (length !== undefined) return length;
  const process = running();
  process.at = process.placeOf(entry);
  try {
    return atOnce(begin(name, args));
  } catch (thrown) {
    const mayBeAbsent = (name === 'stat' || name === 'lstat') && Object(args[1]).throwIfNoEntry === false;
    if (mayBeAbsent && Object(thrown).code === 'ENOENT') return undefined;
    throw thrown;
  }
}

/** A mistake in the arguments is thrown at once. */
function inSteps(name: Name, args: unknown[], entry: AnyFunction, end: Ending): void {
  const length = printed(name, args);
  if (length !== undefined) {
    process.nextTick(end, null, length);
    return;
  }
  const owner = running();
  const at = owner.placeOf(entry);
  const call = begin(name, args);
  const wait = ([syscall, path]: readonly string[]): void => owner.waitForDisk(syscall, path, at, goOn);
  function goOn(): void {
    let next: ReturnType<FileCall['next']>;
    try {
      owner.at = at;
      next = call.next();
    } catch (thrown) {
      end(thrown);
      return;
    }
    if (next.done) end(null, next.value);
    else wait(next.value);
  }
  try {
    const first = call.next();
    if (first.done) process.nextTick(end, null, first.value);
    else wait(first.value);
  } catch (thrown) {
    if (thrown instanceof TypeError || thrown instanceof RangeError) throw thrown;
    process.nextTick(end, thrown);
  }
}

/** `read` may be given its buffer among its options, or none. */
function withBuffer(name: Name, args: unknown[]): unknown[] {
  if (name !== 'read' || ArrayBuffer.isView(args[1])) return args;
  return [args[0], Object(args[1]).buffer ?? Buffer.alloc(READ_LENGTH), args[1]];
}

async function gather(chunks: object): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  // What cannot be iterated is refused as a chunk.
  const isIterable = Symbol.iterator in chunks || Symbol.asyncIterator in chunks;
  for await (const chunk of isIterable ? (chunks as AsyncIterable<unknown>) : [chunks]) parts.push(bytesOf(chunk));
  return Buffer.concat(parts);
}

function promised(name: Name, given: unknown[], entry: AnyFunction, fields = COUNTS[name]): Promise<unknown> {
  const args = withBuffer(name, given);
  const data = args[1];
  if (/^(write|append)File$/.test(name) && typeof data === 'object' && data !== null && !ArrayBuffer.isView(data))
    return gather(data).then((bytes) => promised(name, args.with(1, bytes), entry));
  return new Promise((resolve, reject) => {
    inSteps(name, args, entry, (error, result) => {
      if (error) reject(error);
      else resolve(fields ? { [fields[0]]: result, [fields[1]]: data } : result);
    });
  });
}

function callbackForm(name: Name): AnyFunction {
  // Node's promisified `writev` gives its buffers under the name that `write` uses.
  const fields = COUNTS[name === 'writev' ? 'write' : name];
  function entry(...given: unknown[]): void {
    while (given.length > 1 && given.at(-1) === undefined) given.pop();
    const callback = (typeof given.at(-1) === 'function' ? given.pop() : name === 'close' && (() => {})) as AnyFunction;
    requireCallback('cb', callback);
    const args = withBuffer(name, given);
    // From a tick, so that what the callback throws is an uncaught exception.
    inSteps(name, args, entry, (error, result) => {
      const results = COUNTS[name] ? [result ?? 0, args[1]] : result === undefined ? [] : [result];
      process.nextTick(callback, error, ...results);
    });
  }
  const custom = (...args: unknown[]): unknown => promised(name, args, custom, fields);
  return Object.assign(entry, COUNTS[name] && { [promisify.custom]: custom });
}

/** Node's own streams, which take the functions that they call as an option. */
function streamClass(Real: AnyFunction): AnyFunction {
  function FileStream(this: object, path: unknown, given?: string | { fd?: unknown; fs?: object }): object {
    if (!(this instanceof FileStream)) return Reflect.construct(FileStream, [path, given]);
    const options = { ...(typeof given === 'string' ? { encoding: given } : given), fs: Object(given).fs ?? TEMPLATE };
    const { fd: handle } = options as { fd?: unknown };
    if (handle instanceof FileHandle) {
      const close = (_fd: number, callback: AnyFunction): unknown => handle.close().then(() => callback(), callback);
      Object.assign(options, { fd: handle.fd, fs: { ...TEMPLATE, close } });
    }
    return Real.call(this, path, options) ?? this;
  }
  FileStream.prototype = Object.create(Real.prototype);
  return FileStream;
}

const [ReadStream, WriteStream] = [realFs.ReadStream, realFs.WriteStream].map((Real) => streamClass(Real as never));

class FileHandle extends EventEmitter {
  constructor(public fd: number) {
    super();
  }

  async close(): Promise<void> {
    const { fd } = this;
    this.fd = -1;
    if (fd < 0) return;
    this.emit('close');
    await promised('close', [fd], this.close);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  createReadStream(options?: object): Readable {
    return ReadStream(undefined, { ...options, fd: this });
  }

  createWriteStream(options?: object): object {
    return WriteStream(undefined, { ...options, fd: this });
  }

  readLines(options?: object): object {
    return createInterface({ input: this.createReadStream(options), crlfDelay: Number.POSITIVE_INFINITY });
  }

  readableWebStream(): object {
    return Readable.toWeb(this.createReadStream({ autoClose: false }));
  }
}

const PROMISES: Record<string, unknown> = {};
const TEMPLATE: Record<string, AnyFunction> = {};

for (const name of Object.keys(CALLS) as Name[]) {
  const sync = (...args: unknown[]): unknown => synchronously(name, args, sync);
  const plain = (...args: unknown[]): unknown => promised(name, args, plain);
  function method(this: FileHandle, ...args: unknown[]): unknown {
    if (this.fd < 0) return Promise.reject(Object.assign(new Error('file closed'), { code: 'EBADF', syscall: name }));
    return promised(name, [this.fd, ...args], method);
  }
  TEMPLATE[name] = callbackForm(name);
  TEMPLATE[`${name}Sync`] = sync;
  // What takes a descriptor is a method of a handle in `fs/promises`, where `fstat` is `stat`, and so on.
  const takesDescriptor = name.startsWith('f') || name in COUNTS;
  if (!takesDescriptor && name !== 'close') PROMISES[name] = plain;
  if (takesDescriptor || /^(read|write|append)File$/.test(name))
    Reflect.set(FileHandle.prototype, name.replace(/^f/, ''), method);
}

function existsSync(path: unknown): boolean {
  try {
    return synchronously('access', [path], existsSync) === undefined;
  } catch (thrown) {
    if (!running().isAlive) throw thrown;
    return false;
  }
}

function exists(path: unknown, callback: AnyFunction): void {
  const answer = (isThere: boolean) => () => process.nextTick(callback, isThere);
  promised('access', [path], exists).then(answer(true), answer(false));
}

const open = (...args: unknown[]): unknown => promised('open', args, open).then((fd) => new FileHandle(fd as number));
Reflect.set(exists, promisify.custom, (path: unknown) => new Promise((resolve) => exists(path, resolve)));
for (const name of ['realpath', 'realpathSync']) Reflect.set(TEMPLATE[name], 'native', TEMPLATE[name]);
Object.assign(TEMPLATE, {
  exists,
  existsSync,
  ReadStream,
  WriteStream,
  FileReadStream: ReadStream,
  FileWriteStream: WriteStream,
  createReadStream: (path: unknown, options: unknown) => ReadStream(path, options),
  createWriteStream: (path: unknown, options: unknown) => WriteStream(path, options),
});

/** What is not simulated, such as `watch`, is Node's own, which refuses to be called. */
const WHOLE = { ...realFs, ...TEMPLATE, promises: { ...realFs.promises, ...PROMISES, open } };

/** @public Each process has a copy, since libraries such as graceful-fs change it. */
export function newFsModule(): { promises: object } {
  return { ...WHOLE, promises: { ...WHOLE.promises } };
}
