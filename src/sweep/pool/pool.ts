import { fork } from 'node:child_process';
import type { EventEmitter } from 'node:events';
import { Worker } from 'node:worker_threads';
import { InputError } from '../../support/input-error';
import { nextTurn } from '../../support/next-turn';
import type { Order, Performer, Report } from './serve';

/** A sequence of tasks, which may be done side by side but are judged in order. So the result is that of one job. */
export interface Plan<Task, Result> {
  /** Gives nothing after the last task. */
  next(): Task | undefined;
  /** Sees each result as soon as it is there. */
  done?(result: Result, task: Task, milliseconds: number): void;
  /** Says whether to go on. */
  accept(result: Result, task: Task): boolean;
}

export interface PoolOptions<Task, Result, Progress> {
  readonly jobs: number;
  /** The module whose `performer(setup)` each worker calls. */
  readonly module: string;
  readonly setup?: unknown;
  /** For work that may be over before a worker would have started. With one job, this thread does all. */
  readonly here?: {
    readonly perform: Performer<Task, Result | Promise<Result>, Progress>;
    readonly milliseconds: number;
    /** For short tasks: this thread, whose code is compiled by then, goes on as one of the jobs. */
    readonly staysOn?: boolean;
  };
  /** Makes each worker a process, which can run out of these megabytes alone. What it prints is dropped. */
  readonly heap?: number;
  beforeStart?(): void;
  onProgress?(progress: Progress, task: Task): void;
  /** What a task comes to if it meets a user's mistake, or ends its worker. Without these, that is an error. */
  onMistake?(message: string, result: Result | undefined): Result;
  onCrash?(): Result;
  /** Whether a task has left its worker unfit for another. */
  isSpent?(result: Result): boolean;
}

/** A thread or a process, which does its orders in turn. */
class PoolWorker {
  private readonly events: EventEmitter;
  private readonly send: (order: Order) => void;
  readonly end: () => unknown;
  lastError: unknown = undefined;
  /** The answer to the first order, which sets the worker up. */
  setupReport: Report<never> | undefined = undefined;
  private readonly orders: { resolve(report?: Report<never>): void; onProgress?(progress: never): void }[] = [];
  private hasEnded = false;

  constructor(heap: number | undefined) {
    const program = require.resolve('./serve');
    if (heap === undefined) {
      const thread = new Worker(program);
      [this.events, this.send, this.end] = [thread, (order) => thread.postMessage(order), () => thread.terminate()];
    } else {
      const child = fork(program, {
        execArgv: [`--max-old-space-size=${heap}`],
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      });
      [this.events, this.send, this.end] = [child, (order) => child.send(order, () => {}), () => child.kill('SIGKILL')];
    }
    this.events.on('error', (error) => {
      this.lastError = error;
    });
    this.events.on('message', (report: Report<never>) => {
      if (report.progress) this.orders[0]?.onProgress?.(report.progress as never);
      else this.orders.shift()?.resolve(report);
    });
    this.events.on('exit', () => {
      this.hasEnded = true;
      for (const { resolve } of this.orders.splice(0)) resolve();
    });
  }

  /** Gives nothing if the worker ends first. */
  async give<Result>(order: Order, onProgress?: (progress: never) => void): Promise<Report<Result> | undefined> {
    if (this.hasEnded) return undefined;
    this.send(order);
    return new Promise((resolve) => this.orders.push({ resolve, onProgress }));
  }
}

/** Shares out the work of every command: seeds, searches, mutants and a queue's jobs. */
export class Pool<Task, Result, Progress = never> {
  private readonly startedAt = performance.now();
  private readonly workers = new Set<PoolWorker>();
  private readonly idle: PoolWorker[] = [];
  private isClosed = false;

  constructor(private readonly options: PoolOptions<Task, Result, Progress>) {}

  /** Ends as soon as the plan has, even if later tasks are still under way. */
  async work(plan: Plan<Task, Result>): Promise<void> {
    const { jobs, here, onProgress } = this.options;
    const waiting = new Map<number, () => boolean>();
    let [handedOut, accepted, isOver] = [0, 0, false];
    let finish = (): void => {};
    const takeTurn = async (run: (task: Task) => Promise<Result>): Promise<boolean> => {
      const task = isOver || this.isClosed ? undefined : plan.next();
      if (task === undefined) return false;
      const [number, began] = [handedOut++, performance.now()];
      const [outcome] = await Promise.allSettled([run(task)]);
      if (this.isClosed) return false;
      if (outcome.status === 'fulfilled') plan.done?.(outcome.value, task, performance.now() - began);
      waiting.set(number, () => {
        if (outcome.status === 'rejected') throw outcome.reason;
        return plan.accept(outcome.value, task);
      });
      while (!isOver && waiting.has(accepted)) {
        const accept = waiting.get(accepted)!;
        waiting.delete(accepted++);
        // An error ends the plan too.
        isOver = true;
        isOver = !accept();
        if (isOver) finish();
      }
      return !isOver && outcome.status === 'fulfilled';
    };
    const runHere = async (task: Task): Promise<Result> => {
      const result = await here!.perform(task, (progress) => onProgress?.(progress, task));
      await nextTurn();
      return result;
    };
    while (here && this.workers.size === 0 && (jobs === 1 || performance.now() - this.startedAt < here.milliseconds)) {
      if (!(await takeTurn(runHere))) return;
    }
    await new Promise<void>((resolve, reject) => {
      finish = resolve;
      const keepRunning = async (run: (task: Task) => Promise<Result>): Promise<void> => {
        while (await takeTurn(run));
        // A worker that is still starting is not waited for.
        if (!isOver && accepted === handedOut) resolve();
      };
      // This thread cannot hand out a task while it does one, so each worker holds one in reserve.
      const runOnNewWorker = async (): Promise<unknown> => {
        const worker = await this.start();
        return Promise.all([0, 1].map(() => keepRunning((task) => this.runOn(worker, task))));
      };
      const loops = here?.staysOn
        ? [...Array.from({ length: jobs - 1 }, runOnNewWorker), keepRunning(runHere)]
        : Array.from({ length: jobs }, () => keepRunning((task) => this.run(task)));
      Promise.all(loops).then(() => resolve(), reject);
    });
  }

  /** Does one task on a worker that is free, or else on a new one. */
  async run(task: Task): Promise<Result> {
    const worker = this.idle.pop() ?? (await this.start());
    return this.runOn(worker, task).finally(() => this.workers.has(worker) && this.idle.push(worker));
  }

  private async start(): Promise<PoolWorker> {
    const { module, setup, heap, beforeStart } = this.options;
    beforeStart?.();
    const worker = new PoolWorker(heap);
    this.workers.add(worker);
    worker.setupReport = await worker.give({ module, setup });
    return worker;
  }

  private async runOn(worker: PoolWorker, task: Task): Promise<Result> {
    const { onProgress, onMistake, onCrash, isSpent } = this.options;
    const { setupReport } = worker;
    const isReady = setupReport !== undefined && setupReport.mistake === undefined && setupReport.fault === undefined;
    const report = isReady
      ? await worker.give<Result>({ task }, (progress) => onProgress?.(progress, task))
      : setupReport;
    const isFit = report && isReady && !(report.result && isSpent?.(report.result));
    if (!isFit && this.workers.delete(worker)) worker.end();
    if (report === undefined) {
      if (isReady && onCrash) return onCrash();
      throw worker.lastError ?? new InputError('a worker was ended before it had finished');
    }
    if (report.fault !== undefined) throw Object.assign(new Error('a worker failed'), { stack: report.fault });
    if (report.mistake === undefined) return report.result!;
    if (onMistake) return onMistake(report.mistake, report.result);
    throw new InputError(report.mistake);
  }

  /** Has every worker that is free do the same task. */
  runOnEach(task: Task): Promise<Result[]> {
    return Promise.all([...this.idle].map(() => this.run(task)));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.workers].map((worker) => worker.end()));
  }
}
