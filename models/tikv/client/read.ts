import { type Aborted, type Again, again, backOff, type Process, retry, type Version } from '../../../src/modelling';
import { type LockInfo, MAX_TIMESTAMP } from '../messages';
import type { Snapshot, TikvClient } from '../types';
import { knownFate } from './outcomes';
import { BACK_OFF_MILLISECONDS, send } from './routing';

export type Found = (readonly [key: string, version: Version])[];

interface Reading {
  readonly pending: readonly string[];
  readonly found: Found;
  readonly snapshot: Snapshot;
}

/**
 * Called for each read and scan, and by `lockStatement`. Gives the keys that hold a value at `startTs`, with their
 * versions. Gives `'aborted'` only if garbage collection has passed the snapshot.
 */
export function snapshotRead(
  client: TikvClient,
  type: 'get' | 'scan',
  keys: readonly string[],
  startTs: number,
): Process<Found | Aborted> {
  const snapshot = client.rules.snapshotAt(client.memory.snapshot, startTs);
  return retry({ pending: keys, found: [] as Found, snapshot }, (state) => tryRead(client, type, state));
}

/**
 * Called by `snapshotRead`. Gives the snapshot to read at, with the locks that may be passed. What was learnt of other
 * transactions' locks holds for one read timestamp only.
 */
export function snapshotAt(last: Snapshot | undefined, ts: number): Snapshot {
  return last?.ts === ts ? last : { ts, bypass: [], access: [] };
}

function* tryRead(client: TikvClient, type: 'get' | 'scan', state: Reading): Process<Found | Aborted | Again<Reading>> {
  const { snapshot } = state;
  const { ts: startTs, bypass, access } = snapshot;
  if (client.cluster.advancingReads) client.memory.snapshot = snapshot;
  const next = { pending: [] as string[], found: [...state.found], snapshot };
  let lock: LockInfo | undefined;
  let mustWait = false;
  for (const { keys, reply } of yield* send(client, type, state.pending, { startTs, bypass, access })) {
    if (reply.status === 'too-old') {
      client.probe('read refused below the safe point');
      return 'aborted';
    }
    for (const [index, key] of keys.entries()) {
      if (reply.status !== 'read') next.pending.push(key);
      else if (reply.versions[index]) next.found.push([key, reply.versions[index]]);
    }
    if (reply.status === 'key-is-locked') lock ??= reply.lock;
    mustWait ||= reply.status === 'memory-locked';
  }
  if (next.pending.length === 0) return next.found;
  if (lock) {
    // A read at the maximum timestamp need not be repeatable, so it pushes nobody.
    const resolution = yield* client.rules.resolve(client, lock, startTs === MAX_TIMESTAMP ? 0 : startTs);
    const fate = knownFate(client, lock.startTs);
    if (resolution === 'pushed') client.probe('reader pushed a commit timestamp and passed the lock');
    if (fate?.status === 'committed' && fate.commitTs <= startTs)
      next.snapshot = { ...snapshot, access: [...access, lock.startTs] };
    else if (fate || resolution === 'pushed') next.snapshot = { ...snapshot, bypass: [...bypass, lock.startTs] };
    mustWait = resolution === 'alive';
  }
  return mustWait ? backOff(next, BACK_OFF_MILLISECONDS) : again(next);
}
