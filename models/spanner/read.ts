import type { RequestOf } from '../../src/modelling';
import type { Cell, Group, GroupProtocol } from './types';

/**
 * Called by `attempt` for a read of a read-write transaction. Gives the newest cell, under a lock, or else `'aborted'`
 * or `'wait'`.
 */
export function lockAndRead(group: Group, request: RequestOf<GroupProtocol, 'read'>): Cell | 'aborted' | 'wait' {
  const { owner, key } = request;
  if (owner in group.durable.decisions) return 'aborted';
  return group.rules.acquire(group, request, [key], 'read') ? group.peek(key).cells.at(-1)! : 'wait';
}

/**
 * Called by `attempt` for a read of a read-only transaction, which takes no lock. Gives the cell at `readTs`, or
 * `'wait'` while that could still change.
 */
export function readSnapshot(group: Group, { key, readTs }: RequestOf<GroupProtocol, 'snapshot-read'>): Cell | 'wait' {
  group.rules.advanceMaxTs(group, readTs);
  if (readTs <= group.rules.safeTime(group)) return group.peek(key).cells.findLast(({ ts }) => ts <= readTs)!;
  group.probe('snapshot read waited for the safe time');
  return 'wait';
}

/**
 * Called by `readSnapshot`, `log` and `apply`. Promises that later writes go above `timestamp`. For a read, this is the
 * paper's MinNextTS, advanced on demand.
 */
export function advanceMaxTs({ durable }: Group, timestamp: number): void {
  durable.maxTs = Math.max(durable.maxTs, timestamp);
}

/**
 * Called by `readSnapshot`. Gives a timestamp at or below which nothing can commit here any more. A prepared
 * transaction can still commit, at or above its prepare timestamp.
 */
export function safeTime({ durable }: Group): number {
  return durable.holders.reduce((safe, { record }) => (record ? Math.min(safe, record.ts - 1) : safe), durable.maxTs);
}
