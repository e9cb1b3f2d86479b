import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from 'bullmq';
import { hash } from '../../load/hash';
import { localSpec } from '../../load/paths';
import { resolveScenario } from '../../load/resolve';
import type { NamedSpec } from '../../run/scenario';
import { mostTransactions } from '../../simulate/draw';
import { InputError } from '../../support/input-error';
import { isInterrupted } from '../../support/interruption';
import { fingerprint } from '../fingerprint';
import type { SeedRange } from '../range';
import { tallySchema, travellingSpec } from '../schemas';
import type { SweepOptions } from '../sweep';
import { emptyTally, mergeTally, type Tally } from '../tally';
import { runTask } from '../worker';
import type { RangeJob } from './job';
import { connect, queueLibraries, RedisAddress } from './redis';
import { PREFIX, SweepRegistry } from './registry';

/** Jobs are queued this far beyond the first that is not yet counted, in batches. */
const JOBS_AHEAD = 2_000;
const JOBS_PER_BATCH = 250;
const POLL_MILLISECONDS = 50;
const RENEW_MILLISECONDS = 1_000;

/**
 * As `sweep`, but workers run the seeds. A job is named by its first seed and results are counted in the order of the
 * seeds, so none is skipped or counted twice, however often a job is run. Results stay in Redis until the sweep ends.
 */
export async function sweepOnQueue(
  spec: NamedSpec,
  url: string,
  options: SweepOptions,
  onNews: (line: string) => void,
): Promise<Tally> {
  const { seeds, bail, time = Number.POSITIVE_INFINITY, onProgress } = options;
  const address = new RedisAddress(url);
  const template = { spec: travellingSpec(spec), code: fingerprint(spec), bail, alsoRerun: seeds.first };
  // What every worker would refuse is refused here.
  const local = localSpec(template.spec);
  const name = `sweep-${hash(JSON.stringify([template, seeds]), 16)}`;
  const size = rangeSize(spec, seeds);
  const jobFrom = (first: number): RangeJob => ({
    ...template,
    range: { first, last: Math.min(seeds.last, first + size - 1) },
  });
  const redis = await connect(address);
  const registry = new SweepRegistry(redis);
  const queue = new (queueLibraries().Queue)<RangeJob>(name, { connection: redis, prefix: PREFIX });
  // A command that meets the same error rejects with it.
  queue.on('error', () => {});
  let unqueued = seeds.first;
  let renewAt = 0;

  /** Queues more jobs, keeps the sweep registered, and gives the job that begins with this seed. */
  async function poll(first: number): Promise<Job | undefined> {
    if (unqueued <= first + JOBS_AHEAD * size) {
      // BullMQ ignores a job with an id that is taken, which is all that resuming needs.
      const jobs = [];
      for (; jobs.length < JOBS_PER_BATCH && unqueued <= seeds.last; unqueued += size) {
        jobs.push({ name: 'seeds', data: jobFrom(unqueued), opts: { jobId: idOf(unqueued) } });
      }
      if (jobs.length > 0) await queue.addBulk(jobs);
    }
    if (performance.now() >= renewAt) {
      renewAt = performance.now() + RENEW_MILLISECONDS;
      await registry.register(name);
      const refusal = await registry.nextRefusal(name);
      if (refusal !== null) onNews(refusal);
    }
    const job = await queue.getJob(idOf(first));
    // Redis has lost the job, or an identical sweep has finished and cleared up.
    if (!job) unqueued = first;
    return job;
  }

  function tallyOf(job: Job, task: RangeJob): Tally {
    const { first, last } = task.range;
    const tally = tallySchema.safeParse(job.returnvalue).data;
    if (tally && (tally.seeds === last - first + 1 || tally.stopped)) return tally;
    // If the scenario is at fault, this shows the error as a sweep without a queue would.
    onNews(`Seeds ${first}..${last} gave no result on a worker (${job.failedReason}), so they are run here.`);
    return runTask({ ...task, spec: local });
  }

  function redisFailed(error: unknown): never {
    throw new InputError(
      `Redis at ${address.shown} failed (${address.explain(error)}); run the same command to resume`,
    );
  }

  try {
    const done = await queue.getCompletedCount().catch(redisFailed);
    onNews(
      `${done > 0 ? `Resuming ${name}, of which ${done} jobs are done,` : `Queueing ${name}`} for \`percolab worker\` at ${address.shown}.`,
    );
    const total = emptyTally();
    const deadline = performance.now() + time;
    for (let first = seeds.first; first <= seeds.last; first = seeds.first + total.seeds) {
      if (total.stopped || isInterrupted() || performance.now() >= deadline) break;
      const job = await poll(first).catch(redisFailed);
      if (job?.finishedOn) mergeTally(total, tallyOf(job, jobFrom(first)));
      else await sleep(POLL_MILLISECONDS);
      onProgress?.(total);
    }
    await registry.unregister(name).catch(redisFailed);
    if (!isInterrupted()) await queue.obliterate({ force: true }).catch(redisFailed);
    return total;
  } finally {
    redis.disconnect();
  }
}

/** Fixed by the sweep alone, so that a restart cuts the seeds in the same places. A job takes a second or less. */
function rangeSize(spec: NamedSpec, { first, last }: SeedRange): number {
  const most = Math.min(1_000, 100_000 / mostTransactions(resolveScenario(spec)));
  return Math.ceil(Math.min(most, Math.max(50, (last - first) / 1_000)));
}

function idOf(firstSeed: number): string {
  return `from-${firstSeed}`;
}
