import type { Address, Client, Host, Lease, Version } from '../../src/modelling';
import type { TwoPhaseRules } from './rules';

export const COORDINATOR: Address<CoordinatorProtocol> = 'coordinator';

export type ParticipantAddress = Address<ParticipantProtocol>;

export interface Cluster {
  readonly keys: readonly string[];
  readonly participants: readonly ParticipantAddress[];
  /** Milliseconds for which a prepared participant waits for the decision before it asks. */
  readonly decisionWait: number;
  participantOf(key: string): ParticipantAddress;
}

export type TwoPhaseClient = Client<TwoPhaseRules, Cluster>;

export type Decision = 'committed' | 'aborted';

export interface Row {
  /** `null` while the key holds nothing. */
  version: Version | null;
  /** Counts the commits to this key, so that a read can be validated. */
  revision: number;
  /** The exclusive lock, with the write that waits for the decision. */
  writer: { readonly owner: string; readonly version: Version | null } | null;
  /** The shared locks. */
  readers: string[];
}

export interface ParticipantLog {
  readonly prepared: Record<string, { readonly keys: readonly string[]; readonly wait: Lease }>;
  /** Kept so that a late or repeated prepare cannot start a transaction afresh. */
  readonly finished: Record<string, Decision>;
}

/** The volatile state lists the transactions about which an inquiry is under way. */
export type Participant = Host<TwoPhaseRules, Cluster, Row, ParticipantLog, Record<string, true>>;

export interface CoordinatorLog {
  readonly decisions: Record<string, Decision>;
  /** For each decision that some participant may not have heard yet, the participants. */
  readonly unacknowledged: Record<string, readonly ParticipantAddress[]>;
}

export type Coordinator = Host<TwoPhaseRules, Cluster, never, CoordinatorLog>;

export interface Read {
  readonly key: string;
  readonly revision: number;
}

export interface Write {
  readonly key: string;
  readonly version: Version | null;
}

/** What a transaction did with the keys of one participant. */
export interface Share {
  readonly participant: ParticipantAddress;
  readonly reads: Read[];
  readonly writes: Write[];
}

export interface Found {
  readonly version: Version | null;
  readonly revision: number;
}

export interface ParticipantProtocol {
  get: { request: { key: string }; reply: Found | { readonly lockedBy: string } };
  validate: { request: { reads: readonly Read[] }; reply: 'unchanged' | 'changed' };
  prepare: { request: { owner: string; reads: readonly Read[]; writes: readonly Write[] }; reply: 'yes' | 'no' };
  decision: { request: { owner: string; decision: Decision }; reply: 'done' };
  /** From the participant itself. */
  'inquiry-result': { request: { owner: string; result: Decision | 'timeout' }; reply: 'done' };
}

export interface CoordinatorProtocol {
  commit: { request: { owner: string; shares: readonly Share[] }; reply: Decision };
  inquiry: { request: { owner: string }; reply: Decision };
  /** From the coordinator itself. A write to its log is a step of its own, so a crash can come on either side. */
  'log-decision': {
    request: { owner: string; decision: Decision; participants: readonly ParticipantAddress[] };
    reply: Decision;
  };
  'log-end': { request: { owner: string }; reply: 'done' };
}
