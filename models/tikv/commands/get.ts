import type { Version } from '../../../src/modelling';
import { type Answer, type Ask, MAX_TIMESTAMP, TOO_OLD } from '../messages';
import { raiseMaxTs } from '../store/max-ts';
import { isOvertaken, keyIsLocked, valueAt } from '../store/records';
import type { Lock, Store } from '../types';

/**
 * Called for a `get` or `scan` request. Gives the keys' versions, or what is in the way. A read takes no latches, so it
 * can overtake a write that is still replicating.
 */
export function read(store: Store, { keys, startTs, bypass, access }: Ask<'get' | 'scan'>): Answer<'get'> {
  if (isOvertaken(store, startTs)) return TOO_OLD;
  raiseMaxTs(store, startTs);
  if (store.rules.isMemoryLocked(store, keys, startTs)) {
    store.probe('read met an in-memory lock');
    return { status: 'memory-locked' };
  }
  const versions: (Version | null)[] = [];
  for (const key of keys) {
    const row = store.peek(key);
    const { lock } = row;
    if (lock === null || bypass.includes(lock.startTs) || !store.rules.blocksRead(lock, startTs)) {
      versions.push(valueAt(row, startTs));
    } else if (startTs === MAX_TIMESTAMP && store.rules.latestReadSkips(key, lock)) {
      store.probe('read at the maximum timestamp skipped a primary lock');
      versions.push(valueAt(row, startTs));
    } else if (access?.includes(lock.startTs)) {
      store.probe('read took its value from a committed lock');
      versions.push(lock.mutation?.kind === 'put' ? lock.mutation.version : null);
    } else {
      return keyIsLocked(store, key, store.row(key).lock!);
    }
  }
  return { status: 'read', versions };
}

/**
 * Called by `read` at the maximum timestamp. Says whether the lock may be passed. While its primary is locked, a
 * two-phase commit has not committed. An async commit may have.
 */
export function latestReadSkips(key: string, lock: Lock): boolean {
  return lock.primary === key && lock.secondaries === undefined;
}

/** Called by `read`. Says whether the lock's owner might change the value at or below `readTs`. */
export function blocksRead({ startTs, mutation, minCommitTs }: Lock, readTs: number): boolean {
  return mutation !== null && mutation.kind !== 'lock' && startTs <= readTs && minCommitTs <= readTs;
}

/**
 * Called by `read`. Says whether a prewrite that is still replicating may commit at or below `readTs`. That covers the
 * gap between its reading `maxTs` and its lock's reaching storage.
 */
export function isMemoryLocked({ volatile }: Store, keys: readonly string[], readTs: number): boolean {
  return volatile.proposals.some(
    ({ memoryLock, keys: locked }) =>
      memoryLock !== undefined && memoryLock <= readTs && locked.some((key) => keys.includes(key)),
  );
}
