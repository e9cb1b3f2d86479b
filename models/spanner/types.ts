import type { Address, Client, Host, Lease, RequestOf, Version } from '../../src/modelling';
import type { SpannerRules } from './rules';

export type GroupAddress = Address<GroupProtocol>;

export interface Cluster {
  readonly keys: readonly string[];
  /** Half the width of a TrueTime interval, in milliseconds. */
  readonly epsilon: number;
  /** Milliseconds after its latest lock at a group for which a transaction is taken to be alive there. */
  readonly keepalive: number;
  groupOf(key: string): GroupAddress;
}

export type SpannerClient = Client<SpannerRules, Cluster>;

/** A value, or with `null` its absence, from a commit timestamp on. */
export interface Cell {
  readonly ts: number;
  readonly version: Version | null;
}

/**
 * Locks are kept beside the data so that pages can show them. Only the leader knows them all the same: see
 * `takeOffice`.
 */
export interface Row {
  /** Oldest first. */
  readonly cells: Cell[];
  readers: string[];
  writer: string | null;
}

/** A transaction as wound-wait knows it. */
export interface Contender {
  readonly owner: string;
  readonly bornAt: number;
}

export interface Read {
  readonly key: string;
  /** The timestamp of the cell that was read. */
  readonly ts: number;
}

export interface Write {
  readonly key: string;
  readonly version: Version | null;
}

/** What a transaction did with the keys of one group. */
export interface Share extends Contender {
  readonly reads: readonly Read[];
  readonly writes: readonly Write[];
}

/** A participant's prepare record or, at the coordinator, the commit record. A record stays until it is applied. */
export interface LogRecord {
  readonly owner: string;
  readonly ts: number;
  readonly coordinator: GroupAddress;
  readonly writes: readonly Write[];
}

/** A transaction that holds locks at a group. */
export interface Holder extends Contender {
  keys: string[];
  keepalive: Lease;
  record: LogRecord | null;
  /** Whether the holder's coordinator has been asked to abort it. */
  isWounded: boolean;
}

/** A commit timestamp, or none. */
export type Decision = number | 'aborted';

export interface GroupState {
  /** No timestamp up to this one will be assigned any more, by this leader or a later one. */
  maxTs: number;
  holders: Holder[];
  /** Kept so that a late or repeated request cannot start a transaction afresh. */
  readonly decisions: Record<string, Decision>;
}

/** A commit, with `TT.now().latest` as of its arrival. */
export type ArrivedCommit = RequestOf<GroupProtocol, 'commit'> & { readonly latest: number };

export type Arrived = Exclude<RequestOf<GroupProtocol>, { type: 'commit' }> | ArrivedCommit;

export interface LeaderMemory {
  /** Requests that have no answer yet, in order of arrival. */
  waiting: Arrived[];
  /** Whether a decision was applied since the waiting requests were last tried. A decision can end their wait. */
  hasApplied: boolean;
}

/** A Paxos group, as one server: what it has logged survives, and it has one leader at a time. */
export type Group = Host<SpannerRules, Cluster, Row, GroupState, LeaderMemory>;

export interface GroupProtocol {
  'snapshot-read': { request: { key: string; readTs: number }; reply: Cell };
  /** Takes a read lock. */
  read: { request: Contender & { key: string }; reply: Cell | 'aborted' };
  /** The client's commit message to a group that does not coordinate. */
  prepare: { request: Share & { coordinator: GroupAddress }; reply: 'prepared' | Decision };
  commit: { request: Share & { participants: readonly GroupAddress[] }; reply: Decision };
  /** From a participant to the coordinator. */
  vote: { request: { owner: string; participant: GroupAddress; prepareTs: number }; reply: Decision };
  /** Aborts the transaction unless the group has logged a record for it, and gives the decision that stands. */
  abort: { request: { owner: string }; reply: Decision };
  /** From the group itself. */
  apply: { request: { owner: string; decision: Decision }; reply: 'done' };
}
