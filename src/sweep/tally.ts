import type { z } from 'zod';
import { AUDIT_ID, jobTransactionId, type RunHistory, type TransactionRecord, writerOf } from '../history/run';
import { noteOperations } from '../run/operations-tried';
import type { SimulatedRun } from '../simulate/simulate';
import { addBasis, emptyBasis } from '../support/basis';
import { byName } from '../support/by-name';
import { InputError } from '../support/input-error';
import type { tallySchema } from './schemas';

export type Tally = z.output<typeof tallySchema>;

const FIRST_JOB_ID = jobTransactionId(0, 0);
const SUMS = { seeds: 0, steps: 0, idleSteps: 0, transactions: 0, committed: 0, committedWriters: 0, inconclusive: 0 };

export function emptyTally(): Tally {
  return {
    ...SUMS,
    faults: byName(),
    probes: byName(),
    rules: byName(),
    digest: [0, 0],
    windows: byName(),
    causes: byName(),
    basis: emptyBasis(),
    stopped: false,
  };
}

function add(counts: Record<string, number>, name: string, count: number): void {
  counts[name] = (counts[name] ?? 0) + count;
}

function addWindow({ windows }: Tally, phase: string, fault: string, count: number): void {
  windows[phase] ??= byName();
  add(windows[phase], fault, count);
}

function addDigest({ digest }: Tally, high: number, low: number): void {
  digest[0] = (digest[0] + high) >>> 0;
  digest[1] = (digest[1] + low) >>> 0;
}

export function addCause({ causes }: Tally, property: string, seed: number, count = 1): void {
  const known = causes[property];
  causes[property] = { seed: Math.min(seed, known?.seed ?? seed), count: count + (known?.count ?? 0) };
}

/** Counts all of a run but its verdict. */
export function addRun(tally: Tally, run: SimulatedRun): void {
  tally.seeds++;
  tally.steps += run.steps;
  tally.idleSteps += run.idleSteps;
  for (const transaction of run.history.transactions) {
    if (transaction.id === AUDIT_ID) continue;
    tally.transactions++;
    if (transaction.outcome === 'committed') tally.committed++;
    if (transaction.id < FIRST_JOB_ID && hasCommittedWrite(transaction, run.history)) tally.committedWriters++;
  }
  noteOperations(addBasis(tally.basis, run.basis), run.setup, run.history, run.calmUntil);
  addDigest(tally, run.digest.high, run.digest.low);
  for (const [fault, count] of run.faults) add(tally.faults, fault, count);
  for (const probe of run.probes) add(tally.probes, probe, 1);
  for (const [request, handled, fault] of run.windows)
    addWindow(tally, `${request} ${handled ? 'handled' : 'sent'}`, fault, 1);
}

/** Where the client died before it heard the outcome, the audit tells. */
function hasCommittedWrite({ id, outcome, accesses, completedAt }: TransactionRecord, history: RunHistory): boolean {
  if (outcome === 'committed') return accesses.some(({ kind }) => kind === 'write');
  const audit = history.transactions.at(-1)!;
  const hasDied = completedAt === Number.POSITIVE_INFINITY;
  return hasDied && audit.id === AUDIT_ID && audit.accesses.some(({ tag }) => writerOf(tag) === id);
}

export function mergeTally(tally: Tally, other: Tally): void {
  for (const sum of Object.keys(SUMS) as (keyof typeof SUMS)[]) tally[sum] += other[sum];
  addDigest(tally, ...other.digest);
  for (const table of ['faults', 'probes', 'rules'] as const)
    for (const [name, count] of Object.entries(other[table])) add(tally[table], name, count);
  for (const [phase, faults] of Object.entries(other.windows))
    for (const [fault, count] of Object.entries(faults)) addWindow(tally, phase, fault, count);
  for (const [property, { seed, count }] of Object.entries(other.causes)) addCause(tally, property, seed, count);
  if (other.firstInconclusive !== undefined)
    tally.firstInconclusive = Math.min(other.firstInconclusive, tally.firstInconclusive ?? other.firstInconclusive);
  if (other.coverage) tally.coverage = other.coverage.map((seeds, index) => seeds + (tally.coverage?.[index] ?? 0));
  addBasis(tally.basis, other.basis);
  tally.error ??= other.error;
  tally.stopped ||= other.stopped;
}

export function hasFailure({ causes }: Tally): boolean {
  return Object.keys(causes).length > 0;
}

export function showError({ seed, message }: NonNullable<Tally['error']>): string {
  return seed === undefined ? message : `${message} (on seed ${seed})`;
}

/** An error is bad input, unless that would throw away a failure. */
export function throwLoneError(tally: Tally): void {
  if (tally.error && !hasFailure(tally)) throw new InputError(showError(tally.error));
}
