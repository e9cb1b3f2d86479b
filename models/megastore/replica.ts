import type { ReplyOf, RequestOf } from '../../src/modelling';
import type { Acceptor, Entry, Proposal, Replica, ReplicaProtocol, Slot, Standing } from './types';

/** A full replica: a Paxos acceptor for every log position, and the rows that the log is applied to. */

type Reply<Type extends keyof ReplicaProtocol> = ReplyOf<ReplicaProtocol, Type>;

/** Called for each request to a replica. Passes it to its rule, and gives the reply. */
export function handleReplicaRequest(replica: Replica, request: RequestOf<ReplicaProtocol>): unknown {
  const { rules } = replica;
  if (request.type === 'get') return rules.readRow(replica, request.key, request.position);
  if (request.type === 'position') return rules.standingOf(replica, request.group);
  const { chosen, undecided } = replica.durable[request.group];
  const entry = chosen[request.position];
  if (request.type === 'apply') {
    if (entry === undefined) rules.applyEntry(replica, request, request.entry);
    return 'done';
  }
  if (entry !== undefined) return { status: 'chosen', entry };
  if (request.type === 'fetch') return { status: 'unknown' };
  undecided[request.position] ??= { promised: 0, accepted: null };
  const acceptor = undecided[request.position];
  return request.type === 'prepare'
    ? rules.promise(acceptor, request.number)
    : rules.accept(acceptor, { number: request.number, entry: request.entry });
}

/**
 * Called for a `prepare` request. Refuses, or promises to accept nothing lower and gives what it has accepted. No
 * number is promised twice, so only one proposer can get a majority for it, and numbers need not name theirs.
 */
export function promise(acceptor: Acceptor, number: number): Reply<'prepare'> {
  if (number <= acceptor.promised) return { status: 'refused', promised: acceptor.promised };
  acceptor.promised = number;
  return { status: 'promised', accepted: acceptor.accepted };
}

/**
 * Called for an `accept` request. Accepts the proposal, unless that would break a promise, and says which. Proposal
 * zero has no prepare phase. Writers take it to the position's leader first, which gives it to only one.
 */
export function accept(acceptor: Acceptor, proposal: Proposal): Reply<'accept'> {
  const { promised, accepted } = acceptor;
  const isTaken = proposal.number === 0 && accepted !== null && accepted.entry.owner !== proposal.entry.owner;
  if (proposal.number < promised || isTaken) return { status: 'refused', promised };
  acceptor.promised = proposal.number;
  acceptor.accepted = proposal;
  return { status: 'accepted' };
}

/**
 * Called for an `apply` request with a new entry. Records it as chosen. Entries can arrive in any order, and are
 * applied in the log's.
 */
export function applyEntry(replica: Replica, { group, position }: Slot, entry: Entry): void {
  const log = replica.durable[group];
  log.chosen[position] = entry;
  delete log.undecided[position];
  if (position > log.applied + 1) replica.probe('entry arrived beyond a hole in the log');
  while (log.applied + 1 in log.chosen) {
    for (const { key, version } of log.chosen[++log.applied].writes)
      replica.row(key).versions.push({ position: log.applied, version });
  }
}

/**
 * Called for a `position` request. Gives how far the group's log has come, counting all that was accepted or chosen.
 */
export function standingOf(replica: Replica, group: number): Standing {
  const { applied, chosen, undecided } = replica.durable[group];
  let highest = applied;
  for (const position in chosen) highest = Math.max(highest, Number(position));
  for (const position in undecided) if (undecided[position].accepted) highest = Math.max(highest, Number(position));
  return { applied, leader: chosen[applied].nextLeader, highest };
}

/** Called for a `get` request. Gives the key's version as of the position. */
export function readRow(replica: Replica, key: string, position: number): Reply<'get'> {
  return { version: replica.peek(key).versions.findLast((each) => each.position <= position)?.version ?? null };
}

/**
 * Called when a replica restarts. Promises and accepted proposals are on disk before they are answered, so there is
 * nothing to repair.
 */
export function recoverReplica(replica: Replica): void {
  if (Object.values(replica.durable).some(({ undecided }) => Object.keys(undecided).length > 0))
    replica.probe('replica restarted with a position undecided');
}
