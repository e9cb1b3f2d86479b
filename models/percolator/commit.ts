import { all, call, type Outcome, type Process, ready, retry } from '../../src/modelling';
import type { Commit, PercolatorClient } from './types';

/**
 * Called when a transaction that has written commits. The paper's `Commit`: gives the outcome, which is `'unknown'`
 * unless it is certain. No prewrite and no commit is ever sent twice: without rollback records, that is unsafe.
 */
export function* commit(client: PercolatorClient, transaction: Commit): Process<Outcome> {
  const { rules } = client;
  const commitTs = yield* rules.prepare(client, transaction);
  if (commitTs === undefined) return 'aborted';
  client.claimCommitTs(transaction.owner, commitTs);

  const outcome = yield* rules.commitPrimary(client, transaction, commitTs);
  const { secondaries: keys, startTs } = transaction;
  if (outcome === 'committed' && keys.length > 0) {
    client.spawn('secondary commit', rules.commitSecondaries, { keys, startTs, commitTs });
  } else if (outcome === 'aborted' && keys.length > 0) {
    client.spawn('roll-back', rules.rollBack, { primary: null, keys, startTs });
  }
  return outcome;
}

/**
 * Called by `commit`. Gives the commit timestamp, or `undefined` to abort. Every key is locked before that is taken, so
 * that any reader above it meets a lock or a record.
 */
export function* prepare(client: PercolatorClient, transaction: Commit): Process<number | undefined> {
  if (!(yield* client.rules.lockAll(client, transaction))) return undefined;
  // One attempt only: `retry` is here so that what follows does not depend on whether there was a refresh.
  yield* retry({ key: transaction.primary, startTs: transaction.startTs }, refreshIfSlow);
  return yield* client.rules.timestamp(client);
}

function refreshIfSlow(lock: { key: string; startTs: number }, client: PercolatorClient): Process<void> {
  return client.overdue('refresh timer', client.cluster.lockTtl / 2)
    ? refresh(client, lock.key, lock.startTs)
    : ready(undefined);
}

function* refresh(client: PercolatorClient, key: string, startTs: number): Process<void> {
  yield* call(client.cluster.tabletOf(key), { type: 'refresh', key, startTs });
}

/**
 * Called by `prepare`. Says whether every key is now locked. The primary goes first, so that a primary with neither
 * lock nor record proves a roll-back.
 */
export function* lockAll(client: PercolatorClient, transaction: Commit): Process<boolean> {
  const { rules } = client;
  const { primary, secondaries, startTs } = transaction;
  if (!(yield* rules.prewrite(client, transaction, [primary]))) return false;
  if (secondaries.length === 0 || (yield* rules.prewrite(client, transaction, secondaries))) return true;
  client.spawn('roll-back', rules.rollBack, { primary, keys: secondaries, startTs });
  return false;
}

/** Called by `lockAll`. Prewrites the keys at once, and says whether all are now locked. */
export function* prewrite(client: PercolatorClient, transaction: Commit, keys: readonly string[]): Process<boolean> {
  const { owner, startTs, primary, writes } = transaction;
  const replies = yield* all(
    keys.map((key) =>
      call(client.cluster.tabletOf(key), { type: 'prewrite', key, owner, startTs, primary, version: writes.get(key)! }),
    ),
  );
  let locked = true;
  for (let index = 0; index < keys.length; index++) {
    const reply = replies[index];
    if (reply !== 'timeout' && reply.status === 'prewritten') continue;
    locked = false;
    // This transaction fails either way. Cleaning up lets the next one through, even if nobody ever reads the key.
    if (reply !== 'timeout' && reply.status === 'locked') {
      client.spawn('clean-up', client.rules.cleanUpForWriters, { key: keys[index], lock: reply.lock });
    }
  }
  return locked;
}

/**
 * Called by `commit`. Commits the primary, which is the commit point, and gives the outcome. If no reply comes the
 * commit may have happened, so nothing may be rolled back.
 */
export function* commitPrimary(client: PercolatorClient, transaction: Commit, commitTs: number): Process<Outcome> {
  const { primary: key, startTs } = transaction;
  const reply = yield* call(client.cluster.tabletOf(key), { type: 'commit', key, startTs, commitTs });
  if (reply === 'committed') return 'committed';
  client.probe(reply === 'timeout' ? 'outcome unknown' : 'live owner rolled back');
  return reply === 'timeout' ? 'unknown' : 'aborted';
}

/** Spawned by `commit` after the commit point. Commits the other keys. Readers roll forward any that are missed. */
export function* commitSecondaries(
  { cluster }: PercolatorClient,
  { keys, startTs, commitTs }: { keys: readonly string[]; startTs: number; commitTs: number },
): Process<void> {
  yield* all(keys.map((key) => call(cluster.tabletOf(key), { type: 'secondary-commit', key, startTs, commitTs })));
}

/**
 * Spawned by `commit` and `lockAll`. Erases the locks of a transaction that will never commit. Other transactions clean
 * up any that are missed.
 */
export function* rollBack(
  { cluster }: PercolatorClient,
  { primary, keys, startTs }: { primary: string | null; keys: readonly string[]; startTs: number },
): Process<void> {
  if (primary !== null) yield* call(cluster.tabletOf(primary), { type: 'roll-back', key: primary, startTs });
  yield* all(keys.map((key) => call(cluster.tabletOf(key), { type: 'roll-back', key, startTs })));
}
