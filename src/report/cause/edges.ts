import type { Anomaly, AnomalyEdge } from '../../check/graph/anomaly';
import type { Violation } from '../../check/violation';
import { showValue, writerOf } from '../../history/run';
import { transactionName } from '../../run/client';
import type { RunIndex } from './run-index';

/**
 * The anomaly, if it is the violation's own. Two checkers look at a run, and in a long one the second may find its
 * cycle among quite other transactions.
 */
export function ownAnomaly({ anomaly, transactions }: Violation): Anomaly | undefined {
  const blamed = new Set(transactions);
  const shared = [...blamed].filter((id) => anomaly?.transactions.includes(id));
  const isDrawn = !anomaly?.edges?.length || anomaly.edges.some(({ from }) => blamed.has(from));
  return isDrawn && shared.length > 0 && shared.length >= Math.min(2, blamed.size) ? anomaly : undefined;
}

/** The step that makes an edge true: the read, the overwriting commit, or the later transaction's first step. */
export function stepOfEdge(index: RunIndex, { kind, from, to, key, sentence }: AnomalyEdge): number | undefined {
  const later = transactionName(to);
  const { begin, commitPoints, end } = index.milestones(later);
  if (kind !== 'ww' && kind !== 'wr' && kind !== 'rw') return begin;
  if (kind === 'ww') {
    const writes = (_: unknown, step: number): boolean =>
      index.ownerOf(step) === later && index.cells.keysChangedAt(step).includes(`${key}`);
    return commitPoints[0] ?? index.steps(writes).at(-1) ?? end;
  }
  const reader = index.run.history.transactions.find(({ id }) => id === (kind === 'wr' ? to : from))!;
  const reads = reader.accesses.filter((access) => access.kind === 'read' && access.key === key);
  const isBy = (tag: number, id: number): boolean => tag > 0 && writerOf(tag) === id;
  const candidates = reads.filter(({ tag }) =>
    kind === 'wr' ? isBy(tag, from) || tag < 0 : !isBy(tag, to) && !isBy(tag, from),
  );
  // Below snapshot isolation, a transaction may read several versions of one key. The sentence says which is meant.
  const read = candidates.find(({ value }) => sentence.includes(` ${showValue(value)}`)) ?? candidates[0];
  return read && index.accesses.get(read);
}
