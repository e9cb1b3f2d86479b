import type { Answer, Ask, PrewriteRefusal, Prewritten } from '../messages';
import type { Draft } from '../store/draft';
import { freshTtl, keyIsLocked, newestTs, ownLock, recordedFate, wasRolledBack } from '../store/records';
import type { Hold, Lock, Mutation, Row, Store } from '../types';
import { asyncCommitTs } from './check-secondary-locks';

type Request = Ask<'prewrite'>;

/**
 * Called by `runCommand`, perhaps again. Locks all the keys or none, or commits them in one phase, and gives the reply.
 */
export function prewrite(store: Store, draft: Draft, request: Request): Answer<'prewrite'> {
  const { rules, volatile } = store;
  const { keys, owner, startTs, primary, async } = request;
  if (async && !volatile.isMaxTsSynced) return { status: 'max-ts-not-synced' };
  const fresh: { key: string; row: Row; mutation: Mutation }[] = [];
  // After a merge, a resent batch can hold keys that were prewritten and keys that were not.
  const earlier: number[] = [];
  let minCommitTs = request.minCommitTs;
  for (const [index, key] of keys.entries()) {
    const row = draft.row(key);
    const answer = rules.admitKey(store, key, row, request, request.holds?.[index] ?? null);
    if (answer === undefined) {
      fresh.push({ key, row, mutation: request.mutations[index] });
      minCommitTs = Math.max(minCommitTs, row.lock?.minCommitTs ?? 0);
    } else if (answer.status === 'prewritten') {
      earlier.push(answer.minCommitTs);
    } else {
      return answer;
    }
  }
  if (fresh.length === 0) return { status: 'prewritten', minCommitTs: asyncCommitTs(earlier) };

  const commitTs = rules.computeCommitTs(store, request, minCommitTs);
  draft.memoryLock = commitTs;
  for (const { key, row, mutation } of fresh) {
    row.lock = {
      owner,
      startTs,
      primary,
      mutation,
      ttl: freshTtl(store, owner, key),
      minCommitTs: commitTs ?? minCommitTs,
      secondaries: commitTs === undefined ? undefined : key === primary ? async!.secondaries : [],
    };
  }
  if (commitTs === undefined || !async!.tryOnePc || earlier.length > 0)
    return { status: 'prewritten', minCommitTs: asyncCommitTs([...earlier, commitTs ?? 0]) };
  store.probe('committed in one phase');
  for (const { key, row } of fresh) rules.commitKey(store, draft, key, row, commitTs);
  draft.committed = { owner, commitTs, isCommitPoint: true };
  return { status: 'committed', commitTs };
}

/** Called by `prewrite` for each key. Gives nothing if the key is to be locked now, and otherwise the answer for it. */
export function admitKey(
  store: Store,
  key: string,
  row: Row,
  request: Request,
  hold: Hold | null,
): Prewritten | PrewriteRefusal | undefined {
  const { rules } = store;
  const repeated = rules.earlierPrewrite(store, row, request.startTs);
  if (repeated) return repeated;
  if (hold?.kind === 'unlocked') return rules.checkUnlockedKey(store, key, row, request.startTs, hold.forUpdateTs);
  const lock = ownLock(row, request.startTs);
  if (hold && lock && !rules.isLockAsGranted(lock, hold.forUpdateTs)) {
    store.probe('prewrite refused a lock that a stale request had forced');
    return { status: 'pessimistic-lock-not-found', key };
  }
  return rules.checkPrewrite(store, key, row, request);
}

/**
 * Called by `admitKey` for a fair lock. Says whether the lock is the one that the client was granted. A lock that was
 * lost can be forced again by a stale request, over commits of which the client has not heard.
 */
export function isLockAsGranted(lock: Lock, forUpdateTs: number): boolean {
  return lock.forUpdateTs === forUpdateTs;
}

/**
 * Called by `admitKey` for a key that is held through its guard. Gives the refusal, or `undefined`. The guard's lock
 * keeps other writers out, but not this transaction's own late requests.
 */
export function checkUnlockedKey(
  store: Store,
  key: string,
  row: Row,
  startTs: number,
  forUpdateTs: number,
): PrewriteRefusal | undefined {
  if (startTs < store.durable.lockFloor) return { status: 'too-old', key };
  if (row.lock) return { ...keyIsLocked(store, key, row.lock), key };
  if (wasRolledBack(row, startTs)) {
    store.probe('rollback record refused an unlocked key');
    return { status: 'write-conflict', key };
  }
  const newest = row.writes.findLast(({ kind }) => kind !== 'rollback');
  return newest && newest.ts > forUpdateTs ? { status: 'pessimistic-lock-not-found', key } : undefined;
}

/**
 * Called first by `admitKey`. Gives `undefined` unless the key was prewritten before. A repeated prewrite gets the
 * answer that the first did, even if the transaction has been committed since.
 */
export function earlierPrewrite(store: Store, row: Row, startTs: number): Prewritten | undefined {
  const lock = ownLock(row, startTs);
  if (lock?.mutation) {
    store.probe('repeated prewrite found its lock');
    return { status: 'prewritten', minCommitTs: lock.secondaries ? lock.minCommitTs : 0 };
  }
  const fate = recordedFate(row, startTs);
  if (fate?.status !== 'committed') return undefined;
  store.probe('repeated prewrite found its commit record');
  return fate;
}

/** Called last by `admitKey`. Gives the refusal, or `undefined` if the key may be locked. */
export function checkPrewrite(store: Store, key: string, row: Row, request: Request): PrewriteRefusal | undefined {
  const { startTs } = request;
  if (startTs < store.durable.lockFloor) return { status: 'too-old', key };
  if (request.isPessimistic) {
    // The lock has kept other writers out since it was checked for conflicts.
    if (ownLock(row, startTs) || store.rules.mayAmendLostLock(store, row, startTs)) return undefined;
    store.probe('prewrite refused for a lost pessimistic lock');
    return { status: 'pessimistic-lock-not-found', key };
  }
  if (row.lock) return { ...keyIsLocked(store, key, row.lock), key };
  // A commit at exactly `startTs` is in the snapshot, so it is no conflict.
  const isRolledBack = wasRolledBack(row, startTs);
  if (!isRolledBack && newestTs(row) <= startTs) return undefined;
  store.probe(isRolledBack ? 'rollback record refused a late prewrite' : 'write conflict');
  return { status: 'write-conflict', key };
}

/**
 * Called by `checkPrewrite`. Says whether the prewrite may go ahead without its pessimistic lock. Losing a pessimistic
 * lock did no harm if nothing has happened to the key since the transaction began.
 */
export function mayAmendLostLock(store: Store, row: Row, startTs: number): boolean {
  if (row.lock !== null || newestTs(row) >= startTs) return false;
  store.probe('prewrite amended a lost pessimistic lock');
  return true;
}

/**
 * Called by `prewrite`. Gives the least timestamp at which an async commit of these keys is safe. With `undefined`,
 * they get ordinary locks.
 */
export function computeCommitTs(store: Store, { async }: Request, minCommitTs: number): number | undefined {
  if (async === undefined) return undefined;
  const commitTs = Math.max(minCommitTs, store.volatile.maxTs + 1);
  if (commitTs <= async.maxCommitTs) return commitTs;
  store.probe('fell back to two-phase commit');
  return undefined;
}
