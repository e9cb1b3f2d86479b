import { basename } from 'node:path';
import { nextTick } from 'node:process';
import { setImmediate } from 'node:timers';
import { firstFree } from '../../support/collections';
import { InputError, PlacedError } from '../../support/input-error';
import { loadingError } from '../../support/mistakes';
import { Readings } from '../readings';
import {
  type EnvCall,
  type Turn as Given,
  isInvocation,
  located,
  type MachineInput,
  type Output,
  type Program,
  type Resumption,
} from '../runtime';
import type { AdapterDefinition, AdapterStore } from '../types';
import type { Code } from './code';
import { envOf } from './env';
import { Operations } from './operations';
import { callerOf, placeOf, userCallerOf } from './places';
import { Hardware, Process } from './process';
import { followOwners, Waits, work } from './promises';
import { unreferenced } from './timers';
import { type Asking, current, type LoadingCalls, outsideTurn, type Running, showThrown, Turn } from './turn';

export interface Start {
  readonly seed: string;
  readonly inspected: boolean;
  readonly program: Program | undefined;
}

interface Asked {
  readonly call: EnvCall;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: Error) => void;
}

/** Taken before it is replaced. Node runs its callback once every promise job and tick has run. */
const afterAllJobs = setImmediate;

/** One copy of an adapter, or one machine of a cluster. Each start has modules of its own. */
export class ThreadInstance implements Running {
  readonly readings: Readings;
  readonly timers = new Map<number, () => void>();
  loadingCalls: LoadingCalls | undefined = undefined;
  process: Process;
  isMachine: boolean;
  private readonly hardware: Hardware;
  /** Whether the instance runs a program of its own, and not a client's operations. */
  private isServer = false;
  private readonly waits: Waits | undefined;
  /** By id. */
  private readonly asked: (Asked | undefined)[] = [];
  private operations: Operations;
  private definition: AdapterDefinition | undefined;
  /** What a cluster's client exports. */
  private client: Promise<unknown> | undefined;

  constructor(
    private readonly code: Code,
    { seed, inspected, program }: Start,
  ) {
    this.hardware = new Hardware(program?.file ?? code.file, program);
    this.process = new Process(this.hardware, this);
    this.operations = new Operations(this.process, () => this.open());
    this.isMachine = program !== undefined;
    this.readings = new Readings(seed);
    this.waits = inspected ? new Waits() : undefined;
    if (inspected || code.isShared) followOwners();
  }

  take(given: Given, clock: () => number, keepsOutput: boolean): Promise<Output> {
    const turn = new Turn(this, given.isRepeat === true, keepsOutput);
    if (given.inputs[0].method === 'start') this.replaceProcess();
    return new Promise((resolve, reject) => {
      let lastSteps: (() => void)[] | undefined;
      const end = (): void => {
        let job = turn.afterJobs.shift();
        if (!job && !turn.hasImmediates && turn.output.failure === undefined && this.isIdle) {
          lastSteps ??= this.process.lastSteps();
          job = lastSteps.shift();
        }
        if (job || turn.hasImmediates) {
          turn.hasImmediates = false;
          outsideTurn(() => afterAllJobs(end));
          if (job) nextTick(job);
          return;
        }
        if (this.isMachine) this.hardware.disk.report(turn.output, keepsOutput && !turn.isRepeat && this.isServer);
        this.process.leave();
        current.turn = undefined;
        for (const timer of turn.realTimers) clearTimeout(timer);
        stopWatchingWaits?.();
        // Each operation that ends takes one job of ours.
        turn.output.isAtomic = work.jobs === turn.output.done.length;
        turn.output.draws = this.readings.draws;
        if (turn.escape) reject(turn.escape);
        else resolve(turn.output);
      };
      afterAllJobs(end);
      const stopWatchingWaits = this.waits?.watch();
      this.readings.begin(given, clock);
      current.turn = turn;
      work.jobs = 0;
      work.isPinned = false;
      this.process.enter();
      for (const input of given.inputs) {
        if (input.method === 'resume') this.resume(input);
        else if (isInvocation(input)) this.operations.invoke(input);
        else this.operate(input, turn);
      }
    });
  }

  close(): void {
    this.hardware.ports?.release();
  }

  waitOf(transaction: string): string | undefined {
    return this.waits?.of(transaction);
  }

  ask(asked: Omit<EnvCall, 'id'>, entry: CallableFunction): Asking {
    const turn = current.turn!;
    if (turn.instance !== this) {
      turn.escape ??= new InputError(
        `${located('the code under test used the env of another instance', callerOf(entry))}: it keeps state that its instances share, as in a global variable`,
      );
      throw turn.escape;
    }
    const { method, subject, to, expected, value, milliseconds } = asked;
    const at = asked.at ?? this.placeOfCall(turn, method, entry);
    const id = firstFree(this.asked);
    const call = { id, method, subject, to, expected, value, milliseconds, at, transaction: work.owner };
    if (!this.process.isAlive) return { call, answer: new Promise(() => {}) };
    turn.output.calls.push(call);
    const answer = new Promise((resolve, reject) => {
      this.asked[id] = { call, resolve, reject };
    });
    return { call, answer };
  }

  cancel(call: EnvCall): void {
    if (this.asked[call.id]?.call !== call) return;
    this.asked[call.id] = undefined;
    const { calls, cancelled } = current.turn!.output;
    if (calls.includes(call)) calls.splice(calls.indexOf(call), 1);
    else cancelled.push(call.id);
  }

  cancelAll(): void {
    for (const asked of this.asked) if (asked) this.cancel(asked.call);
  }

  private placeOfCall(turn: Turn, method: EnvCall['method'], entry: CallableFunction): string | undefined {
    if (turn.isRepeat && method !== 'sleep') return undefined;
    if (!this.isMachine) return callerOf(entry);
    return turn.keepsOutput ? userCallerOf(entry) : undefined;
  }

  private replaceProcess(): void {
    if (!this.process.isAlive) this.process = new Process(this.hardware, this);
    this.isMachine = true;
    this.definition = this.client = undefined;
    this.operations = new Operations(this.process, () => this.open());
    this.timers.clear();
  }

  private operate(input: MachineInput, turn: Turn): void {
    const { hardware, process } = this;
    work.owner = undefined;
    if (input.method === 'start') {
      this.isServer = hardware.program !== undefined;
      const started = this.isServer ? this.code.run(process, hardware.file, true) : this.operations.reopen();
      started.catch((thrown) => this.failToLoad(thrown));
      if (input.text !== undefined) process.receiveInput(input.text);
    } else if (input.method === 'read') {
      work.owner = input.transaction;
      work.isPinned = true;
      process.receiveInput(input.text);
    } else if (input.method === 'receive') {
      work.owner = input.packets[0].transaction;
      work.isPinned = this.isServer;
      // Each from a tick, so that what a listener throws is an uncaught exception.
      for (const packet of input.packets)
        nextTick(() => process.isAlive && hardware.ports!.receive(packet, input.from));
    } else if (input.method === 'halt') process.halt();
    else if (input.method === 'quit') process.exit('has done its work');
    hardware.disk.operate(input, turn.output);
  }

  /** As in Node, a program ends once it has nothing left to wait for. */
  private get isIdle(): boolean {
    if (!this.isServer || !this.process.isAlive || this.process.isListening) return false;
    return this.asked.every((asked) => !asked || unreferenced.has(asked.call));
  }

  /** A file that does not compile, or is not there, is a mistake in the input. All else is the program's failure. */
  private failToLoad(thrown: unknown): void {
    const turn = current.turn!;
    const { program } = this.hardware;
    const isMistake = thrown instanceof PlacedError || Object(thrown).code === 'MODULE_NOT_FOUND';
    if (program && isMistake && this.process.isAlive)
      turn.escape ??= outsideTurn(() => loadingError(basename(program.file), thrown));
    else turn.uncaught('uncaughtException', thrown);
  }

  private resume({ call: id, result, timedOut }: Resumption): void {
    // A copy that has gone another way may not have made the call. Its outputs will show that.
    if (this.asked[id] === undefined) return;
    const { call, resolve, reject } = this.asked[id];
    this.asked[id] = undefined;
    work.owner = call.transaction;
    if (timedOut) reject(timeoutOf(call));
    else resolve(result === undefined ? undefined : JSON.parse(result));
  }

  private async open(): Promise<AdapterStore> {
    const { program } = this.hardware;
    if (program) return this.openClient(program.file);
    this.loadingCalls = new Map([...this.code.loadingCalls].map(([call, answers]) => [call, [...answers]]));
    try {
      this.definition ??= await this.code.evaluate(this.process);
    } catch (thrown) {
      const attempt = located(
        `the code under test loads once, but not again for another instance: ${showThrown(thrown)}`,
        placeOf(thrown),
      );
      current.turn!.escape ??= new InputError(attempt);
      throw thrown;
    }
    this.loadingCalls = undefined;
    return this.definition.open(envOf(this));
  }

  private async openClient(file: string): Promise<AdapterStore> {
    this.client ??= this.code.run(this.process, file, false);
    const exports = Object(await this.client.catch((thrown) => this.failToLoad(thrown)));
    const owner = typeof exports.open === 'function' ? exports : Object(exports.default);
    if (typeof owner.open === 'function') return owner.open();
    if (current.turn!.output.failure === undefined && this.process.isAlive)
      current.turn!.escape ??= new InputError(`the client ${basename(file)} exports no function open`);
    throw new Error('the client did not load');
  }
}

/** The error carries the place of the call, since a stack would show only the bench, and is slow to map. */
function timeoutOf({ method, at = '' }: EnvCall): Error {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const error = new Error(`${method === 'timestamp' ? 'env' : 'storage'}.${method} timed out`);
  Error.stackTraceLimit = stackTraceLimit;
  return Object.assign(error, { code: 'ETIMEDOUT', at });
}
