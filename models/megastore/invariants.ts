import type { Host, ModelInvariant } from '../../src/modelling';
import { showEntry, showSlot } from './describe';
import type { MegastoreRules } from './rules';
import {
  type Cluster,
  type Coordinator,
  coordinatorOf,
  type Entry,
  type Log,
  MAJORITY,
  type Proposal,
  REPLICAS,
  type Replica,
} from './types';

type Invariant = ModelInvariant<MegastoreRules, Cluster>;
type HostOf = (server: string) => Host;

const COORDINATORS = REPLICAS.map(coordinatorOf);

function isSame(one: Entry, other: Entry): boolean {
  return one.owner === other.owner && one.nextLeader === other.nextLeader;
}

/** The promise of Paxos, checked even where no read could tell. */
function checkAgreement({ groups }: Cluster, hostOf: HostOf): string | undefined {
  const logs = REPLICAS.map((name) => (hostOf(name) as Replica).durable);
  for (const group of groups) {
    for (const [one, other] of [
      [0, 1],
      [0, 2],
      [1, 2],
    ]) {
      for (const [position, entry] of Object.entries(logs[one][group].chosen)) {
        const rival = logs[other][group].chosen[Number(position)] ?? entry;
        if (isSame(rival, entry)) continue;
        const slot = showSlot({ group, position: Number(position) });
        return `At ${slot}, ${REPLICAS[one]} has ${showEntry(entry)}, and ${REPLICAS[other]} has a different one, ${showEntry(rival)}.`;
      }
    }
  }
  return undefined;
}

/** Once a majority has accepted a proposal, its entry is the only one that is learnt, or accepted with a higher number. */
function findRival(logs: readonly Log[], position: number): [chosen: Entry, rival: Entry] | undefined {
  let chosen: Entry | undefined;
  for (const log of logs) {
    const learnt = log.chosen[position];
    if (chosen && learnt && !isSame(chosen, learnt)) return [chosen, learnt];
    chosen ??= learnt;
  }
  for (const log of logs) {
    const proposal = log.undecided[position]?.accepted;
    if (!proposal) continue;
    let [votes, later]: [number, Proposal | undefined] = [0, undefined];
    for (const other of logs) {
      const accepted = other.undecided[position]?.accepted;
      if (!accepted || accepted.number < proposal.number) continue;
      if (!isSame(accepted.entry, proposal.entry)) later = accepted;
      else if (accepted.number === proposal.number) votes++;
    }
    const rival = chosen && !isSame(chosen, proposal.entry) ? chosen : later?.entry;
    if (votes >= MAJORITY && rival) return [proposal.entry, rival];
  }
  return undefined;
}

/** A replica's acceptor for the next position of each group's log. */
type Frontier = readonly {
  readonly position: number;
  readonly promised: number;
  readonly number: number;
  readonly owner: string | null | undefined;
}[];

function frontierOf(server: Host, role: string): Frontier | undefined {
  if (role !== 'replica') return undefined;
  const { cluster, durable } = server as Replica;
  return cluster.groups.map((group) => {
    const position = durable[group].applied + 1;
    const { promised = 0, accepted = null } = durable[group].undecided[position] ?? {};
    return { position, promised, number: accepted?.number ?? -1, owner: accepted?.entry.owner };
  });
}

/** This invariant looks only at the end of the log, where Paxos is under way. `replicas-agree` covers the rest. */
const oneValueChosen: ModelInvariant<MegastoreRules, Cluster, Frontier | undefined> = {
  name: 'one-value-chosen',
  always: true,
  keep: frontierOf,
  check({ groups }, hostOf, _history, { server, before = [] }) {
    for (const [at, { position, number, owner }] of before.entries()) {
      const group = groups[at];
      const own = (hostOf(server) as Replica).durable[group];
      const now = own.chosen[position] ?? own.undecided[position]?.accepted?.entry;
      if (now?.owner === owner && !(position in own.chosen)) continue;
      const logs = REPLICAS.map((name) => (hostOf(name) as Replica).durable[group]);
      const slot = showSlot({ group, position });
      const entries = findRival(logs, position);
      if (entries) return `At ${slot}, ${entries.map(showEntry).join(' was chosen, and yet there is ')}.`;
      const isOutranked = position in own.chosen || (own.undecided[position]?.accepted?.number ?? -1) > number;
      if (!isOutranked)
        return `At ${slot}, ${server} gave up proposal ${number}, which may be chosen, for no higher one.`;
    }
    return undefined;
  },
};

/** An acceptor takes no proposal below one that it has promised. */
const promisesAreKept: ModelInvariant<MegastoreRules, Cluster, Frontier | undefined> = {
  name: 'promises-are-kept',
  always: true,
  keep: frontierOf,
  check({ groups }, hostOf, _history, { server, before = [] }) {
    for (const [at, { position, promised, number }] of before.entries()) {
      const { chosen, undecided } = (hostOf(server) as Replica).durable[groups[at]];
      const accepted = undecided[position]?.accepted?.number ?? -1;
      const isKept = (undecided[position]?.promised ?? 0) >= promised && (accepted === number || accepted >= promised);
      if (!isKept && !(position in chosen))
        return `${server} went back below proposal ${promised} at ${showSlot({ group: groups[at], position })}.`;
    }
    return undefined;
  },
};

/** The paper's rule for local reads. A write is acknowledged, or applied anywhere, only after its invalidations. */
const checkUpToDateHaveAll: Invariant['check'] = ({ groups }, hostOf) => {
  const replicas = REPLICAS.map((name) => (hostOf(name) as Replica).durable);
  for (let at = 0; at < REPLICAS.length; at++) {
    const marks = (hostOf(COORDINATORS[at]) as Coordinator).volatile;
    for (const group of groups) {
      if (!marks[group].isUpToDate) continue;
      let position = marks[group].invalidatedAt;
      for (const durable of replicas) position = Math.max(position, durable[group].applied);
      const { applied, chosen, undecided } = replicas[at][group];
      if (position <= applied || position in chosen || undecided[position]?.accepted) continue;
      return `${REPLICAS[at]} counts as up to date, but has nothing at ${showSlot({ group, position })}.`;
    }
  }
  return undefined;
};

export const invariants: readonly Invariant[] = [
  { name: 'replicas-agree', check: checkAgreement },
  oneValueChosen,
  promisesAreKept,
  { name: 'up-to-date-have-all', always: true, check: checkUpToDateHaveAll },
];
