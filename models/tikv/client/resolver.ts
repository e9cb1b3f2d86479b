import { type Process, ready, retry } from '../../../src/modelling';
import { asyncCommitTs } from '../commands/check-secondary-locks';
import type { Decided, LockInfo, StatusCheck, TxnStatus } from '../messages';
import type { TikvClient } from '../types';
import { knownFate } from './outcomes';
import { send, sendToKey } from './routing';

/** `pushed` means alive, but sure to commit above the caller's timestamp. */
export type Resolution = 'resolved' | 'pushed' | 'alive';

/**
 * Called by readers, writers and the collector, which have met another transaction's lock. Deals with it, and says how
 * far that got. A writer has no snapshot to protect, and gives 0 as `callerStartTs`.
 */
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
  const { rules, cache } = client;
  const { key, startTs, primary } = lock;
  const known = knownFate(client, startTs);
  if (known) {
    client.probe('outcome found in the cache');
    yield* removeLock(client, lock, known, callerStartTs);
    return 'resolved';
  }
  let check = rules.statusCheck(lock, callerStartTs, currentTime);
  if (check.currentTime === 'now' && cache.latestTs !== undefined) check = { ...check, currentTs: cache.latestTs };
  const status = yield* sendToKey(client, 'check_txn_status', primary, check);
  if (status.status === 'txn-not-found' && lock.kind === 'pessimistic')
    client.probe('resolver waited for a pessimistic lock with no primary');
  if (status.status === 'timeout' || status.status === 'txn-not-found') return 'alive';
  if (status.status === 'alive') return status.isPushed ? 'pushed' : 'alive';
  if (status.status === 'async-expired') return yield* rules.recoverAsyncCommit(client, lock, check, status);
  if (isDecided(status)) rules.rememberFate(client, startTs, status);
  if (key !== primary || status.status === 'primary-mismatch') yield* removeLock(client, lock, status, callerStartTs);
  return 'resolved';
}

function removeLock(client: TikvClient, lock: LockInfo, status: TxnStatus, callerStartTs: number): Process<unknown> {
  const { key, startTs, forUpdateTs } = lock;
  // A pessimistic lock may name a former primary, so it is only ever released.
  if (lock.kind === 'pessimistic')
    return send(client, 'pessimistic_rollback', [key], forUpdateTs ? { startTs, forUpdateTs } : { startTs });
  return isDecided(status)
    ? applyFate(client, { keys: [key], startTs, fate: status }, callerStartTs)
    : ready(undefined);
}

/** Called by `resolve`. Gives the fields of the `check_txn_status` for the lock's primary. */
export function statusCheck(
  lock: LockInfo,
  callerStartTs: number,
  currentTime: StatusCheck['currentTime'],
): StatusCheck {
  const awaitsPrimary = lock.key !== lock.primary && (lock.kind !== 'pessimistic' || lock.forUpdateTs !== undefined);
  return {
    startTs: lock.startTs,
    callerStartTs,
    currentTime,
    // Until the lock that was met has expired, the primary's prewrite may simply be late.
    rollbackIfNotExist: lock.isExpired || !awaitsPrimary || currentTime === 'infinite',
    resolvingPessimisticLock: lock.kind === 'pessimistic',
    forceSyncCommit: false,
  };
}

/**
 * Called by `resolve` for an async commit that has expired. Decides and resolves it, or gives `'alive'` if it cannot
 * tell. An async commit has committed exactly if every one of its keys holds an async-commit lock.
 */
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
  client.rules.rememberFate(client, startTs, fate);
  yield* applyFate(client, { keys: [primary, ...secondaries], startTs, fate }, check.callerStartTs);
  return 'resolved';
}

function isDecided(reply: { readonly status: string }): reply is Decided {
  return reply.status === 'committed' || reply.status === 'rolled-back';
}

interface Verdict {
  readonly keys: readonly string[];
  readonly startTs: number;
  readonly fate: Decided;
}

/** A reader that remembers the outcome can read through the locks, so it does not wait for them to go. */
function applyFate(client: TikvClient, verdict: Verdict, callerStartTs: number): Process<unknown> {
  if (callerStartTs === 0 || knownFate(client, verdict.startTs) === undefined) return sendFate(client, verdict);
  client.spawn('resolve', sendFate, verdict);
  return ready(undefined);
}

function sendFate(client: TikvClient, { keys, startTs, fate }: Verdict): Process<unknown> {
  return send(client, 'resolve_lock', keys, { startTs, commitTs: fate.status === 'committed' ? fate.commitTs : 0 });
}
