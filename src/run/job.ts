import type { Violation } from '../check/violation';
import { jobTransactionId, nameOf } from '../history/run';
import { beginAs, type Process } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import type { Trace } from '../kernel/trace';
import type { Job } from '../model/model';
import { MAX_CLIENTS } from '../model/settings';
import { type Unknown, unknown } from '../support/verdict';
import { fork, graceOf, type QuiescentState, stateOf } from './audit';
import { runTransaction } from './client';
import type { Journal } from './journal';
import { lackOfProgress, settle } from './progress';
import { report } from './recorded-store';
import { allKeys, type Setup } from './scenario';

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

/** Every transaction counts as progress, so only a limit ends a job that never runs out of them. */
function mostJobTransactions(itemsOfWork: number): number {
  return 10_000 + 200 * itemsOfWork;
}

export function hasRunAway({ transactions, keys }: Setup, journal: Journal): boolean {
  return journal.transactions.length > mostJobTransactions(transactions.length + keys.length);
}

/** Runs the model's closing job, if it has one, on a copy of the servers. Gives them as it leaves them. */
export function runClosingJob(
  setup: Setup,
  rest: QuiescentState,
  journal: Journal,
  trace?: Trace,
): QuiescentState | Violation | Unknown {
  const job = setup.model.closingJob;
  if (job === undefined) return rest;
  const order = fork(rest, journal, trace);
  const { world } = order;
  const process = world.addClient(job.name, runJob, { setup, job, number: 0 } satisfies JobPlan);
  const before = journal.transactions.length;
  const isOver = (): boolean => journal.transactions.length - before > mostJobTransactions(allKeys(setup).length);
  const standstill = settle(order, setup.settings, {
    progress: () => journal.clock,
    isReached: () => process.waitsFor === 'nothing',
    grace: graceOf(setup, rest.system),
    isOver,
  });
  if (standstill) return lackOfProgress(`${job.name} got no further`, standstill);
  if (isOver()) {
    const last = nameOf(journal.transactions.at(-1)!.id);
    return unknown(`the budget for progress ran out: ${job.name} was still beginning transactions at ${last}`);
  }
  // A copy holds only the rows that were touched.
  const states = world.serverStates().map(({ rows, durable, volatile }, index) => ({
    rows: new Map([...rest.states[index].rows, ...rows]),
    durable,
    volatile,
  }));
  return { ...stateOf(world, rest), states };
}

/**
 * A job keeps a run from ending, as a client does, only while it is in a transaction. The journal is slow to make in a
 * search.
 */
export function isIdleJob(body: unknown, actor: string, journalOf: () => Journal): boolean {
  return body === runJob && !journalOf().isOpen(actor);
}
