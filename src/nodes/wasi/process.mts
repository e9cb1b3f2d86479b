import { WASI, WASIProcExit, wasi } from '@bjorn3/browser_wasi_shim';
import type { Random } from '../../support/random.js';
import type { Disk } from '../disk/disk.js';
import { fileError } from '../errors.js';
import { TIME_ORIGIN } from '../readings.js';
import { type Binary, WASI_MODULE } from './binary.js';
import { errnoFrom, Folder } from './files.mjs';
import { InputPipe, OutputPipe, type Pipe } from './pipes.mjs';

/** What a process needs of the machine that it runs on. */
export interface Surroundings {
  readonly home: string;
  readonly disk: Disk;
  readonly random: Random;
  microseconds: number;
  /** Ends the turn, and comes back with the next input, or once the clock shows `until`. */
  block(until: number | undefined): void;
  /** `data` is part of the process's memory. */
  write(descriptor: 1 | 2, data: Buffer): void;
}

/** Sizes and offsets from WASI preview 1's definitions. */
const BUFFER = { size: 8, length: 4 };
const SUBSCRIPTION = { size: 48, type: 8, target: 16, timeout: 24, flags: 40 };
const EVENT = { size: 32, error: 8, type: 10, bytes: 16 };
const WORD = 2 ** 32;
/** In microseconds. Go takes a monotonic clock at 0 for a broken one. */
const [REAL_TIME_ORIGIN, MONOTONIC_ORIGIN] = [TIME_ORIGIN * 1000, 1_000_000];
/** A wait of over a century is one without end. */
const LONGEST_WAIT = 2 ** 52;

/** One start of a program. The library has the plumbing, and what it would take from the real machine is replaced here. */
export class Process {
  readonly stdin: InputPipe;
  private readonly library: WASI;
  private memory: WebAssembly.Memory | undefined = undefined;
  private known = { bytes: Buffer.alloc(0), view: new DataView(new ArrayBuffer(0)) };

  constructor(
    private readonly binary: Binary,
    private readonly machine: Surroundings,
  ) {
    this.stdin = new InputPipe(binary.pollsInput, () => machine.block(undefined));
    const pipes = ([1, 2] as const).map((descriptor) => new OutputPipe((data) => machine.write(descriptor, data)));
    // Every language takes the first of these for its working folder.
    const folders = [new Folder(machine.disk, machine.home, '/'), new Folder(machine.disk, '/tmp', '/tmp')];
    this.library = new WASI(['node.wasm'], [], [this.stdin, ...pipes, ...folders], { debug: false });
  }

  get memoryBytes(): number {
    return this.memory?.buffer.byteLength ?? 0;
  }

  run(): void {
    const instance = new WebAssembly.Instance(this.binary.module, { [WASI_MODULE]: this.imports() });
    this.library.inst = instance;
    this.memory = instance.exports.memory;
    instance.exports._start();
  }

  /** A memory that grows gets a new buffer, and leaves the old one empty. To ask for it each time would be slow. */
  private get current(): { readonly bytes: Buffer; readonly view: DataView } {
    if (this.known.bytes.length === 0) {
      const { buffer } = this.memory!;
      this.known = { bytes: Buffer.from(buffer), view: new DataView(buffer) };
    }
    return this.known;
  }

  /** Reads or writes a pipe. The library would block between two buffers of one read, and copies twice. */
  private transfer(pipe: Pipe, [buffers, count, result]: number[]): number {
    const { bytes, view } = this.current;
    let total = 0;
    for (let at = buffers; at < buffers + count * BUFFER.size; at += BUFFER.size) {
      const start = view.getUint32(at, true);
      const moved = pipe.transfer(bytes, start, start + view.getUint32(at + BUFFER.length, true), total === 0);
      if (moved === undefined) return wasi.ERRNO_AGAIN;
      total += moved;
    }
    view.setUint32(result, total, true);
    return 0;
  }

  private imports(): object {
    const { machine } = this;
    const { fds, wasiImport } = this.library;
    const text = (at: number, length: number): string => this.current.bytes.toString('utf8', at, at + length);
    const path = (fd: number, at: number, length: number): string => {
      const folder = fds[fd];
      if (folder instanceof Folder) return folder.pathTo(text(at, length));
      throw fileError(folder ? 'ENOTDIR' : 'EBADF', 'open');
    };
    const { disk } = machine;
    const { fd_read: readFile, fd_write: writeFile } = wasiImport;
    const unsupported = (): number => wasi.ERRNO_NOTSUP;
    const own: Record<string, (...args: number[]) => unknown> = {
      clock_res_get: (_id, result) => writeTime(this.current.view, result, 1),
      clock_time_get: (id, _precision, result) =>
        writeTime(this.current.view, result, originOf(id) + ++machine.microseconds),
      random_get: (start, length) => {
        const bytes = this.current.bytes.subarray(start, start + length);
        for (let at = 0; at < length; at++) bytes[at] = machine.random.below(256);
        return 0;
      },
      poll_oneoff: (subscriptions, events, count, result) => this.poll(subscriptions, events, count, result),
      fd_read: (fd, ...rest) => (fds[fd] instanceof InputPipe ? this.transfer(fds[fd], rest) : readFile(fd, ...rest)),
      fd_write: (fd, ...rest) =>
        fds[fd] instanceof OutputPipe ? this.transfer(fds[fd], rest) : writeFile(fd, ...rest),
      proc_raise: (signal) => {
        throw new WASIProcExit(128 + signal);
      },
      // The library would make a rename of an unlink and a link, between which a crash could land.
      path_rename: (fd, at, length, toFd, to, toLength) => disk.rename(path(fd, at, length), path(toFd, to, toLength)),
      path_link: (fd, _flags, at, length, toFd, to, toLength) =>
        disk.link(path(fd, at, length), path(toFd, to, toLength)),
      path_symlink: (at, length, fd, to, toLength) => disk.symlink(text(at, length), path(fd, to, toLength)),
      sock_accept: unsupported,
      sock_recv: unsupported,
      sock_send: unsupported,
      sock_shutdown: unsupported,
    };
    return Object.fromEntries(Object.entries({ ...wasiImport, ...own }).map(([name, call]) => [name, errnoFrom(call)]));
  }

  /** All but standard input and the clock is always ready. */
  private poll(subscriptions: number, events: number, count: number, result: number): number {
    if (count === 0) return wasi.ERRNO_INVAL;
    const { machine, stdin } = this;
    const { view } = this.current;
    const begun = machine.microseconds;
    for (;;) {
      let [ready, until] = [0, LONGEST_WAIT];
      for (let at = subscriptions; at < subscriptions + count * SUBSCRIPTION.size; at += SUBSCRIPTION.size) {
        const type = view.getUint8(at + SUBSCRIPTION.type);
        const target = view.getUint32(at + SUBSCRIPTION.target, true);
        const file = type === wasi.EVENTTYPE_CLOCK ? null : this.library.fds[target];
        if (file === null) {
          const isAbsolute =
            view.getUint16(at + SUBSCRIPTION.flags, true) & wasi.SUBCLOCKFLAGS_SUBSCRIPTION_CLOCK_ABSTIME;
          const timeout = readTime(view, at + SUBSCRIPTION.timeout);
          const deadline = isAbsolute ? timeout - originOf(target) : begun + timeout;
          until = Math.min(until, deadline);
          if (deadline > machine.microseconds) continue;
        } else if (file === stdin && type === wasi.EVENTTYPE_FD_READ && stdin.length === 0) continue;
        const event = events + EVENT.size * ready++;
        for (let word = event; word < event + EVENT.size; word += 4) view.setUint32(word, 0);
        for (let word = 0; word < EVENT.error; word += 4) view.setUint32(event + word, view.getUint32(at + word));
        view.setUint16(event + EVENT.error, file === undefined ? wasi.ERRNO_BADF : 0, true);
        view.setUint8(event + EVENT.type, type);
        if (file === stdin) view.setUint32(event + EVENT.bytes, stdin.length, true);
      }
      view.setUint32(result, ready, true);
      if (ready > 0) return 0;
      machine.block(until < LONGEST_WAIT ? until : undefined);
    }
  }
}

/** WASI counts nanoseconds in 64 bits. A runtime reads its clock many times in a turn, and a BigInt for each is slow. */
function writeTime(view: DataView, at: number, microseconds: number): number {
  const low = (microseconds % WORD) * 1000;
  view.setUint32(at, low % WORD, true);
  view.setUint32(at + 4, Math.floor(microseconds / WORD) * 1000 + Math.floor(low / WORD), true);
  return 0;
}

/** In microseconds, rounded up. */
function readTime(view: DataView, at: number): number {
  return Math.ceil((view.getUint32(at + 4, true) * WORD + view.getUint32(at, true)) / 1000);
}

function originOf(clock: number): number {
  return clock === wasi.CLOCKID_REALTIME ? REAL_TIME_ORIGIN : MONOTONIC_ORIGIN;
}
