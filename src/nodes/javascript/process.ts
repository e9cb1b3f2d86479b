import threads from 'node:worker_threads';
import { Disk } from '../disk/disk';
import { OutputLines } from '../lines';
import { type Effect, located, type Packet, type Program } from '../runtime';
import { adoptUndeclaredVariables, newGlobalObject } from './global-object';
import { Hosts } from './hosts';
import { ownFile } from './own-files';
import { userCallerOf } from './places';
import { Ports } from './ports';
import { announceExit, newProcessObject } from './process-object';
import { work } from './promises';
import { current, outsideTurn, type Running, type RunningProcess, running } from './turn';

const FIRST_PID = 100;
const realProcess = process;
const { argv: REAL_ARGV, env: REAL_ENV } = process;
const AS_MAIN_THREAD = { isMainThread: true, threadId: 0, parentPort: null, workerData: null };

/** Unwinds the stack of a process that has ended. */
const ENDED = new Error('the process has ended');

/** What outlasts a process: a disk and, in a cluster, a place on the network. */
export class Hardware {
  readonly home: string;
  readonly ports: Ports | undefined;
  readonly disk: Disk;
  starts = 0;

  /** `file` is the code's. Only a machine of a cluster has a `program`. */
  constructor(
    readonly file: string,
    readonly program: Program | undefined,
  ) {
    this.home = program ? `/home/${program.name}` : outsideTurn(() => process.cwd());
    this.ports = program && new Ports(new Hosts(program.name, program.hosts), (packet) => this.send(packet));
    this.disk = new Disk({
      home: this.home,
      original: (path) => ownFile(path, running().isLoadingAdapter ? undefined : file),
      tell: (kind, change, words) => {
        const at = kind === 'loss' ? undefined : running().at;
        current.turn?.output.effects.push({
          kind,
          change,
          text: current.turn.keepsOutput ? located(words(), at) : undefined,
        });
      },
      author: () =>
        current.turn?.keepsOutput ? located(work.owner?.[0] === 'T' ? ` for ${work.owner}` : '', running().at) : '',
    });
  }

  /** Writes that follow each other on one connection leave as one segment. */
  private send(given: Packet): void {
    const packet = { ...given, transaction: given.transaction ?? work.owner };
    const effects = current.turn?.output.effects ?? [];
    const isBarrier = (effect: Effect): boolean =>
      effect.kind === 'packet' ? effect.packet.connection === packet.connection : effect.kind !== 'print';
    const last = packet.kind === 'data' ? effects.findLast(isBarrier) : undefined;
    if (last?.kind === 'packet' && last.packet.kind === 'data' && last.packet.isFromOpener === packet.isFromOpener)
      last.packet = { ...last.packet, bytes: last.packet.bytes! + packet.bytes };
    else if (current.turn && running().isAlive) effects.push({ kind: 'packet', packet });
  }
}

/** One start of the code under test. */
export class Process implements RunningProcess {
  isAlive = true;
  isLoadingAdapter = false;
  at: string | undefined = undefined;
  readonly globals: object | undefined = undefined;
  /** What the process's modules see in place of the thread's own. */
  readonly variables: { process: NodeJS.Process; global: object } | undefined = undefined;
  readonly lines: OutputLines | undefined = undefined;
  readonly ports: Ports | undefined;
  readonly home: string;
  private fs: { promises: object } | undefined = undefined;

  /** Without an `instance`, the code is only being tried out, and waits for nothing. */
  constructor(
    private readonly hardware: Hardware,
    private readonly instance?: Running,
  ) {
    const { program, home, ports } = hardware;
    this.home = home;
    this.ports = ports;
    if (program === undefined) return;
    const object = newProcessObject(program, home, FIRST_PID + hardware.starts++, (status) => {
      this.exit(`exits with status ${status}`, this.placeOf(undefined, true));
      throw ENDED;
    });
    this.lines = program.hasPipes ? new OutputLines(program.name) : undefined;
    this.globals = { process: object };
    this.variables = { process: object, global: newGlobalObject(this.globals) };
  }

  get disk(): Disk {
    if (!this.isAlive) throw ENDED;
    return this.hardware.disk;
  }

  /** Whether the process waits for a connection, a segment or its standard input. */
  get isListening(): boolean {
    const stdin = this.lines && this.variables!.process.stdin;
    return this.ports!.isAwaited || stdin?.readableFlowing === true || Boolean(stdin?.listenerCount('readable'));
  }

  /** From a tick, so that what a listener throws is an uncaught exception. */
  receiveInput(text: string): void {
    realProcess.nextTick(() => this.isAlive && this.variables!.process.stdin.push(text));
  }

  /** Taking a stack is slow, so only a run that will be shown has places. */
  placeOf(entry: CallableFunction | undefined, isNeeded = current.turn?.keepsOutput): string | undefined {
    return isNeeded ? userCallerOf(entry) : undefined;
  }

  waitForDisk(syscall: string, path: string, at: string | undefined, then: () => void): void {
    if (this.instance)
      void this.instance.ask({ method: 'disk', subject: syscall, to: path, at: at ?? '' }, then).answer.then(then);
    else queueMicrotask(then);
  }

  /** This process's own copy of one of Node's modules, if it has one. */
  builtIn(request: string): unknown {
    const name = request.replace(/^node:/, '');
    if (name === 'process') return this.variables?.process;
    if (name === 'worker_threads' && this.variables) return { ...threads, ...AS_MAIN_THREAD };
    if (name !== 'fs' && name !== 'fs/promises') return undefined;
    this.fs ??= outsideTurn(() => require('./fs') as typeof import('./fs')).newFsModule();
    return name === 'fs' ? this.fs : this.fs.promises;
  }

  /** Puts what is this process's where Node's own modules look for it. */
  enter(): void {
    if (!this.variables) return;
    realProcess.argv = this.variables.process.argv;
    realProcess.env = this.variables.process.env;
  }

  leave(): void {
    if (!this.variables) return;
    if (!this.isAlive) this.ports!.release();
    adoptUndeclaredVariables(this.globals!);
    realProcess.argv = REAL_ARGV;
    realProcess.env = REAL_ENV;
  }

  /** Says whether the process lives on, or has died of a disk's error as it may. */
  survives(event: 'uncaughtException' | 'unhandledRejection', thrown: unknown, promise?: unknown): boolean {
    if (!this.isAlive) return true;
    const object: NodeJS.EventEmitter | undefined = this.variables?.process;
    try {
      if (event === 'unhandledRejection' && object?.emit(event, thrown, promise)) return true;
      object?.emit('uncaughtExceptionMonitor', thrown, event);
      if (object?.emit('uncaughtException', thrown, event)) return true;
    } catch {
      if (!this.isAlive) return true;
    }
    if (!this.hardware.disk.hasFailed) return false;
    this.exit(`dies of ${String(thrown).split('\n')[0]}`);
    return true;
  }

  /** What Node does, one after the other, while a program has nothing left to wait for. */
  lastSteps(): (() => void)[] {
    const object = this.variables!.process;
    const exit = (): void => {
      announceExit(object);
      this.exit('exits, with nothing left to wait for');
    };
    // A listener may throw at the first try.
    return [() => object.emit('beforeExit', Number(object.exitCode ?? 0)), exit, exit];
  }

  exit(words: string, at?: string): void {
    if (!this.isAlive) return;
    const { disk } = this.hardware;
    this.ports?.closeAll();
    this.stop();
    disk.closeAll();
    current.turn?.output.effects.push({ kind: 'exit', text: located(words, at), isCrash: disk.hasFailed });
  }

  /** The power fails, so nobody is told, and the kernel forgets too. */
  halt(): void {
    this.ports?.closing.clear();
    this.stop();
  }

  private stop(): void {
    this.isAlive = false;
    this.instance?.cancelAll();
  }
}
