import type { Ask, Decided, TxnStatus } from '../messages';
import type { Draft } from '../store/draft';
import { raiseMaxTs } from '../store/max-ts';
import { ownLock, recordedFate } from '../store/records';
import type { Lock, Row, Store } from '../types';

type Request = Ask<'check_txn_status'>;

/** Called by `runCommand` at a primary. Gives what became of a transaction, and ends it if its time is up. */
export function checkTxnStatus(store: Store, draft: Draft, request: Request): TxnStatus {
  const { rules } = store;
  const { key, startTs } = request;
  raiseMaxTs(store, Math.max(startTs, request.callerStartTs, request.currentTs ?? 0));
  const row = draft.row(key);
  const lock = ownLock(row, startTs);
  if (lock && rules.isPrimaryLock(key, lock))
    return rules.checkForcedLock(store, row, lock) ?? rules.checkPrimaryLock(store, row, lock, request);
  if (lock) {
    store.probe('status check reached a former primary');
    if (request.resolvingPessimisticLock || lock.mutation) return { status: 'primary-mismatch' };
    // A prewritten lock names the true primary, so this one was left by a stale request.
    row.lock = null;
  }
  return recordedFate(row, startTs) ?? rules.checkMissingPrimary(store, row, request);
}

/**
 * Called by `checkTxnStatus`. Says whether this lock can decide its transaction. A pessimistic transaction can change
 * its primary, so an old lock may point to what is now a secondary.
 */
export function isPrimaryLock(key: string, lock: Lock): boolean {
  return lock.primary === key;
}

/**
 * Called by `checkTxnStatus` for a primary lock. Gives the outcome that the lock hides, or `undefined` if the lock is
 * valid. A stale request can force a lock over its own transaction's commit. Then the record counts, and the lock goes.
 */
export function checkForcedLock(store: Store, row: Row, lock: Lock): Decided | undefined {
  const fate = lock.isForced && recordedFate(row, lock.startTs);
  if (!fate) return undefined;
  store.probe('status check looked behind a stale forced lock');
  row.lock = null;
  return fate;
}

/**
 * Called by `checkTxnStatus` for a valid primary lock. Removes it if it has expired, or else pushes it above the
 * caller, and gives the status.
 */
export function checkPrimaryLock(store: Store, row: Row, lock: Lock, request: Request): TxnStatus {
  const { currentTime, callerStartTs } = request;
  const { minCommitTs, secondaries } = lock;
  if (secondaries && !request.forceSyncCommit) {
    // An async commit may have committed already, so it can be neither pushed nor rolled back from here.
    const isExpired = currentTime === 'infinite' || store.expired(lock.ttl);
    return isExpired ? { status: 'async-expired', minCommitTs, secondaries } : { status: 'alive', isPushed: false };
  }
  if (currentTime === 'infinite' || (currentTime === 'now' && store.expired(lock.ttl))) {
    if (lock.mutation === null && request.resolvingPessimisticLock) {
      store.probe('expired pessimistic lock released');
      row.lock = null;
      return { status: 'lock-released' };
    }
    store.probe('expired primary rolled back');
    store.rules.rollBackKey(store, row, lock.startTs, true);
    return { status: 'rolled-back' };
  }
  if (minCommitTs <= callerStartTs)
    row.lock = { ...lock, minCommitTs: Math.max(callerStartTs + 1, request.currentTs ?? 0) };
  return { status: 'alive', isPushed: true };
}

/**
 * Called by `checkTxnStatus` when the primary has neither lock nor record. Gives the status. A rollback that it reports
 * has to be final.
 */
export function checkMissingPrimary(store: Store, row: Row, request: Request): TxnStatus {
  if (!request.rollbackIfNotExist) return { status: 'txn-not-found' };
  // The owner may be running still, with another primary.
  if (request.resolvingPessimisticLock) return { status: 'lock-released' };
  store.probe('missing primary fenced');
  store.rules.fencePrimary(store, row, request.startTs);
  return { status: 'rolled-back' };
}

/**
 * Called by `checkMissingPrimary`. Records the rollback. The primary's prewrite may be on its way. Nothing but this
 * record stops it.
 */
export function fencePrimary(store: Store, row: Row, startTs: number): void {
  store.rules.rollBackKey(store, row, startTs, true);
}
