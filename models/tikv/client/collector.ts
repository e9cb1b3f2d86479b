import { again, type Process, retry, sleep } from '../../../src/modelling';
import type { TikvClient } from '../types';
import { send } from './routing';

const ROUNDS = 2;
/** A round stops after this many batches, finished or not, so that a run can come to rest. */
const BATCHES_PER_ROUND = 3;

/** The garbage collector. It waits for nobody: a transaction that outlives the retention time is refused. */
export function* runCollector(client: TikvClient): Process<void> {
  const { rules, cluster } = client;
  for (let round = 0; round < ROUNDS; round++) {
    yield* sleep(cluster.gcInterval);
    const safePoint = yield* rules.timestamp(client);
    yield* sleep(cluster.gcInterval);
    yield* rules.collect(client, safePoint);
  }
}

/** Locks go first. A lock that outlived its primary's commit record would be taken for a rollback. */
export function* collect(client: TikvClient, safePoint: number): Process<void> {
  yield* client.rules.resolveOldLocks(client, safePoint);
  yield* client.rules.removeGarbage(client, safePoint);
}

export function resolveOldLocks(client: TikvClient, safePoint: number): Process<null> {
  return retry(client.cluster.keys, function* (keys) {
    const unfinished = (yield* send(client, 'scan_lock', keys, { safePoint })).filter(isUnfinished);
    for (const { reply } of unfinished) {
      if (reply.status !== 'key-is-locked') continue;
      client.probe('collector resolved an old lock');
      yield* client.rules.resolve(client, reply.lock, 0, 'infinite');
    }
    return unfinished.length > 0 ? again<readonly string[]>(unfinished.flatMap((batch) => batch.keys)) : null;
  });
}

export function* removeGarbage(client: TikvClient, safePoint: number): Process<void> {
  let { keys } = client.cluster;
  for (let batch = 0; batch < BATCHES_PER_ROUND; batch++) {
    keys = (yield* send(client, 'gc', keys, { safePoint })).filter(isUnfinished).flatMap((each) => each.keys);
  }
}

function isUnfinished({ reply }: { reply: { status: string } }): boolean {
  return reply.status !== 'done';
}
