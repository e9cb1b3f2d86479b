import { type Answer, type Ask, DONE } from '../messages';
import { type Draft, spliceRecords } from '../store/draft';
import { ownLock, putRecord, recordAt, recordedFate } from '../store/records';
import type { Row, Store } from '../types';

/**
 * Called by `runCommand` and `resolveLock`. Rolls all the keys back, or none if one has committed, and gives the reply.
 */
export function batchRollback(store: Store, draft: Draft, request: Ask<'batch_rollback'>): Answer<'batch_rollback'> {
  const { keys, startTs } = request;
  for (const key of keys) {
    const row = draft.row(key);
    if (recordedFate(row, startTs)?.status === 'committed') return draft.refuse({ status: 'already-committed' });
    store.rules.rollBackKey(store, row, startTs, ownLock(row, startTs)?.primary === key);
  }
  return DONE;
}

/**
 * Called by each command that rolls a key back. Removes the transaction's lock, and leaves a record even if there was
 * no lock, to refuse a prewrite that is still on its way.
 */
export function rollBackKey(store: Store, row: Row, startTs: number, isProtected: boolean): void {
  if (ownLock(row, startTs)) row.lock = null;
  if (recordedFate(row, startTs)) return;
  store.rules.writeRollback(store, row, startTs, isProtected);
  if (recordAt(row, startTs)?.isProtected) store.rules.listRollback(row, startTs);
}

/**
 * Called by `rollBackKey` for a protected rollback. Notes the rollback in the row's lock. Another transaction's async
 * commit may land on this very timestamp. That commit reads only its own lock, and would otherwise overwrite the
 * rollback record unawares.
 */
export function listRollback(row: Row, startTs: number): void {
  const { lock } = row;
  if (lock?.secondaries && lock.minCommitTs <= startTs)
    row.lock = { ...lock, rollbacks: [...(lock.rollbacks ?? []), startTs] };
}

/** Called by `rollBackKey`. Writes the rollback record, or marks a commit that has its timestamp already. */
export function writeRollback(store: Store, row: Row, startTs: number, isProtected: boolean): void {
  const commit = recordAt(row, startTs);
  if (commit === undefined) {
    store.rules.collapseRollback(store, row, startTs);
    putRecord(row, { ts: startTs, startTs, kind: 'rollback', isProtected: isProtected || undefined });
  } else if (isProtected) {
    store.probe('commit and rollback shared a timestamp');
    putRecord(row, { ...commit, overlapsRollback: true });
  }
}

/**
 * Called by `writeRollback`. Removes the record just below, if that is an unprotected rollback. The newer record
 * refuses the older transaction's optimistic prewrite just as well.
 */
export function collapseRollback(store: Store, row: Row, startTs: number): void {
  const index = row.writes.findLastIndex(({ ts }) => ts < startTs);
  if (index < 0 || row.writes[index].kind !== 'rollback' || row.writes[index].isProtected) return;
  store.probe('rollback record collapsed');
  spliceRecords(row, index, 1);
}
