import { type Again, again, type Process, ready, retry, sleep } from '../../../src/modelling';
import type { Answer } from '../messages';
import { tellRegistry } from '../registry';
import type { TikvClient } from '../types';
import { send, sendToFirstRegion, type Unanswered, without } from './routing';

const ROUNDS = 2;
/** A round stops after this many batches, finished or not, so that a run can come to rest. */
const BATCHES_PER_ROUND = 3;

export function* runCollector(client: TikvClient): Process<void> {
  const { rules, cluster } = client;
  for (let round = 0; round < ROUNDS; round++) {
    yield* sleep(cluster.gcInterval);
    const retained = yield* rules.timestamp(client);
    yield* sleep(cluster.gcInterval);
    yield* rules.collect(client, yield* rules.chooseSafePoint(client, retained));
  }
}

/**
 * Called by the collector in each round. Gives the safe point to collect at, which is at most the one proposed.
 * Upstream stays behind every running transaction. Otherwise a transaction that outlives the retention time is refused.
 */
export function chooseSafePoint(client: TikvClient, safePoint: number): Process<number> {
  return client.cluster.hasUpstreamCollection
    ? tellRegistry(client, { type: 'advance_safe_point', safePoint })
    : ready(safePoint);
}

/**
 * Called by the collector in each round. Collects below the safe point. Locks go first. A lock that outlived its
 * primary's commit record would be taken for a rollback.
 */
export function* collect(client: TikvClient, safePoint: number): Process<void> {
  yield* client.rules.resolveOldLocks(client, safePoint);
  yield* client.rules.removeGarbage(client, safePoint);
}

/**
 * Called by `collect`. Ends once every lock from below the safe point is resolved. Upstream goes from one region to the
 * next. Unless regions merge, scanning them all at once comes to the same.
 */
export function resolveOldLocks(client: TikvClient, safePoint: number): Process<null> {
  const { keys, mergeInterval, hasUpstreamCollection } = client.cluster;
  if (mergeInterval === 0 && !hasUpstreamCollection) return clear(client, keys, safePoint);
  return retry(keys, (left) => clearNextRegion(client, left, safePoint));
}

function* clearNextRegion(
  client: TikvClient,
  keys: readonly string[],
  safePoint: number,
): Process<Again<readonly string[]> | null> {
  if (keys.length === 0) return null;
  const { keys: scanned, reply } = yield* sendToFirstRegion(client, 'scan_lock', keys, { safePoint });
  if (reply.status === 'timeout') return again(keys);
  if (reply.status === 'key-is-locked') {
    yield* resolveFound(client, reply);
    yield* clear(client, scanned, safePoint);
  }
  return again(client.rules.keysLeftToScan(client, keys, scanned));
}

/**
 * Called by `resolveOldLocks` after each region. Gives the keys that are still to be scanned. The region may have grown
 * since it was scanned, so its present end is not the place to go on from.
 */
export function keysLeftToScan(
  _client: TikvClient,
  keys: readonly string[],
  scanned: readonly string[],
): readonly string[] {
  return without(keys, scanned);
}

/** Scans these keys, and resolves what it finds, until none has an old lock. */
function clear(client: TikvClient, all: readonly string[], safePoint: number): Process<null> {
  return retry(all, function* (keys) {
    const unfinished = (yield* send(client, 'scan_lock', keys, { safePoint })).filter(isUnfinished);
    for (const { reply } of unfinished) yield* resolveFound(client, reply);
    return unfinished.length > 0 ? again<readonly string[]>(unfinished.flatMap((batch) => batch.keys)) : null;
  });
}

function* resolveFound(client: TikvClient, reply: Answer<'scan_lock'> | Unanswered): Process<void> {
  if (reply.status !== 'key-is-locked') return;
  client.probe('collector resolved an old lock');
  yield* client.rules.resolve(client, reply.lock, 0, 'infinite');
}

/** Called by `collect`. Has the stores publish the safe point, and remove a few batches of garbage. */
export function* removeGarbage(client: TikvClient, safePoint: number): Process<void> {
  let { keys } = client.cluster;
  for (let batch = 0; batch < BATCHES_PER_ROUND; batch++) {
    keys = (yield* send(client, 'gc', keys, { safePoint })).filter(isUnfinished).flatMap((each) => each.keys);
  }
}

function isUnfinished({ reply }: { reply: { status: string } }): boolean {
  return reply.status !== 'done';
}
