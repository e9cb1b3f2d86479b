import { type Answer, type Ask, DONE, type Done, TOO_OLD } from '../messages';
import type { Draft } from '../store/draft';
import { raiseMaxTs } from '../store/max-ts';
import { freshTtl, keyIsLocked, newestTs, ownLock, valueAt, wasRolledBack } from '../store/records';
import type { Row, Store } from '../types';

type Request = Ask<'acquire_pessimistic_lock'>;
type Reply = Answer<'acquire_pessimistic_lock'>;

/**
 * Called by `runCommand`. Locks the keys, and reads them at `forUpdateTs`. A fair request moves that up to what it
 * would conflict with.
 */
export function acquirePessimisticLock(store: Store, draft: Draft, asked: Request): Reply {
  const { keys, owner, startTs, primary, isPipelined } = asked;
  if (startTs < store.durable.lockFloor) return TOO_OLD;
  raiseMaxTs(store, asked.forUpdateTs);
  const forUpdateTs = Math.max(asked.forUpdateTs, asked.isFair ? conflictTs(store.peek(keys[0]), startTs) : 0);
  const isForced = forUpdateTs > asked.forUpdateTs;
  const request = isForced ? { ...asked, forUpdateTs } : asked;
  draft.isPipelined = isPipelined;
  const versions = [];
  for (const key of keys) {
    const row = draft.row(key);
    const refusal = store.rules.checkPessimisticLock(store, key, row, request);
    if (refusal) return draft.refuse(refusal);
    versions.push(valueAt(row, forUpdateTs));
    if (row.lock && row.lock.forUpdateTs! >= forUpdateTs) continue;
    const ttl = freshTtl(store, owner, key);
    const minCommitTs = Math.max(asked.forUpdateTs + 1, row.lock?.minCommitTs ?? 0);
    const unreplicated = isPipelined || undefined;
    const lock = { owner, startTs, primary, mutation: null, ttl, minCommitTs, forUpdateTs, unreplicated };
    row.lock = isForced || row.lock?.isForced ? { ...lock, isForced: true } : lock;
  }
  return isForced ? { status: 'forced', forUpdateTs, version: versions[0] } : { status: 'read', versions };
}

/** A repeated request gets the same answer as the first. */
function conflictTs(row: Row, startTs: number): number {
  return ownLock(row, startTs)?.forUpdateTs ?? newestTs(row);
}

/** Called by `acquirePessimisticLock` for each key. Gives the refusal, or `undefined` if the key may be locked. */
export function checkPessimisticLock(store: Store, key: string, row: Row, request: Request): Reply | undefined {
  const { lock } = row;
  if (lock && lock.startTs !== request.startTs) return keyIsLocked(store, key, lock);
  if (lock) return lock.mutation ? { status: 'lock-type-not-match' } : undefined;
  if (newestTs(row) > request.forUpdateTs) return { status: 'write-conflict', key };
  return wasRolledBack(row, request.startTs) ? { status: 'pessimistic-lock-rolled-back' } : undefined;
}

/**
 * Called by `runCommand`. Releases pessimistic locks and writes no record, so the key can be locked again. A delayed
 * release must then leave the newer lock alone.
 */
export function pessimisticRollback(_store: Store, draft: Draft, request: Ask<'pessimistic_rollback'>): Done {
  const { keys, startTs, forUpdateTs = Number.POSITIVE_INFINITY } = request;
  for (const key of keys) {
    const row = draft.row(key);
    const lock = ownLock(row, startTs);
    if (lock?.mutation === null && lock.forUpdateTs! <= forUpdateTs) row.lock = null;
  }
  return DONE;
}
