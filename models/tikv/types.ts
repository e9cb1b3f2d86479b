import type { Address, Client, Host, Lease, Version } from '../../src/modelling';
import type { Ask, Decided, StoreProtocol } from './messages';
import type { Style } from './modes';
import type { TikvRules } from './rules';

/** What a transaction does to a key. `lock` changes nothing, but counts in conflict checks. */
export type Mutation = { readonly kind: 'put'; readonly version: Version } | { readonly kind: 'delete' | 'lock' };

export interface Lock {
  readonly owner: string;
  readonly startTs: number;
  readonly primary: string;
  /** `null` for a pessimistic lock, which holds no value and blocks no plain read. */
  readonly mutation: Mutation | null;
  readonly ttl: Lease;
  readonly minCommitTs: number;
  readonly forUpdateTs?: number;
  /** Present on every async-commit lock. The list is empty except on the primary. */
  readonly secondaries?: readonly string[];
  /** A pipelined lock, which only the leader knows of. */
  readonly unreplicated?: true;
  /** A pessimistic lock that was granted over a newer record. */
  readonly isForced?: true;
  /** Protected rollbacks on the key that an async-commit lock's record may come to replace, by timestamp. */
  readonly rollbacks?: readonly number[];
}

/** Stored at its commit timestamp or, for a rollback, at the start timestamp. */
export interface WriteRecord {
  readonly ts: number;
  readonly startTs: number;
  readonly kind: Mutation['kind'] | 'rollback';
  readonly version?: Version;
  /** A rollback that is never collapsed. */
  readonly isProtected?: true;
  /** A commit that also stands for the rollback of the transaction that started at `ts`. */
  readonly overlapsRollback?: true;
}

/** A command replaces these fields and never changes what they hold, so that a draft of a row is cheap. */
export interface Row {
  lock: Lock | null;
  /** Oldest first. */
  writes: readonly WriteRecord[];
}

/** A range of a store's keys, from `first` up to the next region's. */
export interface Region {
  readonly first: string;
  readonly version: number;
}

/** Where a store's keys are served. Clients cache this, and it goes stale. */
export interface Routes {
  readonly leader: number;
  readonly regions: readonly Region[];
}

export interface Durable {
  term: number;
  regions: readonly Region[];
  /** How often regions have merged. */
  merges: number;
  /** No transaction that started below this may take a lock. */
  lockFloor: number;
  /** Versions that only a snapshot below this could see may be gone. */
  safePoint: number;
}

export interface Committed {
  readonly owner: string;
  readonly commitTs: number;
  readonly isCommitPoint: boolean;
}

/** A command's changes on their way through the log. A proposal holds the latches of `keys` until it is applied. */
/** A change to a row's `writes`, as the arguments of `splice`. */
export type Splice = readonly [index: number, count: number, ...records: WriteRecord[]];

export interface Proposal {
  readonly ticket: number;
  readonly keys: readonly string[];
  readonly rows: readonly (readonly [key: string, row: Row, splices?: readonly Splice[]])[];
  readonly reply: unknown;
  readonly committed: Committed | undefined;
  /**
   * The proposal's entry in the in-memory lock table: the transaction may commit at this timestamp, unseen in storage
   * so far.
   */
  readonly memoryLock: number | undefined;
}

/** What only the leader knows. */
export interface Volatile {
  /** The highest timestamp that has been read at. */
  maxTs: number;
  isMaxTsSynced: boolean;
  proposals: Proposal[];
  /** Commands that wait for latches, oldest first. */
  queue: { readonly ticket: number; readonly request: Ask }[];
  /** Keys for which a lock wait's timer runs. */
  waitTimers: string[];
  /** The deadlock detector's graph, by start timestamp. Only the first store keeps one. */
  waitsFor: Record<number, number>;
  isMergeScheduled: boolean;
}

export interface Placement {
  readonly address: Address<StoreProtocol>;
  readonly keys: readonly string[];
  readonly routes: Routes;
}

export interface Cluster {
  readonly keys: readonly string[];
  readonly stores: readonly Placement[];
  readonly oracleRange: number;
  readonly lockTtl: number;
  readonly heartbeats: boolean;
  readonly lockWait: number;
  readonly replication: number;
  readonly resends: number;
  readonly commitWindow: number;
  readonly gcInterval: number;
  readonly gcBatch: number;
  readonly fairLocking: boolean;
  readonly advancingReads: boolean;
  readonly latestReads: boolean;
  readonly mergeInterval: number;
  readonly rollsBackOnePhase: boolean;
  readonly hasUpstreamResolver: boolean;
  readonly hasUpstreamCollection: boolean;
  /** Whether any transaction lets stores compute its commit timestamp. If none does, they keep no `maxTs`. */
  readonly tracksMaxTs: boolean;
  storeOf(key: string): Placement;
  styleOf(transaction: string): Style;
  /** For a key that is written without a lock, as an index entry is, the key whose lock guards it. */
  guardOf(key: string): string | undefined;
}

export type Store = Host<TikvRules, Cluster, Row, Durable, Volatile>;

/** A read timestamp, and the transactions whose locks need not hold up a read at it, by start timestamp. */
export interface Snapshot {
  readonly ts: number;
  /** Transactions that will not commit at or below `ts`. */
  readonly bypass: readonly number[];
  /** Transactions that have committed at or below `ts`, so the value in the lock is the one to read. */
  readonly access: readonly number[];
}

export interface Memory {
  replica: number | undefined;
  routes: Record<string, Routes>;
  /** With `advancingReads`, what the running transaction last read at. */
  snapshot: Snapshot;
  /** The upstream resolver's cache, oldest first. */
  outcomes: readonly { readonly startTs: number; readonly fate: Decided }[];
  /** The last timestamp fetched, which the upstream resolver takes for the present. */
  latestTs: number;
}

export type TikvClient = Client<TikvRules, Cluster, Memory>;

/** A transaction, as its commands name it. */
export interface Identity {
  readonly owner: string;
  readonly startTs: number;
  readonly primary: string;
}

/** How a pessimistic transaction holds a key, if not by an ordinary lock: by another key's lock, or by a fair one. */
export interface Hold {
  readonly kind: 'unlocked' | 'fair';
  readonly forUpdateTs: number;
}

/** A transaction that has reached its commit. */
export interface Commit extends Identity {
  readonly style: Style;
  /** The primary comes first. */
  readonly mutations: ReadonlyMap<string, Mutation>;
  readonly holds?: ReadonlyMap<string, Hold>;
}
