import { ABSENT_TAG, type Access, INITIAL_TAG, nameOf, type RunHistory, type TransactionRecord } from '../history/run';
import { sortBy } from './graph/dependencies';
import { checkLocks, snapshotOf } from './locks';
import { missedWrite, saying } from './reads';
import type { Violation } from './violation';
import { findInExternalReads, lastWrite, newestAt, type Versions, type WriteIndex } from './writes';

const LONG_RUN = 1_000;

/**
 * Tests the claimed timestamps against what was read: snapshot reads, atomicity and first-committer-wins.
 *
 * A transaction of unknown outcome counts as committed if one of its writes was read. A delete leaves no tag to read,
 * so when an absence is unexplained, each unknown delete that could explain it is tried in turn.
 */
export function checkSnapshots(history: RunHistory, index: WriteIndex, triesDeletes = true): Violation | undefined {
  const unstamped = checkCommitTimestampsExist(history, index);
  if (unstamped) return unstamped;
  const versions = versionsOf(history.transactions.filter((writer) => index.tookEffect(writer)));
  const conflict = checkFirstCommitterWins(versions) ?? checkLocks(history, index, versions);
  if (conflict) return conflict;
  for (const reader of history.transactions) {
    const violation = findInExternalReads(reader, (read) => checkRead(history, index, versions, reader, read));
    if (violation === undefined) continue;
    if (violation.read?.tag !== ABSENT_TAG || !triesDeletes) return violation;
    const isExplained = history.transactions.length > LONG_RUN && guessUnknownDeletes(history, index, versions);
    return isExplained ? undefined : tryUnknownDeletes(history, index, reader, violation);
  }
  return undefined;
}

/**
 * Trying deletes one at a time checks the whole history for each. This puts every unexplained absence down to the last
 * delete that could explain it, checks once, and keeps the guess only if the history then passes.
 */
function guessUnknownDeletes(history: RunHistory, index: WriteIndex, versions: Versions): boolean {
  const unknown = history.transactions.filter((each) => each.outcome === 'unknown' && !index.revealed.has(each));
  const deletes = versionsOf(unknown);
  for (const [key, ofKey] of deletes)
    deletes.set(
      key,
      ofKey.filter(({ write }) => write.value === null),
    );
  const guessed = new Set<TransactionRecord>();
  for (const reader of history.transactions) {
    findInExternalReads(reader, (read) => {
      if (read.tag !== ABSENT_TAG || checkRead(history, index, versions, reader, read) === undefined) return;
      const deleter = newestAt(deletes.get(read.key), snapshotOf(reader, read)!)?.writer;
      if (deleter) guessed.add(deleter);
    });
  }
  for (const deleter of guessed) index.revealed.add(deleter);
  if (checkSnapshots(history, index, false) === undefined) return true;
  for (const deleter of guessed) index.revealed.delete(deleter);
  return false;
}

function tryUnknownDeletes(
  history: RunHistory,
  index: WriteIndex,
  reader: TransactionRecord,
  unexplained: Violation,
): Violation | undefined {
  const key = unexplained.key!;
  const missed = history.transactions.find(({ id }) => id === unexplained.transactions[0] && id !== reader.id);
  let violation = unexplained;
  for (const deleter of history.transactions) {
    const { outcome, commitTs } = deleter;
    if (outcome !== 'unknown' || commitTs === undefined || index.revealed.has(deleter)) continue;
    if (
      commitTs > snapshotOf(reader, unexplained.read!)! ||
      commitTs < (missed?.commitTs ?? 0) ||
      lastWrite(deleter, key)?.value !== null
    )
      continue;
    index.revealed.add(deleter);
    const consequence = checkSnapshots(history, index);
    if (consequence === undefined) return undefined;
    index.revealed.delete(deleter);
    const name = nameOf(deleter.id);
    violation = {
      ...consequence,
      property: consequence.transactions.includes(deleter.id) ? 'atomicity' : consequence.property,
      message: `${saying(reader, unexplained.read!)}, so ${name}, which deleted it, took effect. ${consequence.message}`,
    };
  }
  return violation;
}

function checkCommitTimestampsExist(history: RunHistory, index: WriteIndex): Violation | undefined {
  for (const writer of history.transactions) {
    if (writer.commitTs !== undefined || !index.tookEffect(writer)) continue;
    if (!writer.accesses.some(({ kind }) => kind === 'write')) continue;
    const name = nameOf(writer.id);
    if (writer.outcome === 'committed') {
      const message = `${name} has a start timestamp and was reported committed, but the model claimed no commit timestamp for it.`;
      return { property: 'truthful-outcome', message, transactions: [writer.id] };
    }
    for (const reader of history.transactions) {
      const read = findInExternalReads(reader, (read) =>
        read.tag > INITIAL_TAG && index.writerOf(read.tag) === writer ? read : undefined,
      );
      if (read === undefined) continue;
      const message = `${saying(reader, read)}, which ${name} wrote, but ${name} never got as far as a commit timestamp.`;
      return { property: 'atomicity', message, transactions: [writer.id, reader.id], key: read.key, read };
    }
  }
  return undefined;
}

function versionsOf(transactions: readonly TransactionRecord[]): Versions {
  const writers = transactions.filter(({ commitTs }) => commitTs !== undefined);
  sortBy(writers, ({ commitTs }) => commitTs!);
  const versions: Versions = new Map();
  for (const writer of writers) {
    for (const write of writer.accesses) {
      if (write.kind !== 'write') continue;
      const ofKey = versions.get(write.key);
      if (ofKey === undefined) versions.set(write.key, [{ writer, write }]);
      else ofKey[ofKey[ofKey.length - 1].writer === writer ? ofKey.length - 1 : ofKey.length] = { writer, write };
    }
  }
  return versions;
}

function checkFirstCommitterWins(versions: Versions): Violation | undefined {
  for (const [key, ofKey] of versions) {
    for (let position = 1; position < ofKey.length; position++) {
      const first = ofKey[position - 1].writer;
      const second = ofKey[position].writer;
      // A key that was locked as the transaction ran is guarded from then on, which `checkLocks` tests.
      if (second.startTs! >= first.commitTs! || second.lockedAt?.has(key)) continue;
      const span = ({ id, startTs, commitTs }: TransactionRecord): string =>
        `${nameOf(id)} (${startTs} to ${commitTs})`;
      const message = `${span(first)} and ${span(second)} overlap and both committed a write to ${key}; the second should have aborted.`;
      return { property: 'first-committer-wins', message, transactions: [first.id, second.id], key };
    }
  }
  return undefined;
}

function checkRead(
  history: RunHistory,
  index: WriteIndex,
  versions: Versions,
  reader: TransactionRecord,
  read: Access,
): Violation | undefined {
  const { key } = read;
  const snapshot = snapshotOf(reader, read)!;
  const expected = newestAt(versions.get(key), snapshot);
  const expectedTag = expected ? expected.write.tag : INITIAL_TAG;
  if (read.tag === expectedTag) return undefined;
  if (read.tag === ABSENT_TAG && (expected ? expected.write.value === null : !history.initial.has(key))) {
    index.absences.set(read, expectedTag);
    return undefined;
  }
  const property = 'snapshot-read';
  const writer = read.tag > INITIAL_TAG ? index.writerOf(read.tag) : undefined;
  if (writer && writer.commitTs! > snapshot) {
    const message = `${saying(reader, read)} at ${snapshot}, but ${nameOf(writer.id)} committed that only at ${writer.commitTs}.`;
    return { property, message, transactions: [writer.id, reader.id], key, read };
  }
  if (expected) return missedWrite(history, reader, read, expected.writer);
  const message = `${saying(reader, read)} at ${snapshot}, although it was there at the start and nobody had deleted it.`;
  return { property, message, transactions: [reader.id], key, read };
}
