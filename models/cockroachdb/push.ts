import { all, call, type Process, type Timeout } from '../../src/modelling';
import { isDecided } from './records';
import type { Gateway, Owner, Timestamp, Txn, TxnRecord } from './types';

/** What a transaction does about another's intent. */

export const BACK_OFF_MILLISECONDS = 10;

/**
 * Called by `push`. Says whether `txn` need not wait for `owner`. The older never waits for the younger, so no two wait
 * for each other.
 */
export function outranks(txn: Txn, owner: Owner): boolean {
  return txn.began < owner.began || (txn.began === owner.began && txn.name < owner.txn);
}

/**
 * Called by `read` and `insistOnWrite`, which have met an intent. Says whether the intent is gone, can only commit
 * above the reader, or has to be waited for. A reader gives its timestamp as `above`. A writer needs the intent gone.
 */
export function* push(
  gateway: Gateway,
  txn: Txn,
  key: string,
  owner: Owner,
  above: Timestamp | null,
): Process<'gone' | 'pushed' | 'wait'> {
  const { rules, cluster } = gateway;
  const request = { key: owner.anchor, txn: owner.txn, outranks: rules.outranks(txn, owner), above };
  let record = yield* call(cluster.rangeOf(owner.anchor), { type: 'push', ...request });
  if (typeof record === 'object' && record.status === 'staging') record = yield* rules.recover(gateway, owner, record);
  if (record === 'alive') gateway.probe('waited for an older transaction');
  if (record === 'alive' || record === 'timeout') return 'wait';
  if (!isDecided(record)) return 'pushed';
  yield* call(cluster.rangeOf(key), { type: 'resolve', key, txn: owner.txn, record });
  return 'gone';
}

/**
 * Called by `push`. Finds out whether a staging transaction has all its writes, and gives its record once that says so.
 */
export function* recover(
  { cluster }: Gateway,
  { txn, anchor }: Owner,
  { ts, writes }: Extract<TxnRecord, { status: 'staging' }>,
): Process<TxnRecord | Timeout> {
  const replies = yield* all(writes.map((key) => call(cluster.rangeOf(key), { type: 'query-intent', key, txn, ts })));
  const hasAllWrites = replies.every((reply) => reply === 'found');
  if (!hasAllWrites && !replies.includes('missing')) return 'timeout';
  return yield* call(cluster.rangeOf(anchor), { type: 'recover', key: anchor, txn, hasAllWrites });
}
