import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import { Pool } from '../pool/pool';
import type { Tally } from '../tally';
import type { JobOutcome } from './job';
import { connect, queueLibraries, RedisAddress } from './redis';
import { PREFIX, SweepRegistry } from './registry';

export interface WorkerOptions {
  /** The URL of the Redis. */
  readonly queue: string;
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
  const { jobs, lease, idle = Number.POSITIVE_INFINITY, signal, onNews } = options;
  const address = new RedisAddress(options.queue);
  const redis = await connect(address);
  const registry = new SweepRegistry(redis);
  const { Worker, WaitingError, ErrorCode } = queueLibraries();
  const refused = new Set<string>();
  let seeds = 0;
  let lastTrouble = '';

  function reportTrouble(error: unknown): undefined {
    // A sweep that ends early clears away the jobs that are still running.
    if ([ErrorCode.JobNotExist, ErrorCode.JobLockNotExist].includes(Object(error).code)) return;
    const trouble = address.explain(error);
    if (trouble !== lastTrouble) onNews(`Trouble with Redis at ${address.shown} (${trouble}); trying again.`);
    lastTrouble = trouble;
  }

  /** `undefined` while Redis is away. A refusal is forgotten with its sweep, since the files here may change. */
  async function acceptableSweeps(): Promise<string[] | undefined> {
    const open = await registry.openSweeps().catch(reportTrouble);
    for (const sweep of refused) if (open && !open.includes(sweep)) refused.delete(sweep);
    return open?.filter((sweep) => !refused.has(sweep));
  }

  /** Seeds run in threads, which leaves this one free to renew leases. New threads load the files afresh. */
  async function serve(sweep: string): Promise<void> {
    onNews(`Joining ${sweep}.`);
    const pool = new Pool<unknown, JobOutcome>({ jobs, module: require.resolve('./job') });
    const runOne = async (job: Job, token?: string): Promise<Tally> => {
      const outcome = await pool.run(job.data);
      if ('tally' in outcome) {
        seeds += outcome.tally.seeds;
        return outcome.tally;
      }
      await worker.pause(true);
      await job.moveToWait(token);
      if (!refused.has(sweep)) {
        refused.add(sweep);
        onNews(`Refusing ${sweep}: ${outcome.refusal}.`);
        await registry.refuse(sweep, `A worker on ${hostname()} refuses this sweep: ${outcome.refusal}.`);
      }
      throw new WaitingError();
    };
    const worker = new Worker(sweep, runOne, {
      connection: address.options,
      prefix: PREFIX,
      concurrency: jobs,
      lockDuration: Math.ceil(lease),
      stalledInterval: Math.ceil(lease / 2),
      maxStalledCount: MAX_TAKEOVERS,
    });
    worker.on('error', reportTrouble);
    let open: string[] | undefined;
    do {
      await sleep(POLL_MILLISECONDS);
      open = await acceptableSweeps();
    } while (!signal.aborted && open?.includes(sweep));
    // Without Redis, the jobs in hand could not be handed in.
    await worker.close(open === undefined);
    await pool.close();
  }

  try {
    onNews(`Waiting for sweeps at ${address.shown}.`);
    for (let busyAt = performance.now(); !signal.aborted && performance.now() - busyAt < idle; ) {
      const [sweep] = (await acceptableSweeps()) ?? [];
      await (sweep === undefined ? sleep(POLL_MILLISECONDS) : serve(sweep));
      if (sweep !== undefined) busyAt = performance.now();
    }
    return seeds;
  } finally {
    redis.disconnect();
  }
}
