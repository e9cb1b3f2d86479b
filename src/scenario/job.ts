import type { Violation } from '../check/violation';
import { jobTransactionId, nameOf } from '../history/run';
import { beginAs, type Process } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import type { Stepper } from '../kernel/stepper';
import { runTransaction } from './client';
import type { Journal } from './journal';
import type { Job } from './model';
import { report } from './recorded-store';
import { allKeys, type Setup } from './scenario';
import { MAX_CLIENTS } from './settings';

export interface JobPlan {
  readonly setup: Setup;
  readonly job: Job<object, unknown>;
  /** Counts from 1. The closing job's is 0. */
  readonly number: number;
}

/** The body of every job. Its transactions are recorded like a client's, so that every checker covers them. */
export function runJob(client: Client<object>, { setup, job, number }: JobPlan): Process<unknown> {
  return job.run(client, function* (serial, body) {
    const id = jobTransactionId(number, serial);
    const name = nameOf(id);
    const declare = (purpose: string): void => report(client, { type: 'purpose', transaction: name, purpose });
    yield* beginAs(name);
    const planned = { id, client: MAX_CLIENTS + 1 + number, operations: [] };
    return yield* runTransaction(client, setup, planned, name, (store, startTs) => body({ store, startTs, declare }));
  });
}

/** Lets every lease run out, then runs the model's closing job, if it has one, in the fair order. */
export function runClosingJob(setup: Setup, stepper: Stepper, journal: Journal): Violation | undefined {
  const job = setup.model.closingJob;
  if (job === undefined) return undefined;
  const patience = 300 + 20 * allKeys(setup).length;
  stepper.waitLong();
  stepper.world.addClient(job.name, runJob, { setup, job, number: 0 } satisfies JobPlan);
  if (stepper.finish(patience, () => journal.clock)) return undefined;
  const message = `With the faults over and every lease run out, ${job.name} got no further in ${patience} steps.`;
  return { property: 'progress', message, transactions: [] };
}
