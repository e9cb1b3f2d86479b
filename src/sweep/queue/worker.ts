import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import { Pool } from '../pool/pool';
import type { Tally } from '../tally';
import type { JobOutcome } from './job';
import { connect, queueLibraries, RedisAddress } from './redis';
import { PREFIX, SweepRegistry } from './registry';

export interface WorkerOptions {
  readonly url: string;
  readonly jobs: number;
  /** Milliseconds for which this worker may fall silent before its jobs go to others. */
  readonly lease: number;
  /** Leave after this many milliseconds without a sweep to serve. */
  readonly idle?: number;
  /** Once this is aborted, finish the jobs in hand and leave. */
  readonly signal: AbortSignal;
  onNews(line: string): void;
}

const POLL_MILLISECONDS = 250;
/** How many workers a job may outlive before the sweep runs that job itself. */
const MAX_TAKEOVERS = 20;

/** Serves sweeps, one at a time and the oldest first. Returns the number of seeds that were run. */
export async function work(options: WorkerOptions): Promise<number> {
  const address = new RedisAddress(options.url);
  const redis = await connect(address);
  try {
    options.onNews(`Waiting for sweeps at ${address.shown}.`);
    return await new QueueWorker(address, new SweepRegistry(redis), options).run();
  } finally {
    redis.disconnect();
  }
}

class QueueWorker {
  private seeds = 0;
  private refused = new Set<string>();
  private lastMessage = '';

  constructor(
    private readonly address: RedisAddress,
    private readonly registry: SweepRegistry,
    private readonly options: WorkerOptions,
  ) {}

  async run(): Promise<number> {
    const { signal, idle = Number.POSITIVE_INFINITY } = this.options;
    for (let busyAt = performance.now(); !signal.aborted && performance.now() - busyAt < idle; ) {
      const [sweep] = (await this.acceptableSweeps()) ?? [];
      if (sweep === undefined) {
        await sleep(POLL_MILLISECONDS);
      } else {
        await this.serve(sweep);
        busyAt = performance.now();
      }
    }
    return this.seeds;
  }

  /** `undefined` while Redis is away. A refusal is forgotten with its sweep, since the files here may change. */
  private async acceptableSweeps(): Promise<string[] | undefined> {
    const open = await this.registry.openSweeps().catch((error: unknown) => this.reportError(error));
    if (!open) return undefined;
    for (const sweep of this.refused) if (!open.includes(sweep)) this.refused.delete(sweep);
    return open.filter((sweep) => !this.refused.has(sweep));
  }

  /** Seeds run in threads, which leaves this one free to renew leases. New threads load the files afresh. */
  private async serve(sweep: string): Promise<void> {
    const { jobs, lease, signal, onNews } = this.options;
    onNews(`Joining ${sweep}.`);
    const { Worker, WaitingError } = queueLibraries();
    const pool = new Pool<unknown, JobOutcome>({ jobs, module: require.resolve('./job') });
    const runOne = async (job: Job, token?: string): Promise<Tally> => {
      const outcome = await pool.run(job.data);
      if ('tally' in outcome) {
        this.seeds += outcome.tally.seeds;
        return outcome.tally;
      }
      await worker.pause(true);
      await job.moveToWait(token);
      await this.refuse(sweep, outcome.refusal);
      throw new WaitingError();
    };
    const worker = new Worker(sweep, runOne, {
      connection: this.address.options,
      prefix: PREFIX,
      concurrency: jobs,
      lockDuration: Math.ceil(lease),
      stalledInterval: Math.ceil(lease / 2),
      maxStalledCount: MAX_TAKEOVERS,
    });
    worker.on('error', (error) => this.reportError(error));
    let open: string[] | undefined;
    do {
      await sleep(POLL_MILLISECONDS);
      open = await this.acceptableSweeps();
    } while (!signal.aborted && open?.includes(sweep));
    // Without Redis, the jobs in hand could not be handed in.
    await worker.close(open === undefined);
    await pool.close();
  }

  private async refuse(sweep: string, reason: string): Promise<void> {
    if (this.refused.has(sweep)) return;
    this.refused.add(sweep);
    this.options.onNews(`Refusing ${sweep}: ${reason}.`);
    await this.registry.refuse(sweep, `A worker on ${hostname()} refuses this sweep: ${reason}.`);
  }

  private reportError(error: unknown): undefined {
    const { JobNotExist, JobLockNotExist } = queueLibraries().ErrorCode;
    // A sweep that ends early clears away the jobs that are still running.
    if ([JobNotExist, JobLockNotExist].includes(Object(error).code)) return;
    const message = this.address.explain(error);
    if (message === this.lastMessage) return;
    this.lastMessage = message;
    this.options.onNews(`Trouble with Redis at ${this.address.shown} (${message}); trying again.`);
  }
}
