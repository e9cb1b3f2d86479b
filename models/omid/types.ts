import type { Address, Client, Host, Version } from '../../src/modelling';
import type { OmidRules } from './rules';

export const ORACLE: Address<OracleProtocol> = 'oracle';
export const COMMIT_TABLE: Address<CommitTableProtocol> = 'commit-table';

export interface Cluster {
  readonly keys: readonly string[];
  /** How many keys the oracle's conflict map can hold. */
  readonly conflictMapSize: number;
  tabletOf(key: string): Address<TabletProtocol>;
}

export type OmidClient = Client<OmidRules, Cluster>;

/** What a transaction gets when it begins. */
export interface Snapshot {
  readonly startTs: number;
  /** Timestamps up to this one were issued by earlier oracles. */
  readonly epoch: number;
}

/** One version of a key, which is tentative until its writer commits. */
export interface Cell {
  readonly startTs: number;
  /** `null` for a delete. */
  readonly version: Version | null;
  /** The shadow cell: the writer's commit timestamp, once someone has copied it here. */
  shadow: number | null;
}

export interface Row {
  /** Oldest first. */
  cells: Cell[];
}

export type Tablet = Host<OmidRules, Cluster, Row>;

/** A commit timestamp, or the mark of a transaction that can no longer commit. */
export type Entry = number | 'invalid';

/** The commit table's entries are keyed by start timestamp. */
export type CommitTable = Host<OmidRules, Cluster, never, Record<number, Entry>>;

export interface Commit {
  readonly owner: string;
  readonly startTs: number;
  readonly commitTs: number;
}

/** An oracle's memory, which a crash or a failover loses. */
export interface OracleMemory {
  readonly epoch: number;
  /** The last commit of each recently written key, oldest first. */
  conflictMap: { readonly key: string; readonly commitTs: number }[];
  /** No commit that is missing from the conflict map is above this. */
  lowWatermark: number;
  /** Commit timestamps that are on their way to the commit table, lowest first. */
  unpersisted: number[];
  /** Start timestamps that are withheld until those commits are persisted. */
  withheld: number[];
}

export type Oracle = Host<OmidRules, Cluster, never, { lastTs: number }, OracleMemory>;

export function nextTimestamp(oracle: Oracle): number {
  const timestamp = ++oracle.durable.lastTs;
  oracle.issued(timestamp, 1);
  return timestamp;
}

/** A caller waits under the timestamp that it is to get. */
export function labelOf(timestamp: number): string {
  return `timestamp ${timestamp}`;
}

export interface OracleProtocol {
  begin: { request: object; reply: Snapshot | 'failed-over' };
  commit: {
    request: { owner: string; startTs: number; keys: readonly string[] };
    reply: number | 'aborted' | 'failed-over';
  };
  /** From the oracle itself, once the commit table has answered. */
  persisted: { request: { commitTs: number }; reply: 'done' };
}

export interface CommitTableProtocol {
  'add-entry': { request: Commit; reply: 'done' };
  'look-up': { request: { startTs: number }; reply: Entry | 'absent' };
  /** Gives the entry that then stands. */
  invalidate: { request: { startTs: number }; reply: Entry };
  'remove-entry': { request: { startTs: number }; reply: 'done' };
}

export interface TabletProtocol {
  /** The newest cell whose start timestamp is at most `upTo`. */
  get: { request: { key: string; upTo: number }; reply: Cell | 'absent' };
  put: { request: { key: string; startTs: number; version: Version | null }; reply: 'done' };
  'get-shadow': { request: { key: string; startTs: number }; reply: number | 'absent' };
  'put-shadow': { request: { key: string; startTs: number; commitTs: number }; reply: 'done' };
  'roll-back': { request: { key: string; startTs: number }; reply: 'done' };
}
