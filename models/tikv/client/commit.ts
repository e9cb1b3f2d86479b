import { type Again, again, type Outcome, type Process, ready, retry } from '../../../src/modelling';
import type { Commit, Identity, TikvClient } from '../types';
import { batchesOf, send, sendToFirstRegion, sendToKey, without } from './routing';

export interface Keys {
  readonly keys: readonly string[];
  readonly startTs: number;
}

interface Committing {
  /** 0 if the commit timestamp is still to be fetched. */
  readonly commitTs: number;
  readonly timeouts: number;
}

/**
 * Called when a transaction that has written or locked commits. Gives the outcome, which is `'unknown'` unless it is
 * certain.
 */
export function* commitTransaction(client: TikvClient, transaction: Commit): Process<Outcome> {
  const { rules } = client;
  const { owner, startTs } = transaction;
  const keys = [...transaction.mutations.keys()];
  const result = yield* rules.prewriteAll(client, transaction, (yield* rules.commitFloor(client, transaction)) + 1);
  let outcome: Outcome;
  if (!('commitTs' in result)) {
    outcome = result.status;
    if (outcome === 'aborted') rules.cleanUpPrewrite(client, transaction);
  } else if (result.commitTs === 0) {
    outcome = yield* rules.commitPrimary(client, transaction);
    if (outcome === 'aborted') client.spawn('rollback', rules.rollBack, { keys, startTs });
  } else {
    const { commitTs } = result;
    client.claimCommitTs(owner, commitTs);
    if (result.status === 'prewritten') {
      client.commitPoint(owner);
      client.spawn('commit', rules.commitKeys, { keys, startTs, commitTs });
    }
    outcome = 'committed';
  }
  if (outcome === 'unknown') client.probe('outcome undetermined');
  return outcome;
}

/**
 * Called by `commitTransaction` before the prewrites. Gives what the commit timestamp must exceed. A fresh timestamp
 * keeps computed ones in the order of the calls to commit.
 */
export function commitFloor(client: TikvClient, { style, startTs }: Commit): Process<number> {
  return style.commit === 'two-phase' ? ready(startTs) : client.rules.timestamp(client);
}

/**
 * Called by `commitTransaction` when the prewrites end in an abort. Starts the removal of its locks. A one-phase commit
 * that was refused has prewritten nothing, so upstream only releases its pessimistic locks.
 */
export function cleanUpPrewrite(client: TikvClient, { startTs, style, mutations }: Commit): void {
  const { rules, cluster } = client;
  const keys = [...mutations.keys()];
  if (cluster.rollsBackOnePhase || style.commit !== 'one-phase' || batchesOf(client, keys).length > 1)
    client.spawn('rollback', rules.rollBack, { keys, startTs });
  else if (style.locking !== 'optimistic') client.spawn('release', rules.release, { keys, startTs });
}

/**
 * Called by `commitTransaction` for the second phase. Gives the outcome. Committing the primary's batch decides the
 * transaction, and the rest follows in the background.
 */
export function commitPrimary(client: TikvClient, transaction: Commit): Process<Outcome> {
  return retry({ commitTs: 0, timeouts: 0 }, (state) => tryCommit(client, transaction, state));
}

function* tryCommit(
  client: TikvClient,
  transaction: Commit,
  { commitTs: earlier, timeouts }: Committing,
): Process<Outcome | Again<Committing>> {
  const { rules } = client;
  const { owner, startTs } = transaction;
  const all = [...transaction.mutations.keys()];
  if (earlier === 0) yield* rules.keepAlive(client, transaction);
  const commitTs = earlier || (yield* rules.timestamp(client));
  client.claimCommitTs(owner, commitTs);
  const batch = yield* sendToFirstRegion(client, 'commit', all, { startTs, commitTs });
  switch (batch.reply.status) {
    case 'done': {
      const keys = without(all, batch.keys);
      if (keys.length > 0) client.spawn('commit', rules.commitKeys, { keys, startTs, commitTs });
      return 'committed';
    }
    case 'commit-ts-expired':
      client.probe('commit retried above a pushed timestamp');
      return again({ commitTs: 0, timeouts });
    case 'timeout':
      return timeouts < client.cluster.resends ? again({ commitTs, timeouts: timeouts + 1 }) : 'unknown';
    case 'txn-lock-not-found':
      return 'aborted';
    case 'too-old':
      return 'unknown';
  }
}

/**
 * Spawned by `commitTransaction` and `commitPrimary` after the commit point. Commits the keys, and tries once: whoever
 * meets a lock that is left will resolve it.
 */
export function commitKeys(client: TikvClient, { keys, ...fields }: Keys & { commitTs: number }): Process<unknown> {
  return send(client, 'commit', keys, fields);
}

/** Spawned by `commitTransaction` and `cleanUpPrewrite`. Rolls the keys back, the primary's batch first. */
export function* rollBack(client: TikvClient, { keys, startTs }: Keys): Process<void> {
  const first = yield* sendToFirstRegion(client, 'batch_rollback', keys, { startTs });
  if (first.reply.status === 'done') yield* send(client, 'batch_rollback', without(keys, first.keys), { startTs });
}

/** Called by `commitPrimary` and `waitFor`. Extends the life of the primary lock, if a heartbeat is due. */
export function* keepAlive(client: TikvClient, { primary, startTs }: Identity): Process<void> {
  if (client.cluster.heartbeats && client.overdue('heartbeat timer', client.cluster.lockTtl / 2))
    yield* sendToKey(client, 'txn_heart_beat', primary, { startTs });
}
