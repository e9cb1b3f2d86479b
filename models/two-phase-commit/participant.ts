import { call, type Process, type ReplyOf, type RequestOf } from '../../src/modelling';
import {
  COORDINATOR,
  type Decision,
  type Participant,
  type ParticipantAddress,
  type ParticipantProtocol,
  type Read,
  type TwoPhaseClient,
} from './types';

type Request<Type extends keyof ParticipantProtocol> = RequestOf<ParticipantProtocol, Type>;
type Reply<Type extends keyof ParticipantProtocol> = ReplyOf<ParticipantProtocol, Type>;

/** Called for each request to a participant. Passes it to its rule, and gives the reply. */
export function handleParticipantRequest(participant: Participant, request: RequestOf<ParticipantProtocol>): unknown {
  const { rules } = participant;
  switch (request.type) {
    case 'get':
      return rules.readRow(participant, request.key);
    case 'validate':
      return request.reads.every((read) => rules.stillHolds(participant, read)) ? 'unchanged' : 'changed';
    case 'prepare':
      return rules.vote(participant, request);
    case 'decision':
      rules.obey(participant, request.owner, request.decision);
      return 'done';
    case 'inquiry-result':
      delete participant.volatile[request.owner];
      if (request.result !== 'timeout') rules.obey(participant, request.owner, request.result);
      else participant.probe('participant was blocked: the coordinator did not answer');
      return 'done';
  }
}

/** Called for a `get` request. Gives the version and its revision, or the prepared writer that is in the way. */
export function readRow(participant: Participant, key: string): Reply<'get'> {
  const row = participant.row(key);
  if (row.writer) participant.rules.meetLock(participant, row.writer.owner);
  return row.writer ? { lockedBy: row.writer.owner } : { version: row.version, revision: row.revision };
}

/**
 * Called by `vote`, and for a `validate` request. Says whether the key is as it was read. A prepared write counts as a
 * change, since it may have committed.
 */
export function stillHolds(participant: Participant, { key, revision }: Read): boolean {
  const row = participant.peek(key);
  return row.writer === null && row.revision === revision;
}

/**
 * Called for a `prepare` request. Gives the vote, and a yes is a promise to commit if told to. A conflict gets a no
 * rather than a wait, so there are no deadlocks. Locks and writes are durable before a yes.
 */
export function vote(participant: Participant, request: Request<'prepare'>): Reply<'prepare'> {
  const { rules, durable: log } = participant;
  const { owner, reads, writes } = request;
  if (owner in log.prepared) return 'yes';
  if (owner in log.finished) {
    participant.probe('prepare came after the decision');
    return log.finished[owner] === 'committed' ? 'yes' : 'no';
  }
  const holder = rules.conflictingLock(participant, request);
  if (holder !== undefined) {
    participant.probe('voted no: a key was locked');
    rules.meetLock(participant, holder);
    return 'no';
  }
  if (!reads.every((read) => rules.stillHolds(participant, read))) {
    participant.probe('voted no: a read was out of date');
    return 'no';
  }
  rules.lockRows(participant, request);
  const keys = [...new Set([...reads, ...writes].map(({ key }) => key))];
  log.prepared[owner] = { keys, wait: participant.lease(owner, 'decision wait', participant.cluster.decisionWait) };
  return 'yes';
}

/** Called by `vote`. Gives the owner of a lock that is in the way, if there is one. */
export function conflictingLock(participant: Participant, { reads, writes }: Request<'prepare'>): string | undefined {
  const holders = [
    ...[...reads, ...writes].map(({ key }) => participant.peek(key).writer?.owner),
    ...writes.map(({ key }) => participant.peek(key).readers.at(0)),
  ];
  return holders.find((holder) => holder !== undefined);
}

/** Called by `vote` before a yes. Locks the written keys exclusively, and the read ones shared. */
export function lockRows(participant: Participant, { owner, reads, writes }: Request<'prepare'>): void {
  for (const { key, version } of writes) participant.row(key).writer = { owner, version };
  for (const { key } of reads) {
    const row = participant.row(key);
    if (row.writer === null) row.readers = [...row.readers, owner].sort();
  }
}

/**
 * Called when a participant hears a decision, perhaps again. Applies the writes of a commit, unlocks, and records the
 * decision.
 */
export function obey(participant: Participant, owner: string, decision: Decision): void {
  const { prepared, finished } = participant.durable;
  for (const key of prepared[owner]?.keys ?? []) {
    const row = participant.row(key);
    row.readers = row.readers.filter((reader) => reader !== owner);
    if (row.writer?.owner !== owner) continue;
    if (decision === 'committed') {
      row.version = row.writer.version;
      row.revision++;
    }
    row.writer = null;
  }
  delete prepared[owner];
  finished[owner] ??= decision;
}

/**
 * Called by `readRow` and `vote` for a lock that is in the way. Acts on its owner's silence, if that has lasted too
 * long. A late decision matters only to those whom the locks hold up, so the wait is checked only here.
 */
export function meetLock(participant: Participant, owner: string): void {
  if (participant.expired(participant.durable.prepared[owner].wait)) participant.rules.onSilence(participant, owner);
}

/**
 * Called by `meetLock` when a decision is overdue. Has to get the transaction decided. Having voted yes, a participant
 * may neither commit nor abort by itself, and can only ask.
 */
export function onSilence(participant: Participant, owner: string): void {
  participant.rules.startInquiry(participant, owner);
}

/** Called by `onSilence` and `recoverParticipant`. Starts an inquiry, unless one is under way. */
export function startInquiry(participant: Participant, owner: string): void {
  if (participant.volatile[owner]) return;
  participant.volatile[owner] = true;
  participant.spawn(`inquiry about ${owner}`, participant.rules.inquire, { owner });
}

/**
 * Spawned by `startInquiry`. Asks the coordinator once, and hands the result to its own participant, even a timeout.
 */
export function* inquire(participant: TwoPhaseClient, { owner }: { owner: string }): Process<void> {
  const result = yield* call(COORDINATOR, { type: 'inquiry', owner });
  yield* call(participant.name as ParticipantAddress, { type: 'inquiry-result', owner, result });
}

/** Called when a participant restarts. Asks about each transaction that it has prepared. */
export function recoverParticipant(participant: Participant): void {
  for (const owner of Object.keys(participant.durable.prepared).sort()) {
    participant.probe('participant restarted while prepared');
    participant.rules.startInquiry(participant, owner);
  }
}
