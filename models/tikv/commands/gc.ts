import { type Answer, type Ask, DONE } from '../messages';
import type { Draft } from '../store/draft';
import { raiseMaxTs } from '../store/max-ts';
import { changesValue, keyIsLocked } from '../store/records';
import type { Row, Store, WriteRecord } from '../types';

/**
 * Called by `runCommand`. Reports a lock from below the safe point. A lock that is taken later is missed, but
 * upstream's commit window keeps it from committing.
 */
export function scanLock(store: Store, _draft: Draft, { keys, safePoint }: Ask<'scan_lock'>): Answer<'scan_lock'> {
  if (store.cluster.hasUpstreamCollection) raiseMaxTs(store, safePoint);
  else store.durable.lockFloor = Math.max(store.durable.lockFloor, safePoint);
  for (const key of keys) {
    const { lock } = store.row(key);
    if (lock && lock.startTs < safePoint) return keyIsLocked(store, key, lock);
  }
  return DONE;
}

/** Called by `runCommand`. Publishes the safe point, and removes one batch of each key's garbage. */
export function gc(store: Store, draft: Draft, { keys, safePoint }: Ask<'gc'>): Answer<'gc'> {
  const { gcBatch } = store.cluster;
  store.durable.safePoint = Math.max(store.durable.safePoint, safePoint);
  let isFinished = true;
  for (const key of keys) {
    const row = draft.row(key);
    const garbage = store.rules.garbageOf(row, safePoint);
    if (garbage.length === 0) continue;
    const batch = new Set(garbage.slice(0, gcBatch));
    row.writes = row.writes.filter((record) => !batch.has(record));
    isFinished &&= garbage.length <= gcBatch;
  }
  if (isFinished) return DONE;
  store.probe('collection stopped partway through a key');
  return { status: 'more-to-collect' };
}

/**
 * Called by `gc`. Gives the records that no snapshot from the safe point on needs, in order of removal: oldest first,
 * so that a delete goes only after the versions that it hides.
 */
export function garbageOf({ writes }: Row, safePoint: number): WriteRecord[] {
  const old = writes.filter(({ ts }) => ts <= safePoint);
  const current = old.findLast(changesValue);
  return old.filter((record) => record !== current || record.kind === 'delete');
}
