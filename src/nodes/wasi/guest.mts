import { WASIProcExit } from '@bjorn3/browser_wasi_shim';
import { Random } from '../../support/random.js';
import { Disk } from '../disk/disk.js';
import { OutputLines } from '../lines.js';
import { type EnvCall, type Input, machineOf, newOutput, type Output, type Turn } from '../runtime.js';
import type { Binary } from './binary.js';
import { ErrorLog, functionIn, lastWordsIn } from './endings.js';
import { Process, type Surroundings } from './process.mjs';
import { MOST_MEBIBYTES } from './sections.js';

/** Unwinds the stack of a process that is over. */
const STOPPED = Symbol('stopped');

type NextTurn = (output: Output | undefined) => Turn & { readonly keepsOutput: boolean };

/** One machine that runs a WebAssembly program: its clock, its random numbers, its disk, and each start of its process. */
export class Guest implements Surroundings {
  readonly name: string;
  readonly home: string;
  readonly random: Random;
  readonly disk: Disk;
  /** The machine's clock. Each reading moves the clock on, so that a loop that watches it ends. */
  microseconds = 0;
  private process: Process | undefined = undefined;
  private lines!: OutputLines;
  /** Standard error since the last message. A runtime may sleep between the report of a panic and the exit. */
  private lastWords = new ErrorLog();
  /** The process's one timer, and the millisecond at which that is due. */
  private sleep: { readonly call: EnvCall; readonly due: number } | undefined = undefined;

  /** These are of the turn under way. */
  private output!: Output;
  private clock = 0;
  private keepsOutput = false;
  private transaction: string | undefined = undefined;
  private printed = new ErrorLog();

  constructor(
    private readonly binary: Binary,
    seed: string,
    private readonly nextTurn: NextTurn,
  ) {
    this.name = machineOf(seed);
    this.home = `/home/${this.name}`;
    this.random = new Random(seed);
    this.disk = new Disk({
      home: this.home,
      original: () => undefined,
      tell: (kind, change, words) =>
        this.output.effects.push({ kind, change, text: this.keepsOutput ? words() : undefined }),
      author: () => (this.transaction ? ` for ${this.transaction}` : ''),
    });
  }

  get memoryBytes(): number {
    return this.process?.memoryBytes ?? 0;
  }

  serve(): never {
    for (;;) {
      const input = this.nextInput();
      if (input.method === 'start') this.run(input.text ?? '');
    }
  }

  block(until: number | undefined): void {
    const due = until === undefined ? undefined : Math.ceil(until / 1000);
    if (due !== this.sleep?.due) this.setTimer(due);
    const input = this.nextInput();
    if (input.method === 'read') this.process!.stdin.push(input.text);
    else if (input.method === 'resume') this.sleep = undefined;
    else if (input.method === 'halt') throw STOPPED;
  }

  write(descriptor: 1 | 2, data: Buffer): void {
    if (descriptor === 1) {
      this.lastWords = new ErrorLog();
      if (!this.lines.write(data, this.output)) throw STOPPED;
    } else {
      this.lastWords.write(data);
      if (this.keepsOutput) this.printed.write(data);
    }
  }

  private run(input: string): void {
    this.lines = new OutputLines(this.name);
    this.lastWords = new ErrorLog();
    this.process = new Process(this.binary, this);
    this.process.stdin.push(input);
    try {
      this.process.run();
      this.exit('exits with status 0');
    } catch (thrown) {
      if (thrown instanceof WASIProcExit) this.exit(`exits with status ${thrown.code}`);
      else if (thrown instanceof Error) this.exit(`traps ${functionIn(thrown) ?? 'in its code'} (${thrown.message})`);
      else if (thrown !== STOPPED) throw thrown;
    }
    this.setTimer(undefined);
    this.process = undefined;
  }

  private exit(words: string): void {
    const printed = this.lastWords.text;
    const isFull =
      this.memoryBytes > 0.9 * MOST_MEBIBYTES * 2 ** 20 || /out of memory|memory allocation of/.test(printed);
    const text = `${words}${lastWordsIn(printed)}${isFull ? `, having asked for more than the ${MOST_MEBIBYTES} MiB of memory that it may have` : ''}`;
    this.disk.closeAll();
    this.output.effects.push({ kind: 'exit', text, isCrash: this.disk.hasFailed, isSlow: isFull });
  }

  private setTimer(due: number | undefined): void {
    if (this.sleep) this.output.cancelled.push(this.sleep.call.id);
    const id = this.sleep?.call.id === 0 ? 1 : 0;
    this.sleep = due === undefined ? undefined : { call: { id, method: 'sleep', milliseconds: due - this.clock }, due };
    if (this.sleep) this.output.calls.push(this.sleep.call);
  }

  /** Ends the turn under way, and begins the next. */
  private nextInput(): Input {
    const text = this.keepsOutput ? this.printed.text : '';
    // First, so that the text is kept even if a later effect ends the run.
    if (text !== '') this.output.effects.unshift({ kind: 'print', text });
    if (this.output) this.disk.report(this.output, this.keepsOutput);
    const { inputs, clock, keepsOutput } = this.nextTurn(this.output);
    const [input] = inputs;
    this.output = newOutput();
    this.clock = clock!;
    this.microseconds = Math.max(this.microseconds, 1000 * clock!);
    this.keepsOutput = keepsOutput;
    this.transaction = input.method === 'read' ? input.transaction : undefined;
    this.printed = new ErrorLog();
    this.disk.operate(input, this.output);
    return input;
  }
}
