import { type Answer, type Ask, DONE, TOO_OLD } from '../messages';
import type { Draft } from '../store/draft';
import { ownLock, putRecord, recordAt, recordedFate } from '../store/records';
import type { Row, Store } from '../types';

export function commit(store: Store, draft: Draft, { keys, startTs, commitTs }: Ask<'commit'>): Answer<'commit'> {
  for (const key of keys) {
    const row = draft.row(key);
    const lock = ownLock(row, startTs);
    if (lock?.mutation) {
      if (lock.minCommitTs > commitTs) return draft.refuse({ status: 'commit-ts-expired' });
      store.rules.commitKey(store, draft, key, row, commitTs);
    } else if (recordedFate(row, startTs)?.status !== 'committed') {
      // Below the safe point the commit record may have been collected, so its absence proves nothing.
      return draft.refuse(startTs < store.durable.safePoint ? TOO_OLD : { status: 'txn-lock-not-found' });
    }
  }
  return DONE;
}

/** Turns the row's lock into a write record. A pessimistic lock has nothing to commit, and just goes. */
export function commitKey(store: Store, draft: Draft, key: string, row: Row, commitTs: number): void {
  const { owner, startTs, primary, mutation, secondaries } = row.lock!;
  row.lock = null;
  if (mutation === null) return;
  // A computed commit timestamp can be another transaction's start, whose rollback then shares the slot.
  const overlapsRollback = recordAt(row, commitTs)?.kind === 'rollback' || undefined;
  if (overlapsRollback) store.probe('commit and rollback shared a timestamp');
  putRecord(row, { ts: commitTs, startTs, ...mutation, overlapsRollback });
  // An async commit was decided by its prewrites.
  const isCommitPoint = (key === primary && !secondaries) || draft.committed?.isCommitPoint === true;
  draft.committed = { owner, commitTs, isCommitPoint };
}
