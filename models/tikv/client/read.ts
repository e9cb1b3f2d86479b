import { type Aborted, type Again, again, backOff, type Process, retry, type Version } from '../../../src/modelling';
import type { LockInfo } from '../messages';
import type { TikvClient } from '../types';
import { BACK_OFF_MILLISECONDS, send } from './routing';

export type Found = (readonly [key: string, version: Version])[];

interface Reading {
  readonly pending: readonly string[];
  readonly found: Found;
  readonly bypass: number[];
}

/** Reads the keys that hold a value at `startTs`. It gives up only if garbage collection has overtaken it. */
export function snapshotRead(
  client: TikvClient,
  type: 'get' | 'scan',
  keys: readonly string[],
  startTs: number,
): Process<Found | Aborted> {
  return retry({ pending: keys, found: [] as Found, bypass: [] as number[] }, (state) =>
    tryRead(client, type, startTs, state),
  );
}

function* tryRead(
  client: TikvClient,
  type: 'get' | 'scan',
  startTs: number,
  state: Reading,
): Process<Found | Aborted | Again<Reading>> {
  const next = { pending: [] as string[], found: [...state.found], bypass: state.bypass };
  let lock: LockInfo | undefined;
  let mustWait = false;
  for (const { keys, reply } of yield* send(client, type, state.pending, { startTs, bypass: state.bypass })) {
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
    const resolution = yield* client.rules.resolve(client, lock, startTs);
    if (resolution === 'pushed') {
      client.probe('reader pushed a commit timestamp and passed the lock');
      next.bypass = [...next.bypass, lock.startTs];
    }
    mustWait = resolution === 'alive';
  }
  return mustWait ? backOff(next, BACK_OFF_MILLISECONDS) : again(next);
}
