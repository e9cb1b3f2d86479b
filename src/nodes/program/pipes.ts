import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { closeSync, fstatSync, ftruncateSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { InputError } from '../../support/input-error';
import { STOP_REQUEST, URGED } from '../../support/interruption';
import { Lines } from '../lines';

/** Kills a session, by its leader's id. Where there is no `pkill`, it reaches only the leader's process group. */
const STOP = 'stop() { pkill -KILL -s "$1"; kill -s KILL -- "-$1"; }';

/**
 * Begins a last line of the output, which holds the exit status, or nothing if time ran out. The end of the pipe would
 * not do, since a daemon that the program has started may keep it open.
 */
const LAST_LINE = '\x04';

/**
 * Runs the command, in a session of its own. That is killed when the command ends, and when descriptor 3 closes, which
 * it does however the bench ends. The traps are for a script that tidies up with `kill 0`.
 */
const SUPERVISOR = `${STOP}
(trap '' TERM; read -r _ <&3; stop $$) <&- >&- 2>&- &
trap : TERM
sh -c "$@" 3<&-
printf '\n${LAST_LINE}%s\n' $?
stop $$ 2>&-`;

const TICK_MILLISECONDS = 100;

/** A blocking read or write cannot time out, so another thread ends it. That thread counts ticks, not time, in case a laptop sleeps. */
const TIMEKEEPER = `
const { workerData: { ticksLeft, output, stopping }, getEnvironmentData } = require('node:worker_threads');
const request = getEnvironmentData('${STOP_REQUEST}');
let before = 0;
setInterval(() => {
  const left = Atomics.load(ticksLeft, 0);
  const isAbandoned = request?.[0] === ${URGED} && left === before - 1;
  before = left;
  if (left === 0 || (Atomics.compareExchange(ticksLeft, 0, left, left - 1) !== 1 && !isAbandoned)) return;
  require('node:fs').writeSync(output, ${JSON.stringify(`\n${LAST_LINE}\n`)});
  require('node:child_process').spawnSync('sh', stopping);
}, ${TICK_MILLISECONDS});`;

/** Why no more lines will come. Without a status, the program took too long, and was killed. */
export interface Silence {
  readonly status: string | undefined;
}

/** Opening one end of a named pipe blocks until the other is open, unless something has it open for both. */
function openEnds(path: string): [read: number, write: number] {
  const both = openSync(path, 'r+');
  const ends: [number, number] = [openSync(path, 'r'), openSync(path, 'w')];
  closeSync(both);
  return ends;
}

const MAX_STANDARD_ERROR_BYTES = 16_384;
const LONGEST_LINE = 64 * 2 ** 20;

/** A child process that is spoken to in lines, synchronously. Node's own pipes to a child never block, so these are named ones. */
export class Pipes {
  private readonly lines = new Lines();
  private readonly buffer = Buffer.allocUnsafe(2 ** 16);
  private unread: string[] = [];
  private readonly input: number;
  private readonly output: number;
  private readonly errors: number;
  private readonly descriptors: number[];
  private readonly ticksLeft = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  private readonly timekeeper: Worker;
  /** The arguments with which `sh` kills the program. */
  private readonly stopping: string[];
  private readonly stop = (): void => void spawnSync('sh', this.stopping);

  constructor(command: string) {
    if (process.platform === 'win32') throw new InputError('a program needs named pipes and sh; on Windows, use WSL');
    const folder = mkdtempSync(join(tmpdir(), 'percolab-'));
    const [inPath, outPath, errorPath] = ['in', 'out', 'err'].map((name) => join(folder, name));
    let workerData: object;
    try {
      execFileSync('mkfifo', [inPath, outPath]);
      const [[theirInput, input], [output, theirOutput]] = [openEnds(inPath), openEnds(outPath)];
      this.input = input;
      this.output = output;
      this.errors = openSync(errorPath, 'a+');
      this.descriptors = [input, output, theirOutput, this.errors];
      const child = spawn('sh', ['-c', SUPERVISOR, 'sh', command], {
        stdio: [theirInput, theirOutput, this.errors, 'pipe'],
        detached: true,
        // Python would otherwise order its sets differently in each process, and a case would not replay.
        env: { PYTHONHASHSEED: '0', ...process.env },
      });
      closeSync(theirInput);
      child.unref();
      (child.stdio[3] as Socket).on('error', () => {}).unref();
      this.stopping = ['-c', `${STOP}; stop ${child.pid}`];
      workerData = { ticksLeft: this.ticksLeft, output: theirOutput, stopping: this.stopping };
    } finally {
      rmSync(folder, { recursive: true });
    }
    this.timekeeper = new Worker(TIMEKEEPER, { eval: true, workerData, execArgv: [], env: { PATH: process.env.PATH } });
    this.timekeeper.unref();
    // The supervisor would do it too, but only a moment after the bench has gone.
    process.on('exit', this.stop);
  }

  /** Kills the program unless `allow` is called again within this time. 0 is no limit. */
  allow(milliseconds: number): void {
    Atomics.store(this.ticksLeft, 0, milliseconds && Math.ceil(milliseconds / TICK_MILLISECONDS) + 1);
  }

  /** Sends a line, and waits for one that is not blank. A line that is too long is cut. */
  exchange(request: string): string | Silence {
    try {
      writeFileSync(this.input, `${request}\n`);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
    }
    const { lines, buffer } = this;
    while (this.unread.length === 0 && lines.partial.length < LONGEST_LINE)
      this.unread = lines.cut(buffer.subarray(0, readSync(this.output, buffer)));
    const line = this.unread.shift() ?? lines.cut('\n').join();
    return line[0] === LAST_LINE ? { status: line.slice(1) || undefined } : line;
  }

  /** The end of what has come on standard error since this was last called. */
  takeStandardError(): string {
    const { size } = fstatSync(this.errors);
    if (size === 0) return '';
    const bytes = Buffer.alloc(Math.min(size, MAX_STANDARD_ERROR_BYTES));
    const text = bytes.toString('utf8', 0, readSync(this.errors, bytes, 0, bytes.length, size - bytes.length));
    ftruncateSync(this.errors);
    return text;
  }

  close(): void {
    this.allow(0);
    this.stop();
    process.off('exit', this.stop);
    void this.timekeeper.terminate();
    for (const descriptor of this.descriptors) closeSync(descriptor);
  }
}
