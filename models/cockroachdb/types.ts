import type { Address, Client, Host, Version } from '../../src/modelling';
import type { CockroachRules } from './rules';

/** A hybrid logical timestamp: thousands are the clock's milliseconds, and the rest counts events within one. */
export type Timestamp = number;

/** A transaction, as its gateway knows it. */
export interface Txn {
  readonly name: string;
  /** The transaction's first timestamp, which is also its priority: the older of two wins a push. */
  readonly began: Timestamp;
  /** The end of the uncertainty interval. A higher timestamp was surely made after the transaction began. */
  readonly limit: Timestamp;
  readonly readTs: Timestamp;
  readonly reads: readonly string[];
}

export type Write = readonly [key: string, version: Version | null];

/** What others learn from an intent. The owner's record is kept beside the key `anchor`. */
export interface Owner {
  readonly txn: string;
  readonly began: Timestamp;
  readonly anchor: string;
}

export interface Intent extends Owner {
  readonly ts: Timestamp;
  readonly version: Version | null;
}

export type Decided = { readonly status: 'committed'; readonly ts: Timestamp } | { readonly status: 'aborted' };

/** A pending transaction may commit at `ts` or above. A staging one has committed at `ts` once its writes are there. */
export type TxnRecord =
  | { readonly status: 'pending'; readonly ts: Timestamp }
  | { readonly status: 'staging'; readonly ts: Timestamp; readonly writes: readonly string[] }
  | Decided;

export interface Row {
  /** Oldest first. */
  readonly versions: { readonly ts: Timestamp; readonly version: Version | null }[];
  intent: Intent | null;
  /** The records of the transactions that are anchored here, by name. */
  readonly records: Record<string, TxnRecord>;
}

/** The latest read of a key. `txn` is null if that was nobody's, or several transactions'. */
export interface LatestRead {
  readonly ts: Timestamp;
  readonly txn: string | null;
}

export interface TimestampCache {
  /** Every key counts as read at this timestamp. */
  readonly lowWater: Timestamp;
  /** By key, prefixed with a slash so that no key collides with a member of `Object.prototype`. */
  readonly reads: Record<string, LatestRead>;
}

/** A hybrid logical clock: the highest timestamp that its node has made or heard of. */
export interface Hlc {
  highest?: Timestamp;
}

export interface About {
  key: string;
  txn: string;
}

export interface RangeProtocol {
  get: {
    /**
     * `pushed` names a transaction that is known to commit above `ts`, if at all. `isFirst` is set until an attempt is
     * answered.
     */
    request: About & { ts: Timestamp; limit: Timestamp; pushed: string | null; isFirst: boolean };
    reply: { version: Version | null } | { uncertain: Timestamp } | { blockedBy: Owner };
  };
  refresh: { request: About & { from: Timestamp; ts: Timestamp }; reply: 'unchanged' | 'changed' };
  write: { request: { key: string } & Intent; reply: { ts: Timestamp } | { blockedBy: Owner } };
  'query-intent': { request: About & { ts: Timestamp }; reply: 'found' | 'missing' };
  resolve: { request: About & { record: Decided }; reply: 'ok' };
  /** These requests go to the transaction's anchor, and give its record as it stands afterwards. */
  stage: { request: About & { ts: Timestamp; writes: readonly string[] }; reply: TxnRecord };
  end: { request: About & { wanted: Decided }; reply: TxnRecord };
  /** With `above`, the pusher only needs the transaction to commit above that. */
  push: { request: About & { outranks: boolean; above: Timestamp | null }; reply: TxnRecord | 'alive' };
  recover: { request: About & { hasAllWrites: boolean }; reply: TxnRecord };
}

export interface Cluster {
  readonly keys: readonly string[];
  /** The most by which two clocks differ, in milliseconds. */
  readonly maxOffset: number;
  readonly ordersReads: boolean;
  rangeOf(key: string): Address<RangeProtocol>;
}

/** The node that a client is connected to, and that coordinates its transactions. */
export type Gateway = Client<CockroachRules, Cluster, Hlc>;

/** A replicated range, and whichever replica holds its lease. */
export type Range = Host<CockroachRules, Cluster, Row, Hlc, TimestampCache>;
