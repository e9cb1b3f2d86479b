import type { Version } from '../../src/modelling';
import type { Hold, Identity, Mutation, Routes } from './types';

/** What a command learns of a lock that stands in its way. */
export interface LockInfo extends Identity {
  readonly key: string;
  readonly kind: 'pessimistic' | 'ordinary' | 'async';
  /** Judged only for a secondary whose missing primary is worth waiting for. */
  readonly isExpired: boolean;
  /**
   * Set for a pessimistic lock, for the upstream resolver. The simple resolver takes such a lock for dead if it has no
   * primary.
   */
  readonly forUpdateTs?: number;
}

export type KeyIsLocked = { readonly status: 'key-is-locked'; readonly lock: LockInfo };
/** Garbage collection has passed the transaction by. */
export type TooOld = { readonly status: 'too-old' };
export type Done = { readonly status: 'done' };

export type Decided = { readonly status: 'committed'; readonly commitTs: number } | { readonly status: 'rolled-back' };

export type TxnStatus =
  | Decided
  | { readonly status: 'alive'; readonly isPushed: boolean }
  | { readonly status: 'async-expired'; readonly minCommitTs: number; readonly secondaries: readonly string[] }
  /** These three statuses decide nothing about the transaction. The last two let a pessimistic lock be released. */
  | { readonly status: 'txn-not-found' | 'lock-released' | 'primary-mismatch' };

export interface StatusCheck {
  readonly startTs: number;
  readonly callerStartTs: number;
  /** The time against which the TTL is judged. Garbage collection ignores the TTL by sending `infinite`. */
  readonly currentTime: 'zero' | 'now' | 'infinite';
  /** The same time as a timestamp, from the upstream resolver. */
  readonly currentTs?: number;
  readonly rollbackIfNotExist: boolean;
  readonly resolvingPessimisticLock: boolean;
  readonly forceSyncCommit: boolean;
}

export interface Prewrite extends Identity {
  /** One for each of the request's keys. */
  readonly mutations: readonly Mutation[];
  /** One for each key, or missing if all would be `null`. */
  readonly holds?: readonly (Hold | null)[];
  readonly isPessimistic: boolean;
  readonly minCommitTs: number;
  /** Asks for async commit. `secondaries` is filled in for the primary's batch. */
  readonly async?: {
    readonly maxCommitTs: number;
    readonly secondaries: readonly string[];
    readonly tryOnePc: boolean;
  };
}

export type PrewriteRefusal =
  | (KeyIsLocked & { readonly key: string })
  | { readonly status: 'write-conflict' | 'pessimistic-lock-not-found' | 'too-old'; readonly key: string };

export type Prewritten =
  /** `minCommitTs` is 0 unless the locks are async-commit locks. */
  | { readonly status: 'prewritten'; readonly minCommitTs: number }
  | { readonly status: 'committed'; readonly commitTs: number };

type Values = { readonly status: 'read'; readonly versions: readonly (Version | null)[] };

/** A fair lock was granted over a newer record, and holds from that record's timestamp on. */
export type Forced = { readonly status: 'forced'; readonly forUpdateTs: number; readonly version: Version | null };

interface Read {
  /** `bypass` and `access` are a `Snapshot`'s. */
  request: { startTs: number; bypass: readonly number[]; access?: readonly number[] };
  reply: Values | KeyIsLocked | TooOld | { readonly status: 'memory-locked' };
}

/** Each command goes to keys of one region. */
export interface Commands {
  get: Read;
  scan: Read;
  prewrite: { request: Prewrite; reply: Prewritten | PrewriteRefusal | { readonly status: 'max-ts-not-synced' } };
  commit: {
    request: { startTs: number; commitTs: number };
    reply: Done | TooOld | { readonly status: 'commit-ts-expired' | 'txn-lock-not-found' };
  };
  batch_rollback: { request: { startTs: number }; reply: Done | { readonly status: 'already-committed' } };
  check_txn_status: { request: StatusCheck; reply: TxnStatus };
  check_secondary_locks: {
    request: { startTs: number };
    reply: Decided | TooOld | { readonly status: 'prewritten'; readonly minCommitTs: number };
  };
  /** A `commitTs` of 0 rolls back. */
  resolve_lock: {
    request: { startTs: number; commitTs: number };
    reply: Commands['commit' | 'batch_rollback']['reply'];
  };
  txn_heart_beat: { request: { startTs: number }; reply: Done };
  acquire_pessimistic_lock: {
    /** Only a request for one key can be fair. */
    request: Identity & { forUpdateTs: number; isPipelined: boolean; isFair?: boolean };
    reply:
      | Values
      | Forced
      | KeyIsLocked
      | TooOld
      | { readonly status: 'write-conflict'; readonly key: string }
      | { readonly status: 'lock-type-not-match' | 'pessimistic-lock-rolled-back' };
  };
  /** Without `forUpdateTs`, the command releases the lock whenever that was taken. */
  pessimistic_rollback: { request: { startTs: number; forUpdateTs?: number }; reply: Done };
  lock_wait: { request: { holder: number }; reply: { readonly status: 'released' | 'wait-timed-out' } };
  scan_lock: { request: { safePoint: number }; reply: Done | KeyIsLocked };
  gc: { request: { safePoint: number }; reply: Done | { readonly status: 'more-to-collect' } };
}

export type Command = keyof Commands;

export interface Routed {
  /** The first of `keys`, by which steps name the request. */
  readonly key: string;
  readonly keys: readonly string[];
  readonly leader: number;
  readonly version: number;
}

export type Ask<Type extends Command = Command> = {
  [Each in Type]: { readonly type: Each } & Routed & Readonly<Commands[Each]['request']>;
}[Type];

export type Answer<Type extends Command> = Commands[Type]['reply'];

/** The command was not carried out. This error says nothing of an earlier attempt. */
export type RegionError = { readonly status: 'not-leader' | 'epoch-not-match'; readonly routes: Routes };

export type StoreProtocol = {
  [Type in Command]: { request: Routed & Commands[Type]['request']; reply: Answer<Type> | RegionError };
} & {
  detect_deadlock: { request: { waiter: number; holder: number }; reply: 'deadlock' | 'waiting' };
  clean_up_wait: { request: { waiter: number }; reply: Done };
  /** A store sends these four requests to itself. */
  replicate: { request: { key: string }; reply: Done };
  wait_timeout: { request: { key: string }; reply: Done };
  sync_max_ts: { request: { ts: number; term: number; merges?: number }; reply: Done };
  merge_regions: { request: object; reply: Done };
};

/** A read at this timestamp sees the newest commit, and leaves no trace. */
export const MAX_TIMESTAMP = Number.MAX_SAFE_INTEGER;

export const DONE: Done = { status: 'done' };
export const TOO_OLD: TooOld = { status: 'too-old' };
