import type { Address, Client, Host, Process, Store, Value } from '../../../src/modelling';
import type { PercolatorRules } from '../rules';
import type { Cluster, Memory, Row } from '../types';

/** What an observer's code is given, besides its transaction. */
export interface Observation {
  /** The cell that changed, or that was weakly notified. */
  readonly key: string;
  /** What the cell holds at this transaction's snapshot. A weak observer gets `null`. */
  readonly value: Value | null;
  /** Whether the run has this key. Shrinking removes keys that a stored value may still name. */
  has(key: string): boolean;
  /** Has the weak observers of `key` run, some time after this transaction commits. */
  notify(key: string): void;
}

/** Code that runs in a transaction of its own, some time after a cell that it watches has changed. */
export interface Observer {
  readonly name: string;
  /**
   * Woken by `notify` and not by writes. A weak observer has no ack, so one notification may lead to several committed
   * runs.
   */
  readonly weak?: boolean;
  watches(key: string): boolean;
  run(store: Store, observation: Observation): Process<unknown>;
}

export interface WatchedCell {
  readonly key: string;
  /** The cell's place among the watched cells, which are in key order. */
  readonly position: number;
  readonly tablet: Address<NotificationProtocol>;
  readonly observers: readonly Observer[];
  readonly weak: boolean;
}

export interface ObservedCluster extends Cluster {
  readonly keys: ReadonlySet<string>;
  readonly watched: readonly WatchedCell[];
  readonly watchedByKey: ReadonlyMap<string, WatchedCell>;
  /** Where each tablet's watched cells end: the position after its last. */
  readonly tabletEnds: ReadonlyMap<string, number>;
  /** The commit timestamp of the initial data, which counts as observed. */
  readonly loadedAt: number;
  readonly workers: { readonly runs: number; readonly patience: number; readonly scanSeed: number };
}

/** Only a watched row has the notify column, which is a hint: a plain cell, outside any transaction. */
export interface ObservedRow extends Row {
  notify?: number | null;
  weak?: boolean;
}

export type ObservedTablet = Host<PercolatorRules, ObservedCluster, ObservedRow>;

export interface WorkerMemory extends Memory {
  /** How many transactions the worker has begun. */
  runs: number;
  /** The weak notifications that the worker's current transaction has yet to send. */
  toNotify: string[] | undefined;
}

export type Worker = Client<PercolatorRules, ObservedCluster, WorkerMemory>;

export interface NotificationProtocol {
  /** The first notified cell from `key` to `to`. */
  'notify-scan': { request: { key: string; to: string }; reply: { readonly key: string } | null };
  'count-changes': { request: { key: string; after: number; upTo: number }; reply: number };
  'weak-notify': { request: { key: string; timestamp: number }; reply: 'done' };
  'clear-notify': { request: { key: string; observedAt: number }; reply: 'cleared' | 'kept' };
}

/** The ack column is transactional, with data, lock and write of its own, so it has a key of its own. */
export function ackKey(key: string, observer: Observer): string {
  return `${key}:ack-${observer.name}`;
}

/** What the history calls a transaction in which the observer's code ran. */
export function purposeOf(key: string, observer: Observer): string {
  return `${observer.name} of ${key}`;
}
