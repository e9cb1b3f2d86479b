import type { Outcome } from './observed';

/** What a workload stores under a key. */
export type Value = number | string | readonly number[];

/** A value with the tag that tells it from every other write. Models store it and hand it back, and never look inside. */
export interface Version {
  readonly value: Value;
  readonly tag: number;
}

export const INITIAL_TAG = 0;
/** The tag of a read that found nothing. */
export const ABSENT_TAG = -1;
export const MAX_WRITES_PER_TRANSACTION = 9_999;
/** The final audit's id. Other transactions count from 1. */
export const AUDIT_ID = 0;

/** The ids of jobs' transactions lie above those of any workload, a block to each job. */
const IDS_PER_JOB = 10_000_000;

/** Jobs count from 1, and the closing job is 0. */
export function jobTransactionId(job: number, serial: number): number {
  return (job + 1) * IDS_PER_JOB + serial;
}

export function isClosingTransaction(id: number): boolean {
  return Math.floor(id / IDS_PER_JOB) === 1;
}

export function tagOf(transaction: number, write: number): number {
  return transaction * (MAX_WRITES_PER_TRANSACTION + 1) + write;
}

/** Easy to read: T3's second write is 32. Past the ninth it is the negated tag, which cannot collide with those. */
export function uniqueValue(transaction: number, write: number): number {
  return write < 10 ? transaction * 10 + write : -tagOf(transaction, write);
}

export function writerOf(tag: number): number {
  return Math.floor(tag / (MAX_WRITES_PER_TRANSACTION + 1));
}

/** One read or write. A scan is a read of each key in its range, absent ones included. */
export interface Access {
  readonly kind: 'read' | 'write';
  readonly key: string;
  /** `null` for a key that is absent, or being deleted. */
  readonly value: Value | null;
  readonly tag: number;
  /** Set for a locking read. Nobody else may commit a write to its key between the read and this one's commit. */
  readonly locking?: true;
  /** Set for a key that a scan did not find. */
  readonly scanned?: true;
  /** Set for a write that adds to a list unseen. `value` then holds only what it adds. */
  readonly appended?: true;
}

export interface TransactionRecord {
  readonly id: number;
  readonly client: number;
  readonly accesses: Access[];
  /** `unknown` until the client says otherwise. */
  outcome: Outcome;
  /** The model's claims, which the checkers test against what was read. */
  startTs: number | undefined;
  commitTs: number | undefined;
  /** Also a claim: the transaction is one read, of the newest commit, and has no snapshot. */
  readsLatest?: true;
  /** Also a claim: the keys that it locked as it ran, each with the timestamp from which it held the lock. */
  lockedAt?: Map<string, number>;
  /**
   * Places in the real-time order. `completedAt` is infinite until the client reports an outcome. The explorer counts
   * on two things: a verdict depends on `completedAt` only for a commit or with `readsLatest`, and a run that fails
   * still fails with more of its transactions in order.
   */
  readonly invokedAt: number;
  completedAt: number;
  /** Likewise, for a transaction that wrote, in a model that promises to order commits. */
  commitCalledAt?: number;
  /** What a job's transaction was for, such as `parse of a`. */
  purpose?: string;
}

/** All that the checkers see of a run. */
export interface RunHistory {
  readonly initial: ReadonlyMap<string, Value>;
  /** In order of invocation. The audit, if it ran, is last, after any earlier tries that read something else. */
  readonly transactions: readonly TransactionRecord[];
  /** @internal Whether any access is `appended`. */
  readonly hasAppends?: boolean | undefined;
  /** The first timestamp that was issued out of order, if any was. */
  readonly regression: { readonly issued: number; readonly after: number } | undefined;
}

/** The audit, if it read every key and committed. */
export function auditOf({ transactions }: RunHistory): TransactionRecord | undefined {
  const last = transactions.at(-1);
  return last?.id === AUDIT_ID && last.outcome === 'committed' ? last : undefined;
}

/** The record of a transaction that has only just begun. */
export function invoked(id: number, client: number, invokedAt: number): TransactionRecord {
  const completedAt = Number.POSITIVE_INFINITY;
  return {
    id,
    client,
    accesses: [],
    outcome: 'unknown',
    startTs: undefined,
    commitTs: undefined,
    invokedAt,
    completedAt,
  };
}

/** `W2.1` is the first transaction of the second job, or worker, and `R1` that of the closing job. */
export function nameOf(id: number): string {
  if (id < IDS_PER_JOB) return id === AUDIT_ID ? 'the audit' : `T${id}`;
  const job = Math.floor(id / IDS_PER_JOB) - 1;
  return `${job === 0 ? 'R' : `W${job}.`}${id % IDS_PER_JOB}`;
}

export function showValue(value: Value | null): string {
  if (value === null) return 'nothing';
  return typeof value === 'object' ? `[${value.join(' ')}]` : String(value);
}
