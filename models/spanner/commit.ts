import { again, call, type Process, type RequestOf, retry } from '../../src/modelling';
import { holderOf } from './locks';
import { waitUntilPast } from './true-time';
import type { ArrivedCommit, Decision, Group, GroupProtocol, LogRecord, Share, SpannerClient } from './types';

/** Two-phase commit. One of a transaction's groups coordinates, and the others prepare. */

/**
 * Called first by `prepare` and `coordinate`. Gives `undefined` once the transaction holds all its locks here, and
 * otherwise their reply.
 */
export function lockShare(group: Group, share: Share): 'aborted' | 'wait' | undefined {
  const { rules } = group;
  const { owner, reads, writes } = share;
  if (!reads.every((read) => rules.holdsReadLock(group, owner, read))) {
    group.probe('aborted for a read lock that a former leader held');
    rules.apply(group, owner, 'aborted');
    return 'aborted';
  }
  const keys = writes.map(({ key }) => key);
  return rules.acquire(group, share, keys, 'write') ? undefined : 'wait';
}

/**
 * Called by `attempt` at a participant, until it no longer gives `'wait'`. Locks the share and logs a prepare record,
 * once.
 */
export function prepare(group: Group, request: RequestOf<GroupProtocol, 'prepare'>): 'prepared' | 'aborted' | 'wait' {
  const { owner, coordinator, writes } = request;
  if (holderOf(group, owner)?.record) return 'prepared';
  const obstacle = group.rules.lockShare(group, request);
  if (obstacle) return obstacle;
  group.rules.log(group, { owner, ts: group.durable.maxTs + 1, coordinator, writes });
  return 'prepared';
}

/**
 * Called by `attempt` at the coordinator, until there is a decision. Locks its share, and logs the commit once all have
 * voted. The coordinator skips the prepare phase. The answer to the client, like the answer to every vote, waits until
 * the commit is applied.
 */
export function coordinate(group: Group, request: ArrivedCommit): 'aborted' | 'wait' {
  const { rules } = group;
  const { owner, participants, writes } = request;
  if (holderOf(group, owner)?.record) return 'wait';
  const obstacle = rules.lockShare(group, request);
  if (obstacle) return obstacle;
  const prepareTimestamps = group.volatile.waiting.flatMap((vote) =>
    vote.type === 'vote' && vote.owner === owner ? vote.prepareTs : [],
  );
  if (prepareTimestamps.length < participants.length) return 'wait';
  const ts = rules.chooseCommitTs(group, request.latest, prepareTimestamps);
  if (ts > Math.max(request.latest, group.durable.maxTs) + 1) group.probe('a prepare timestamp raised a commit');
  rules.log(group, { owner, ts, coordinator: group.name, writes });
  group.claimCommitTs(owner, ts);
  group.commitPoint(owner);
  return 'wait';
}

/**
 * Called by `coordinate`. Gives a timestamp above `latest` and the group's `maxTs`, and no lower than any prepare
 * timestamp.
 */
export function chooseCommitTs(group: Group, latest: number, prepareTimestamps: readonly number[]): number {
  return Math.max(latest + 1, group.durable.maxTs + 1, ...prepareTimestamps);
}

/**
 * Called by `prepare` and `coordinate`. Writes the record through Paxos, and starts its completion. From here on the
 * transaction's locks outlive the leader.
 */
export function log(group: Group, record: LogRecord): void {
  holderOf(group, record.owner)!.record = record;
  group.rules.advanceMaxTs(group, record.ts);
  group.spawn(`completion of ${record.owner}`, group.rules.complete, record);
}

/**
 * Spawned by `log` and `recover`. Waits until the record's decision may be revealed, and has its own group apply that.
 */
export function* complete(group: SpannerClient, record: LogRecord): Process<void> {
  let decision: Decision = record.ts;
  if (record.coordinator === group.name) yield* group.rules.commitWait(group, record.ts);
  else decision = yield* group.rules.awaitDecision(group, record);
  yield* call<GroupProtocol, 'apply'>(group.name, { type: 'apply', owner: record.owner, decision });
}

/**
 * Called by `complete` at the coordinator. Waits until whoever hears of the commit, and then looks at any clock, gets a
 * higher timestamp.
 */
export function commitWait(coordinator: SpannerClient, commitTs: number): Process<void> {
  return waitUntilPast(coordinator, commitTs);
}

/**
 * Called by `complete` at a participant. Votes, and gives the coordinator's decision. A participant that hears nothing
 * cannot abort by itself, and can only ask the coordinator to.
 */
export function* awaitDecision(participant: SpannerClient, record: LogRecord): Process<Decision> {
  const { owner, ts, coordinator } = record;
  const decision = yield* call(coordinator, { type: 'vote', owner, participant: participant.name, prepareTs: ts });
  if (decision !== 'timeout') return decision;
  participant.probe('a vote went unanswered');
  return yield* retry(null, function* () {
    const reply = yield* call(coordinator, { type: 'abort', owner });
    return reply === 'timeout' ? again(null) : reply;
  });
}

/**
 * Called by `attempt` for an `abort` request. Aborts the transaction, or gives `'wait'` if the group has logged a
 * record for it.
 */
export function abortUnlessLogged(group: Group, owner: string): 'aborted' | 'wait' {
  if (holderOf(group, owner)?.record) return 'wait';
  group.rules.apply(group, owner, 'aborted');
  return 'aborted';
}

/**
 * Called wherever a group decides a transaction, or hears of that. Records the decision. Every group applies the writes
 * at the same timestamp, and then releases the locks.
 */
export function apply(group: Group, owner: string, decision: Decision): void {
  const holder = holderOf(group, owner);
  group.durable.decisions[owner] = decision;
  group.volatile.hasApplied = true;
  if (holder === undefined) return;
  if (decision !== 'aborted') {
    for (const { key, version } of holder.record!.writes) group.row(key).cells.push({ ts: decision, version });
    group.rules.advanceMaxTs(group, decision);
  }
  group.rules.release(group, holder);
}
