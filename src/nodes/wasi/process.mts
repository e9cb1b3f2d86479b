import { WASI, WASIProcExit, wasi } from '@bjorn3/browser_wasi_shim';
import type { Random } from '../../support/random.js';
import type { Disk } from '../disk/disk.js';
import { TIME_ORIGIN } from '../readings.js';
import { type Binary, WASI_MODULE } from './binary.js';
import { errnoFrom, Folder } from './files.mjs';
import { InputPipe, OutputPipe } from './pipes.mjs';

/** What a process needs of the machine that it runs on. */
export interface Surroundings {
  readonly home: string;
  readonly disk: Disk;
  readonly random: Random;
  microseconds: number;
  /** Ends the turn, and comes back with the next input, or once the clock shows `until`. */
  block(until: number | undefined): void;
  write(descriptor: 1 | 2, data: Uint8Array): void;
}

/** Sizes and offsets from WASI preview 1's definitions. */
const SUBSCRIPTION = { size: 48, type: 8, target: 16, timeout: 24, flags: 40 };
const EVENT = { size: 32, error: 8, type: 10, bytes: 16 };
/** In microseconds. Go takes a monotonic clock at 0 for a broken one. */
const [REAL_TIME_ORIGIN, MONOTONIC_ORIGIN] = [TIME_ORIGIN * 1000, 1_000_000];
/** A wait of over a century is one without end. */
const LONGEST_WAIT = 2 ** 52;

/** One start of a program. The library has the plumbing, and what it would take from the real machine is replaced here. */
export class Process {
  readonly stdin: InputPipe;
  private readonly library: WASI;
  private memory: WebAssembly.Memory | undefined = undefined;
  private known = new DataView(new ArrayBuffer(0));

  constructor(
    private readonly binary: Binary,
    private readonly machine: Surroundings,
  ) {
    this.stdin = new InputPipe(binary.pollsInput, () => machine.block(undefined));
    const pipes = ([1, 2] as const).map((descriptor) => new OutputPipe((data) => machine.write(descriptor, data)));
    // Every language takes the first of these for its working folder.
    const folders = [new Folder(machine, machine.home, '/'), new Folder(machine, '/tmp', '/tmp')];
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

  /** A memory that grows gets a new buffer, and leaves the old one empty. */
  private get view(): DataView {
    const { buffer } = this.memory!;
    if (this.known.buffer !== buffer) this.known = new DataView(buffer);
    return this.known;
  }

  private imports(): object {
    const { machine } = this;
    const { fds, wasiImport } = this.library;
    const text = (at: number, length: number): string => Buffer.from(this.view.buffer, at, length).toString();
    const path = (fd: number, at: number, length: number): string => {
      const folder = fds[fd];
      if (folder instanceof Folder) return folder.pathTo(text(at, length));
      throw Object.assign(new Error(), { code: folder ? 'ENOTDIR' : 'EBADF' });
    };
    const unsupported = (): number => wasi.ERRNO_NOTSUP;
    const own: Record<string, (...args: number[]) => number | undefined> = {
      clock_res_get: (_id, result) => void this.view.setBigUint64(result, 1000n, true),
      clock_time_get: (id, _precision, result) =>
        void this.view.setBigUint64(result, BigInt(originOf(id) + ++machine.microseconds) * 1000n, true),
      random_get: (start, length) => {
        const bytes = new Uint8Array(this.view.buffer, start, length);
        for (let at = 0; at < length; at++) bytes[at] = machine.random.below(256);
        return 0;
      },
      poll_oneoff: (subscriptions, events, count, result) => this.poll(subscriptions, events, count, result),
      fd_read: (...args) => {
        this.stdin.beginRead();
        return wasiImport.fd_read(...args) as number;
      },
      proc_raise: (signal) => {
        throw new WASIProcExit(128 + signal);
      },
      // The library would make a rename of an unlink and a link, between which a crash could land.
      path_rename: (fd, at, length, toFd, to, toLength) =>
        void machine.disk.rename(path(fd, at, length), path(toFd, to, toLength)),
      path_link: (fd, _flags, at, length, toFd, to, toLength) =>
        void machine.disk.link(path(fd, at, length), path(toFd, to, toLength)),
      path_symlink: (at, length, fd, to, toLength) =>
        void machine.disk.symlink(text(at, length), path(fd, to, toLength)),
      sock_accept: unsupported,
      sock_recv: unsupported,
      sock_send: unsupported,
      sock_shutdown: unsupported,
    };
    const withErrno = ([name, call]: [string, (...args: number[]) => unknown]) => [
      name,
      /^(path_|fd_)/.test(name) ? errnoFrom(call) : call,
    ];
    return Object.fromEntries(Object.entries({ ...wasiImport, ...own }).map(withErrno));
  }

  /** All but standard input and the clock is always ready. */
  private poll(subscriptions: number, events: number, count: number, result: number): number {
    if (count === 0) return wasi.ERRNO_INVAL;
    const { machine, view, stdin } = this;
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
          const timeout = Number((view.getBigUint64(at + SUBSCRIPTION.timeout, true) + 999n) / 1000n);
          const deadline = isAbsolute ? timeout - originOf(target) : begun + timeout;
          until = Math.min(until, deadline);
          if (deadline > machine.microseconds) continue;
        } else if (file === stdin && type === wasi.EVENTTYPE_FD_READ && stdin.length === 0) continue;
        const event = events + EVENT.size * ready++;
        new Uint8Array(view.buffer, event, EVENT.size).fill(0);
        view.setBigUint64(event, view.getBigUint64(at, true), true);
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

function originOf(clock: number): number {
  return clock === wasi.CLOCKID_REALTIME ? REAL_TIME_ORIGIN : MONOTONIC_ORIGIN;
}
