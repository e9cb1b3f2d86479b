import { type Answer, type Ask, TOO_OLD } from '../messages';
import { raiseMaxTs } from '../store/max-ts';
import { keyIsLocked, valueAt } from '../store/records';
import type { Lock, Store } from '../types';

/** `get` and `scan`. They take no latches, so they can overtake a write that is still replicating. */
export function read(store: Store, { keys, startTs, bypass }: Ask<'get' | 'scan'>): Answer<'get'> {
  if (startTs < store.durable.safePoint) return TOO_OLD;
  raiseMaxTs(store, startTs);
  if (store.rules.isMemoryLocked(store, keys, startTs)) {
    store.probe('read met an in-memory lock');
    return { status: 'memory-locked' };
  }
  for (const key of keys) {
    const { lock } = store.peek(key);
    if (lock === null || bypass.includes(lock.startTs) || !store.rules.blocksRead(lock, startTs)) continue;
    return keyIsLocked(store, key, store.row(key).lock!);
  }
  return { status: 'read', versions: keys.map((key) => valueAt(store.peek(key), startTs)) };
}

/** Whether the lock's owner might change the value at or below `readTs`. */
export function blocksRead({ startTs, mutation, minCommitTs }: Lock, readTs: number): boolean {
  return mutation !== null && mutation.kind !== 'lock' && startTs <= readTs && minCommitTs <= readTs;
}

/** Covers the gap between a prewrite's reading `maxTs` and its lock's reaching storage. */
export function isMemoryLocked({ volatile }: Store, keys: readonly string[], readTs: number): boolean {
  return volatile.proposals.some(
    ({ memoryLock, keys: locked }) =>
      memoryLock !== undefined && memoryLock <= readTs && locked.some((key) => keys.includes(key)),
  );
}
