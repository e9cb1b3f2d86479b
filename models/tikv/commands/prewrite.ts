import type { Answer, Ask, PrewriteRefusal, Prewritten } from '../messages';
import type { Draft } from '../store/draft';
import { freshTtl, keyIsLocked, newestTs, ownLock, recordedFate } from '../store/records';
import type { Row, Store } from '../types';

type Request = Ask<'prewrite'>;

export function prewrite(store: Store, draft: Draft, request: Request): Answer<'prewrite'> {
  const { rules, volatile } = store;
  const { keys, owner, startTs, primary, async } = request;
  if (async && !volatile.isMaxTsSynced) return { status: 'max-ts-not-synced' };
  const rows = keys.map((key) => draft.row(key));
  // A batch is applied whole, and a resent one is all or part of an earlier one.
  const repeated = rules.earlierPrewrite(store, rows[0], startTs);
  if (repeated) return repeated;
  let minCommitTs = request.minCommitTs;
  for (const [index, key] of keys.entries()) {
    const refusal = rules.checkPrewrite(store, key, rows[index], request);
    if (refusal) return refusal;
    minCommitTs = Math.max(minCommitTs, rows[index].lock?.minCommitTs ?? 0);
  }

  const commitTs = rules.computeCommitTs(store, request, minCommitTs);
  draft.memoryLock = commitTs;
  for (const [index, key] of keys.entries()) {
    rows[index].lock = {
      owner,
      startTs,
      primary,
      mutation: request.mutations[index],
      ttl: freshTtl(store, owner, key),
      minCommitTs: commitTs ?? minCommitTs,
      secondaries: commitTs === undefined ? undefined : key === primary ? async!.secondaries : [],
    };
  }
  if (commitTs === undefined || !async!.tryOnePc) return { status: 'prewritten', minCommitTs: commitTs ?? 0 };
  store.probe('committed in one phase');
  for (const [index, key] of keys.entries()) rules.commitKey(store, draft, key, rows[index], commitTs);
  draft.committed = { owner, commitTs, isCommitPoint: true };
  return { status: 'committed', commitTs };
}

/** A repeated prewrite gets the answer that the first did, even if the transaction has been committed since. */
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
  const wasRolledBack = recordedFate(row, startTs)?.status === 'rolled-back';
  if (!wasRolledBack && newestTs(row) <= startTs) return undefined;
  store.probe(wasRolledBack ? 'rollback record refused a late prewrite' : 'write conflict');
  return { status: 'write-conflict', key };
}

/** Losing a pessimistic lock did no harm if nothing has happened to the key since the transaction began. */
export function mayAmendLostLock(store: Store, row: Row, startTs: number): boolean {
  if (row.lock !== null || newestTs(row) >= startTs) return false;
  store.probe('prewrite amended a lost pessimistic lock');
  return true;
}

/** The least timestamp at which an async commit of these keys is safe. Without one, they get ordinary locks. */
export function computeCommitTs(store: Store, { async }: Request, minCommitTs: number): number | undefined {
  if (async === undefined) return undefined;
  const commitTs = Math.max(minCommitTs, store.volatile.maxTs + 1);
  if (commitTs <= async.maxCommitTs) return commitTs;
  store.probe('fell back to two-phase commit');
  return undefined;
}
