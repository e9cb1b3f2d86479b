import type { Address, Client, Host, Version } from '../../src/modelling';
import type { MegastoreRules } from './rules';

export type ReplicaAddress = Address<ReplicaProtocol>;

export const REPLICAS: readonly ReplicaAddress[] = ['replica-1', 'replica-2', 'replica-3'];
export const MAJORITY = 2;

export function coordinatorOf(replica: ReplicaAddress): Address<CoordinatorProtocol> {
  return replica.replace('replica', 'coordinator');
}

export interface Cluster {
  readonly keys: readonly string[];
  readonly groups: readonly number[];
  /** The replicas that can be a transaction's local one. */
  readonly sites: readonly ReplicaAddress[];
  /** Whether a writer tries proposal zero first. */
  readonly hasFastWrites: boolean;
  /** How often a proposer runs the prepare phase for one position before it gives up. */
  readonly rounds: number;
  groupOf(key: string): number;
}

export type MegastoreClient = Client<MegastoreRules, Cluster>;

/** A position in an entity group's log. Each is decided by its own instance of Paxos. */
export interface Slot {
  readonly group: number;
  readonly position: number;
}

/** What a log position holds. */
export interface Entry {
  /** The transaction, or `null` for a no-op. */
  readonly owner: string | null;
  readonly writes: readonly { readonly key: string; readonly version: Version | null }[];
  /** The leader of the next position. */
  readonly nextLeader: ReplicaAddress;
}

export interface Proposal {
  readonly number: number;
  readonly entry: Entry;
}

/** A replica's part in a position whose outcome it does not know. */
export interface Acceptor {
  promised: number;
  accepted: Proposal | null;
}

export interface Log {
  /** Every position up to this one has been applied to the rows. */
  applied: number;
  /** Position 0 stands for the data at the start. There may be holes. */
  readonly chosen: Record<number, Entry>;
  readonly undecided: Record<number, Acceptor>;
}

export interface Row {
  /** Oldest first. */
  readonly versions: { readonly position: number; readonly version: Version | null }[];
}

/** A replica keeps a log for each group. */
export type Replica = Host<MegastoreRules, Cluster, Row, Record<number, Log>>;

export interface Mark {
  isUpToDate: boolean;
  /** The highest position for which the group has been invalidated. */
  invalidatedAt: number;
}

/** A coordinator keeps a mark for each group, in memory. The epoch counts its restarts. */
export type Coordinator = Host<MegastoreRules, Cluster, never, { epoch: number }, Record<number, Mark>>;

/** How far a replica's log has come. */
export interface Standing {
  readonly applied: number;
  /** The leader of the position after `applied`. */
  readonly leader: ReplicaAddress;
  /** The highest position at which the replica has accepted anything. */
  readonly highest: number;
}

/** What a transaction reads: one replica, as of a position that it has applied. */
export interface Snapshot extends Slot {
  readonly replica: ReplicaAddress;
  /** The leader of the next position. */
  readonly leader: ReplicaAddress;
}

/** A replica that knows the outcome says so, whatever it was asked. */
export type Chosen = { readonly status: 'chosen'; readonly entry: Entry };
export type Refused = { readonly status: 'refused'; readonly promised: number };

export interface ReplicaProtocol {
  position: { request: { group: number }; reply: Standing };
  fetch: { request: Slot; reply: Chosen | { readonly status: 'unknown' } };
  prepare: {
    request: Slot & { number: number };
    reply: { readonly status: 'promised'; readonly accepted: Proposal | null } | Refused | Chosen;
  };
  accept: { request: Slot & Proposal; reply: { readonly status: 'accepted' } | Refused | Chosen };
  apply: { request: Slot & { entry: Entry }; reply: 'done' };
  get: { request: { key: string; position: number }; reply: { readonly version: Version | null } };
}

export interface CoordinatorProtocol {
  query: { request: { group: number }; reply: { readonly isUpToDate: boolean; readonly epoch: number } };
  invalidate: { request: Slot; reply: 'done' };
  validate: { request: Slot & { epoch: number }; reply: 'done' };
}

/** The status of a reply, if there is one. */
export function statusOf<Status>(reply: { readonly status: Status } | 'timeout'): Status | 'timeout' {
  return reply === 'timeout' ? reply : reply.status;
}

export function chosenAmong(replies: readonly ({ readonly status: string } | 'timeout')[]): Entry | undefined {
  return replies.find((reply): reply is Chosen => statusOf(reply) === 'chosen')?.entry;
}
