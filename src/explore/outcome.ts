import type { Violation } from '../check/violation';
import type { RunHistory } from '../history/run';

/**
 * What clients saw of a run, as text: each transaction's reads, writes and outcome, which transactions had been
 * acknowledged when it began, and the property that was broken. Timestamps are left out.
 */
export function outcomeOf({ transactions }: RunHistory, violation: Violation | undefined): string {
  const byId = transactions.toSorted((a, b) => a.id - b.id);
  const seen = byId.map(({ id, outcome, accesses, invokedAt }) => ({
    id,
    outcome,
    accesses: accesses.map(({ kind, key, value, tag }) => [kind, key, value, tag]),
    after: byId.filter(({ completedAt }) => completedAt < invokedAt).map((earlier) => earlier.id),
  }));
  return JSON.stringify([seen, violation?.property]);
}
