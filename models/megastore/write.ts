import {
  type Again,
  again,
  all,
  backOff,
  call,
  type Outcome,
  type Process,
  quorum,
  type ReplyOf,
  retry,
  type Timeout,
} from '../../src/modelling';
import {
  chosenAmong,
  coordinatorOf,
  type Entry,
  MAJORITY,
  type MegastoreClient,
  type Proposal,
  REPLICAS,
  type Refused,
  type ReplicaAddress,
  type ReplicaProtocol,
  type Slot,
  type Snapshot,
  statusOf,
} from './types';

/** The paper's write algorithm, section 4.6.3. */

const BACK_OFF_MILLISECONDS = 10;

/** An entry that has won its position, and the replicas that may not have it. */
export interface Won {
  readonly status: 'won';
  readonly entry: Entry;
  readonly missing: readonly ReplicaAddress[];
}

/**
 * Called when a transaction that has written commits. Proposes the entry for the position after the one that was read,
 * and gives the outcome. Any other winner is a conflict.
 */
export function* commit(
  client: MegastoreClient,
  { group, position, leader }: Snapshot,
  entry: Entry,
): Process<Outcome> {
  const slot = { group, position: position + 1 };
  const winner = yield* client.rules.decide(client, slot, entry, client.cluster.hasFastWrites ? leader : undefined);
  if (winner === null) return 'unknown';
  client.spawn('application', client.rules.apply, { ...slot, entry: winner });
  if (winner.owner === entry.owner) return 'committed';
  client.probe(winner.owner === null ? 'writer lost its position to a no-op' : 'writer lost its position to another');
  return 'aborted';
}

/**
 * Called by `commit` and `learn` for steps 1 to 4. Gives the position's entry once it may be seen, or `null` if other
 * proposers kept getting in the way.
 */
export function* decide(
  client: MegastoreClient,
  slot: Slot,
  entry: Entry,
  leader?: ReplicaAddress,
): Process<Entry | null> {
  const won = yield* retry<Attempt, Won | null, MegastoreClient>({ slot, entry, leader, seen: 0, round: 0 }, tryRound);
  if (won === null) client.probe('proposer gave up');
  else if (won.missing.length > 0) yield* client.rules.invalidate(client, slot, won.missing);
  return won?.entry ?? null;
}

interface Attempt {
  readonly slot: Slot;
  readonly entry: Entry;
  /** Set while proposal zero is yet to be tried. */
  readonly leader: ReplicaAddress | undefined;
  /** The highest proposal number so far. */
  readonly seen: number;
  readonly round: number;
}

function* tryRound(attempt: Attempt, client: MegastoreClient): Process<Won | null | Again<Attempt>> {
  const { slot, entry, leader, seen, round } = attempt;
  const result = yield* leader
    ? client.rules.proposeToLeader(client, slot, entry, leader)
    : client.rules.propose(client, slot, { number: seen + 1, entry });
  if (result.status === 'won') return result;
  if (leader) return again({ ...attempt, leader: undefined, seen: result.promised });
  if (round + 1 === client.cluster.rounds) return null;
  return backOff({ ...attempt, seen: result.promised, round: round + 1 }, BACK_OFF_MILLISECONDS);
}

/**
 * Called by `decide` for step 1, accept leader. Gives the entry that has won, or the highest number seen. The first
 * writer to reach the leader skips the prepare phase.
 */
export function* proposeToLeader(
  client: MegastoreClient,
  slot: Slot,
  entry: Entry,
  leader: ReplicaAddress,
): Process<Won | Refused> {
  const proposal = { number: 0, entry };
  const reply = yield* call(leader, { type: 'accept', ...slot, ...proposal });
  if (statusOf(reply) === 'accepted') return yield* client.rules.seekAcceptance(client, slot, proposal, leader);
  if (statusOf(reply) === 'refused') client.probe('leader refused proposal zero');
  return withoutMajority([reply], 0);
}

/**
 * Called by `decide` for step 2, prepare. Gives the entry that has won, or the highest number seen. Whatever may have
 * been chosen already takes the place of the proposer's own entry.
 */
export function* propose(client: MegastoreClient, slot: Slot, { number, entry }: Proposal): Process<Won | Refused> {
  const prepares = REPLICAS.map((replica) => call(replica, { type: 'prepare', ...slot, number }));
  const replies = yield* quorum(MAJORITY, prepares, ({ status }) => status !== 'refused');
  const promises = replies.flatMap((reply) => (reply !== 'timeout' && reply.status === 'promised' ? [reply] : []));
  if (promises.length < MAJORITY) return withoutMajority(replies, number);
  const earlier = promises.flatMap(({ accepted }) => accepted ?? []).sort((a, b) => b.number - a.number)[0];
  if (earlier && earlier.entry.owner !== entry.owner) client.probe("proposer took up another's entry");
  return yield* client.rules.seekAcceptance(client, slot, { number, entry: earlier?.entry ?? entry });
}

/**
 * Called by `proposeToLeader` and `propose` for step 3, accept. Gives the entry that has won and who may lack it, or
 * the highest number seen. A majority is the commit point.
 */
export function* seekAcceptance(
  client: MegastoreClient,
  slot: Slot,
  proposal: Proposal,
  acceptedBy?: ReplicaAddress,
): Process<Won | Refused> {
  const asked = REPLICAS.filter((replica) => replica !== acceptedBy);
  const replies = yield* client.rules.sendAccepts(client, slot, proposal, asked);
  const missing = asked.filter((_, index) => statusOf(replies[index]) !== 'accepted');
  if (REPLICAS.length - missing.length < MAJORITY || chosenAmong(replies))
    return withoutMajority(replies, proposal.number);
  if (proposal.entry.owner !== null) client.commitPoint(proposal.entry.owner);
  return { status: 'won', entry: proposal.entry, missing };
}

/**
 * Called by `seekAcceptance`. Gives each replica's reply, in their order. The writer waits for more than a majority,
 * since a replica that is left out has to be invalidated.
 */
export function sendAccepts(
  _client: MegastoreClient,
  slot: Slot,
  proposal: Proposal,
  replicas: readonly ReplicaAddress[],
): Process<(ReplyOf<ReplicaProtocol, 'accept'> | Timeout)[]> {
  return all(replicas.map((replica) => call(replica, { type: 'accept', ...slot, ...proposal })));
}

/**
 * A replica hears what was chosen only after step 4, so an entry that it reports as chosen needs no more invalidation.
 */
function withoutMajority(replies: readonly ({ readonly status: string } | 'timeout')[], number: number): Won | Refused {
  const entry = chosenAmong(replies);
  if (entry) return { status: 'won', entry, missing: [] };
  const refusals = replies.filter((reply): reply is Refused => statusOf(reply) === 'refused');
  return { status: 'refused', promised: Math.max(number, ...refusals.map(({ promised }) => promised)) };
}

/**
 * Called by `decide` for step 4. Has each missing replica marked out of date. Until that is done, the replica would
 * serve current reads without the entry.
 */
export function invalidate(client: MegastoreClient, slot: Slot, missing: readonly ReplicaAddress[]): Process<unknown> {
  client.probe('replica missed an entry and was invalidated');
  return retry({ slot, missing }, tryInvalidating);
}

function* tryInvalidating({ slot, missing }: { slot: Slot; missing: readonly ReplicaAddress[] }): Process<unknown> {
  const replies = yield* all(missing.map((replica) => call(coordinatorOf(replica), { type: 'invalidate', ...slot })));
  const silent = missing.filter((_, index) => replies[index] === 'timeout');
  return silent.length === 0 ? null : again({ slot, missing: silent });
}

/**
 * Spawned by `commit` for step 5. Tells the replicas what was chosen, without retrying. A replica that this does not
 * reach is caught up by its next reader.
 */
export function apply(_client: MegastoreClient, chosen: Slot & { entry: Entry }): Process<unknown> {
  return all(REPLICAS.map((replica) => call(replica, { type: 'apply', ...chosen })));
}
