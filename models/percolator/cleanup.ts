import { call, type Process, retry } from '../../src/modelling';
import { LOCK_SERVICE } from './lock-service';
import type { Decided, Fate, LockInfo, PercolatorClient } from './types';

/**
 * Called by `get` and `cleanUpForWriters`, which have met `lock` on `key`. Says whether the lock has been dealt with.
 */
export function* cleanUp(client: PercolatorClient, key: string, lock: LockInfo): Process<boolean> {
  const fate = yield* client.rules.askFate(client, lock);
  if (fate.status === 'undecided') return false;
  yield* client.rules.applyFate(client, key, lock, fate);
  return true;
}

/** Spawned by `prewrite` for a lock that was in its way. Clears the lock, if it can, for the next writer. */
export function* cleanUpForWriters(
  client: PercolatorClient,
  { key, lock }: { key: string; lock: LockInfo },
): Process<void> {
  if (yield* client.rules.cleanUp(client, key, lock)) client.probe('writer cleaned up a lock');
}

/**
 * Called by `cleanUp`. Gives the fate of the lock's owner, which is undecided if no answer came. Only the primary
 * knows. If the owner looks dead, asking rolls it back.
 */
export function askFate(_client: PercolatorClient, lock: LockInfo): Process<Fate> {
  // One attempt only: `retry` is here so that what follows depends on the answer, not on how it was reached.
  return retry(lock, askPrimary);
}

function* askPrimary({ owner, startTs, primary: key }: LockInfo, { cluster }: PercolatorClient): Process<Fate> {
  const ownerIsDead = (yield* call(LOCK_SERVICE, { type: 'session-check', owner })) === 'ended';
  const fate = yield* call(cluster.tabletOf(key), { type: 'status-check', key, startTs, ownerIsDead });
  return fate === 'timeout' ? { status: 'undecided' } : fate;
}

/** Called by `cleanUp`. Rolls the lock on `key` forward or back, as its owner's fate says. */
export function* applyFate(client: PercolatorClient, key: string, lock: LockInfo, fate: Decided): Process<void> {
  // The status check has dealt with the primary itself.
  if (key === lock.primary) return;
  const { startTs } = lock;
  const tablet = client.cluster.tabletOf(key);
  if (fate.status === 'committed') {
    client.probe('rolled forward');
    yield* call(tablet, { type: 'roll-forward', key, startTs, commitTs: fate.commitTs });
  } else {
    client.probe('rolled back');
    yield* call(tablet, { type: 'roll-back', key, startTs });
  }
}
