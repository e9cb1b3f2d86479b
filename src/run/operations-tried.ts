import { auditOf, type RunHistory, writerOf } from '../history/run';
import { addOnce, type Basis } from '../support/basis';
import type { Operation } from '../workload/workload';
import type { Setup } from './scenario';

/** The operations that were always refused, or that doomed their transaction even with no rival or fault to blame. */
export function failingOperations({ refused, returned, failedAlone, committed }: Basis): string[] {
  const suspects = new Set([...refused.filter((op) => !returned.includes(op)), ...failedAlone]);
  return [...suspects].filter((op) => !committed.includes(op)).sort();
}

/** Notes which operations committed, and which failed with no rival and before the first fault, at `calmUntil`. */
export function noteOperations(
  basis: Basis,
  { transactions: planned }: Setup,
  history: RunHistory,
  calmUntil = Infinity,
): void {
  const isNew = ({ op }: Operation): boolean => op !== 'abort' && !basis.committed.includes(op);
  const news = planned.filter(
    ({ operations }) => operations.some(isNew) && operations.every(({ op }) => op !== 'abort'),
  );
  if (news.length === 0) return;
  const operationsOf = new Map(news.map(({ id, operations }) => [id, operations]));
  const survivors = new Set(auditOf(history)?.accesses.map(({ tag }) => writerOf(tag)));
  const { transactions } = history;
  let busyUntil = 0;
  for (const [at, { id, outcome, invokedAt, completedAt }] of transactions.entries()) {
    const wasAlone = busyUntil < invokedAt && completedAt <= calmUntil && completedAt < transactions[at + 1]?.invokedAt;
    busyUntil = Math.max(busyUntil, completedAt);
    const part = outcome === 'committed' || survivors.has(id) ? basis.committed : wasAlone && basis.failedAlone;
    if (part) for (const { op } of operationsOf.get(id) ?? []) addOnce(part, op);
  }
}
