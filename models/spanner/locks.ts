import { call, type Process } from '../../src/modelling';
import type { Contender, Group, GroupAddress, Holder, Read, SpannerClient } from './types';

/** Two-phase locking with wound-wait, at a group's leader. */

export function holderOf(group: Group, owner: string): Holder | undefined {
  return group.durable.holders.find((holder) => holder.owner === owner);
}

/** Called by `lockAndRead` and `lockShare`. Takes all the locks or none, and says which. */
export function acquire(group: Group, contender: Contender, keys: readonly string[], mode: 'read' | 'write'): boolean {
  const { owner } = contender;
  const rivals = new Set<string | null>();
  for (const key of keys) {
    const { writer, readers } = group.peek(key);
    rivals.add(writer);
    if (mode === 'write') for (const reader of readers) rivals.add(reader);
  }
  let isFree = true;
  for (const rival of rivals) {
    if (rival === null || rival === owner) continue;
    group.rules.contend(group, contender, holderOf(group, rival)!);
    isFree &&= holderOf(group, rival) === undefined;
  }
  if (isFree) grant(group, contender, keys, mode);
  else group.probe('waited for a lock');
  return isFree;
}

function grant(group: Group, { owner, bornAt }: Contender, keys: readonly string[], mode: 'read' | 'write'): void {
  const keepalive = group.lease(owner, 'keepalive', group.cluster.keepalive);
  let holder = holderOf(group, owner);
  if (holder === undefined) {
    holder = { owner, bornAt, keys: [], keepalive, record: null, isWounded: false };
    group.durable.holders = [...group.durable.holders, holder].sort((a, b) => (a.owner < b.owner ? -1 : 1));
  }
  for (const key of keys) {
    const row = group.row(key);
    if (row.writer === owner || (mode === 'read' && row.readers.includes(owner))) continue;
    if (mode === 'write') row.writer = owner;
    else row.readers = [...row.readers, owner].sort();
    if (!holder.keys.includes(key)) holder.keys.push(key);
    holder.keepalive = keepalive;
  }
}

/**
 * Called by `acquire` for each holder that is in the way. Aborts the holder, or leaves the contender to wait. An older
 * transaction wounds a younger one, and a younger waits for an older, so no wait is circular.
 */
export function contend(group: Group, contender: Contender, holder: Holder): void {
  const { rules } = group;
  if (rules.isOlder(contender, holder)) {
    rules.wound(group, holder);
  } else if (holder.record === null && group.expired(holder.keepalive)) {
    group.probe('timed out a silent transaction');
    rules.apply(group, holder.owner, 'aborted');
  }
}

/**
 * Called by `contend`. Says whether `one` is the older, in an order of all transactions on which every group agrees.
 */
export function isOlder(one: Contender, other: Contender): boolean {
  return one.bornAt === other.bornAt ? one.owner < other.owner : one.bornAt < other.bornAt;
}

/**
 * Called by `contend`. Aborts the holder, or asks for that. Once a transaction has prepared, only its coordinator can
 * abort it.
 */
export function wound(group: Group, holder: Holder): void {
  const { owner, record } = holder;
  if (record === null) {
    group.probe('wounded a younger transaction');
    group.rules.apply(group, owner, 'aborted');
  } else if (record.coordinator !== group.name && !holder.isWounded) {
    group.probe('asked the coordinator to abort a younger transaction');
    holder.isWounded = true;
    group.spawn(`wounding of ${owner}`, askToAbort, { owner, coordinator: record.coordinator });
  }
}

function* askToAbort(
  _group: SpannerClient,
  { owner, coordinator }: { owner: string; coordinator: GroupAddress },
): Process<void> {
  yield* call(coordinator, { type: 'abort', owner });
}

/**
 * Called by `lockShare` for each read. Says whether the read lock has been held ever since. A late copy of a read can
 * take a lost lock anew, so the cell has to be the one that was read, too.
 */
export function holdsReadLock(group: Group, owner: string, { key, ts }: Read): boolean {
  const { readers, cells } = group.peek(key);
  return readers.includes(owner) && cells.at(-1)!.ts === ts;
}

/** Called by `apply` and `takeOffice`. Frees all the holder's locks, and forgets it. */
export function release(group: Group, { owner, keys }: Holder): void {
  for (const key of keys) {
    const row = group.row(key);
    row.readers = row.readers.filter((reader) => reader !== owner);
    if (row.writer === owner) row.writer = null;
  }
  group.durable.holders = group.durable.holders.filter((holder) => holder.owner !== owner);
}
