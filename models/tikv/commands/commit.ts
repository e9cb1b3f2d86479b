import { type Answer, type Ask, DONE, TOO_OLD } from '../messages';
import type { Draft } from '../store/draft';
import { isOvertaken, ownLock, putRecord, recordedFate } from '../store/records';
import type { Row, Store } from '../types';

/** Called by `runCommand` and `resolveLock`, perhaps again. Commits all the keys or none, and gives the reply. */
export function commit(store: Store, draft: Draft, { keys, startTs, commitTs }: Ask<'commit'>): Answer<'commit'> {
  for (const key of keys) {
    const row = draft.row(key);
    const lock = ownLock(row, startTs);
    if (lock) {
      if (lock.minCommitTs > commitTs) return draft.refuse({ status: 'commit-ts-expired' });
      store.rules.commitKey(store, draft, key, row, commitTs);
    } else if (recordedFate(row, startTs)?.status !== 'committed') {
      // Below the safe point the commit record may have been collected, so its absence proves nothing.
      return draft.refuse(isOvertaken(store, startTs) ? TOO_OLD : { status: 'txn-lock-not-found' });
    }
  }
  return DONE;
}

/**
 * Called by `commit`, and by `prewrite` in a one-phase commit. Turns the row's lock into a write record. A pessimistic
 * lock has nothing to commit, and just goes.
 */
export function commitKey(store: Store, draft: Draft, key: string, row: Row, commitTs: number): void {
  const { owner, startTs, primary, mutation, secondaries, rollbacks } = row.lock!;
  row.lock = null;
  if (mutation === null) {
    store.probe('commit removed its own pessimistic lock');
    return;
  }
  // A computed commit timestamp can be another transaction's start, and then takes the place of its rollback.
  const overlapsRollback = rollbacks?.includes(commitTs) || undefined;
  if (overlapsRollback) store.probe('commit and rollback shared a timestamp');
  putRecord(row, { ts: commitTs, startTs, ...mutation, overlapsRollback });
  // An async commit was decided by its prewrites.
  const isCommitPoint = (key === primary && !secondaries) || draft.committed?.isCommitPoint === true;
  draft.committed = { owner, commitTs, isCommitPoint };
}
