import { z } from 'zod';
import { localSpec } from '../../load/paths';
import { InputError } from '../../support/input-error';
import { fingerprint } from '../fingerprint';
import { rangeSchema, specSchema } from '../schemas';
import type { Tally } from '../tally';
import { type RangeTask, runTask } from '../worker';

/** What goes through the queue: names and numbers, never code. */
const jobSchema = z.strictObject({
  /** The fingerprint of the code that must run the job. */
  code: z.string(),
  spec: specSchema,
  range: rangeSchema,
  bail: z.boolean().optional(),
  alsoRerun: z.int().optional(),
});

export type RangeJob = z.output<typeof jobSchema>;
export type JobOutcome = { readonly tally: Tally } | { readonly refusal: string };

/** Runs in a worker's thread, so the code that is fingerprinted is the code that the thread has loaded. */
function runJob(data: unknown): JobOutcome {
  let task: RangeTask;
  try {
    task = accept(data);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { refusal: error.message };
  }
  const tally = runTask(task);
  // The worker's machine may be at fault. The sweep runs a failed job's seeds itself, and so finds out.
  if (tally.error) throw new Error(tally.error.message);
  if (!tally.stopped && task.range.first + tally.seeds <= task.range.last)
    throw new Error('the worker was interrupted');
  return { tally };
}

/** @public For the pool. */
export const performer = (): typeof runJob => runJob;

function accept(data: unknown): RangeTask {
  const job = jobSchema.safeParse(data).data;
  if (!job) throw new InputError('the job comes from a different version of percolab');
  const spec = localSpec(job.spec);
  const code = fingerprint(spec);
  if (code !== job.code) throw new InputError(`the code differs: the sweep has ${job.code}, the worker ${code}`);
  return { ...job, spec };
}
