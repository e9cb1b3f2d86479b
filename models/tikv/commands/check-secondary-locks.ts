import { type Answer, type Ask, TOO_OLD } from '../messages';
import type { Draft } from '../store/draft';
import { raiseMaxTs } from '../store/max-ts';
import { isOvertaken, ownLock, recordedFate } from '../store/records';
import type { Store } from '../types';

/**
 * Called by `runCommand`. Finds out whether these keys of an async commit were prewritten, and fences any key that was
 * not, so that a late prewrite fails.
 */
export function checkSecondaryLocks(
  store: Store,
  draft: Draft,
  { keys, startTs }: Ask<'check_secondary_locks'>,
): Answer<'check_secondary_locks'> {
  raiseMaxTs(store, startTs);
  const minCommitTimestamps: number[] = [];
  for (const key of keys) {
    const row = draft.row(key);
    const lock = ownLock(row, startTs);
    if (lock?.mutation) {
      minCommitTimestamps.push(lock.secondaries ? lock.minCommitTs : 0);
      continue;
    }
    const fate = recordedFate(row, startTs);
    if (fate?.status === 'committed') return fate;
    if (isOvertaken(store, startTs)) return TOO_OLD;
    store.rules.rollBackKey(store, row, startTs, true);
    return { status: 'rolled-back' };
  }
  return { status: 'prewritten', minCommitTs: asyncCommitTs(minCommitTimestamps) };
}

/** The largest of the locks' timestamps, or 0 if any lock is an ordinary one. */
export function asyncCommitTs(minCommitTimestamps: readonly number[]): number {
  return minCommitTimestamps.includes(0) ? 0 : minCommitTimestamps.reduce((a, b) => Math.max(a, b));
}
