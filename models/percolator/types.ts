import type { Address, Client, Host, Lease, Version } from '../../src/modelling';
import type { OracleProtocol } from './oracle';
import type { PercolatorRules } from './rules';

export interface Cluster {
  readonly tablets: readonly { readonly address: Address<TabletProtocol>; readonly keys: readonly string[] }[];
  /** Where clients ask for timestamps: the oracle, or a batcher in front of it. */
  readonly timestamps: Address<OracleProtocol>;
  /** How many timestamps the oracle persists at a time. */
  readonly oracleRange: number;
  readonly lockTtl: number;
  tabletOf(key: string): Address<TabletProtocol>;
}

export interface Memory {
  /** The oracle replica that last answered. */
  replica: number | undefined;
}

export type PercolatorClient = Client<PercolatorRules, Cluster, Memory>;

/** Which transaction holds a lock, and where its fate is decided. */
export interface LockInfo {
  readonly owner: string;
  readonly startTs: number;
  readonly primary: string;
}

export interface Lock extends LockInfo {
  /** On the primary only. */
  wallTime: Lease | null;
}

export interface WriteRecord {
  readonly commitTs: number;
  readonly startTs: number;
}

/** The paper's three columns, oldest version first. A `null` version is a delete. */
export interface Row {
  readonly data: { readonly startTs: number; readonly version: Version | null }[];
  lock: Lock | null;
  readonly write: WriteRecord[];
}

export type Tablet = Host<PercolatorRules, Cluster, Row>;

/** A transaction that has begun to commit. */
export interface Commit extends LockInfo {
  readonly secondaries: readonly string[];
  readonly writes: ReadonlyMap<string, Version | null>;
}

export type Locked = { readonly status: 'locked'; readonly lock: LockInfo };
export type Decided = { readonly status: 'committed'; readonly commitTs: number } | { readonly status: 'rolled-back' };
export type Fate = Decided | { readonly status: 'undecided' };

/** Each request but `scan`, which only lists keys, is one atomic operation on one row. */
export interface TabletProtocol {
  get: {
    request: { key: string; startTs: number };
    reply: Locked | { readonly status: 'read'; readonly version: Version | null };
  };
  scan: { request: { key: string; to: string }; reply: readonly string[] };
  prewrite: {
    request: LockInfo & { key: string; version: Version | null };
    reply:
      | Locked
      | { readonly status: 'prewritten' }
      | { readonly status: 'write-conflict'; readonly commitTs: number };
  };
  commit: { request: { key: string; startTs: number; commitTs: number }; reply: 'committed' | 'lock-gone' };
  'roll-forward': { request: { key: string; startTs: number; commitTs: number }; reply: 'done' };
  'secondary-commit': TabletProtocol['roll-forward'];
  'roll-back': { request: { key: string; startTs: number }; reply: 'done' };
  'status-check': { request: { key: string; startTs: number; ownerIsDead: boolean }; reply: Fate };
  refresh: { request: { key: string; startTs: number }; reply: 'done' };
}
