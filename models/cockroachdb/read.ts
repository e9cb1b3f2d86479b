import {
  type Aborted,
  type Again,
  again,
  all,
  backOff,
  call,
  type Process,
  retry,
  type Version,
} from '../../src/modelling';
import { BACK_OFF_MILLISECONDS } from './push';
import type { Gateway, Timestamp, Txn } from './types';

interface Reading {
  readonly txn: Txn;
  readonly key: string;
  readonly pushed: string | null;
  readonly isFirst: boolean;
}

/** The read may have raised the transaction's timestamp. */
type Found = { readonly version: Version | null; readonly readTs: Timestamp } | Aborted;

/**
 * Called for each read of a key that the transaction has not written. Gives the version and the timestamp at which the
 * transaction now reads, or `'aborted'`.
 */
export function read(_gateway: Gateway, txn: Txn, key: string): Process<Found> {
  return retry<Reading, Found, Gateway>({ txn, key, pushed: null, isFirst: true }, tryRead);
}

function* tryRead(reading: Reading, gateway: Gateway): Process<Found | Again<Reading>> {
  const { rules, cluster } = gateway;
  const { txn, key, pushed, isFirst } = reading;
  const { name, readTs, limit } = txn;
  const reply = yield* call(cluster.rangeOf(key), { type: 'get', key, txn: name, ts: readTs, limit, pushed, isFirst });
  if (reply === 'timeout') return again(reading);
  if ('version' in reply) return { version: reply.version, readTs };
  if ('uncertain' in reply) {
    const hasMoved = yield* rules.refresh(gateway, txn, reply.uncertain);
    return hasMoved
      ? again({ txn: { ...txn, readTs: reply.uncertain }, key, pushed: null, isFirst: false })
      : 'aborted';
  }
  const result = yield* rules.push(gateway, txn, key, reply.blockedBy, readTs);
  const next = { txn, key, pushed: result === 'pushed' ? reply.blockedBy.txn : pushed, isFirst: false };
  return result === 'wait' ? backOff(next, BACK_OFF_MILLISECONDS) : again(next);
}

/**
 * Called by `read` and `commitExplicitly`. Says whether all that the transaction has read is the same at `ts`, so that
 * it can move there.
 */
export function* refresh(gateway: Gateway, { name, readTs, reads }: Txn, ts: Timestamp): Process<boolean> {
  const replies = yield* all(
    reads.map((key) => call(gateway.cluster.rangeOf(key), { type: 'refresh', key, txn: name, from: readTs, ts })),
  );
  const isUnchanged = replies.every((reply) => reply === 'unchanged');
  if (replies.length > 0) gateway.probe(isUnchanged ? 'refresh succeeded' : 'refresh failed');
  return isUnchanged;
}
