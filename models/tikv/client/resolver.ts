import { type Process, retry } from '../../../src/modelling';
import { asyncCommitTs } from '../commands/check-secondary-locks';
import type { Decided, LockInfo, StatusCheck, TxnStatus } from '../messages';
import type { TikvClient } from '../types';
import { send, sendToKey } from './routing';

/** `pushed` means alive, but sure to commit above the caller's timestamp. */
export type Resolution = 'resolved' | 'pushed' | 'alive';

/** Deals with another transaction's lock. A writer has no snapshot to protect, and gives 0 as `callerStartTs`. */
export function resolve(
  client: TikvClient,
  lock: LockInfo,
  callerStartTs: number,
  currentTime: StatusCheck['currentTime'] = 'now',
): Process<Resolution> {
  // One attempt only: `retry` is here so that what follows depends on the result, not on how it was reached.
  return retry(null, () => askAndApply(client, lock, callerStartTs, currentTime));
}

function* askAndApply(
  client: TikvClient,
  lock: LockInfo,
  callerStartTs: number,
  currentTime: StatusCheck['currentTime'],
): Process<Resolution> {
  const { key, startTs, primary } = lock;
  const check = client.rules.statusCheck(lock, callerStartTs, currentTime);
  const status = yield* sendToKey(client, 'check_txn_status', primary, check);
  if (status.status === 'timeout' || status.status === 'txn-not-found') return 'alive';
  if (status.status === 'alive') return status.isPushed ? 'pushed' : 'alive';
  if (status.status === 'async-expired') return yield* client.rules.recoverAsyncCommit(client, lock, check, status);
  if (key === primary && status.status !== 'primary-mismatch') return 'resolved';
  // A pessimistic lock may name a former primary, so it is only ever released.
  if (lock.kind === 'pessimistic') yield* send(client, 'pessimistic_rollback', [key], { startTs });
  else if (isDecided(status)) yield* applyFate(client, [key], startTs, status);
  return 'resolved';
}

export function statusCheck(
  lock: LockInfo,
  callerStartTs: number,
  currentTime: StatusCheck['currentTime'],
): StatusCheck {
  const mayPrecedePrimary = lock.key !== lock.primary && lock.kind !== 'pessimistic';
  return {
    startTs: lock.startTs,
    callerStartTs,
    currentTime,
    // Until the lock that was met has expired, the primary's prewrite may simply be late.
    rollbackIfNotExist: lock.isExpired || !mayPrecedePrimary || currentTime === 'infinite',
    resolvingPessimisticLock: lock.kind === 'pessimistic',
    forceSyncCommit: false,
  };
}

/** An async commit has committed exactly if every one of its keys holds an async-commit lock. */
export function* recoverAsyncCommit(
  client: TikvClient,
  { owner, startTs, primary }: LockInfo,
  check: StatusCheck,
  { minCommitTs, secondaries }: Extract<TxnStatus, { status: 'async-expired' }>,
): Process<Resolution> {
  const replies = (yield* send(client, 'check_secondary_locks', secondaries, { startTs })).map(({ reply }) => reply);
  let fate: { readonly status: string } | undefined = replies.find(isDecided);
  if (fate === undefined) {
    const locks = replies.filter((reply) => reply.status === 'prewritten');
    if (locks.length < replies.length) return 'alive';
    const commitTs = asyncCommitTs([minCommitTs, ...locks.map((each) => each.minCommitTs)]);
    client.probe(commitTs > 0 ? 'resolver committed an async commit' : 'resolver met a fallback to two-phase commit');
    if (commitTs > 0) client.commitPoint(owner);
    fate =
      commitTs > 0
        ? ({ status: 'committed', commitTs } as Decided)
        : yield* sendToKey(client, 'check_txn_status', primary, { ...check, forceSyncCommit: true });
  }
  if (!isDecided(fate)) return 'alive';
  yield* applyFate(client, [primary, ...secondaries], startTs, fate);
  return 'resolved';
}

function isDecided(reply: { readonly status: string }): reply is Decided {
  return reply.status === 'committed' || reply.status === 'rolled-back';
}

function applyFate(client: TikvClient, keys: readonly string[], startTs: number, fate: Decided): Process<unknown> {
  return send(client, 'resolve_lock', keys, { startTs, commitTs: fate.status === 'committed' ? fate.commitTs : 0 });
}
