import { ABSENT_TAG, type Access, INITIAL_TAG, nameOf, type RunHistory, type TransactionRecord } from '../history/run';
import { sortBy } from '../support/collections';
import { unknown } from '../support/verdict';
import type { Answer } from './checklist';
import { brokenLocks, snapshotOf } from './locks';
import { missedInitialValue, missedWrite } from './reads';
import { badRead, saying, type Violation } from './violation';
import { countUpTo, findInExternalReads, type Versions, versionsBy, type WriteIndex, whyCommitted } from './writes';

/** How often a history may be gone through, as deletes of unknown outcome are guessed at. */
const MOST_PASSES = 1_000;

/** A read that is not of the newest version at its snapshot, which `writer` made unless that is the initial one. */
interface WrongRead {
  readonly reader: TransactionRecord;
  readonly read: Access;
  readonly writer: TransactionRecord | undefined;
}

type Mismatch = Violation | WrongRead;

/**
 * Tests the claimed timestamps against what was read: snapshot reads, atomicity and first-committer-wins.
 *
 * A transaction of unknown outcome counts as committed if one of its writes was read. A delete leaves no tag to read,
 * so an absence that nothing else explains is put down to a delete of unknown outcome, if that breaks nothing else.
 */
export function checkSnapshots(history: RunHistory, index: WriteIndex): Answer {
  return checkCommitTimestampsExist(history, index) ?? new UnknownDeletes(history, index).settle(new Map());
}

class UnknownDeletes {
  private readonly guessed = new Set<TransactionRecord>();
  private candidates: Versions | undefined = undefined;
  private passes = 0;

  constructor(
    private readonly history: RunHistory,
    private readonly index: WriteIndex,
  ) {}

  /** `ruledOut` holds the deleters that cannot have taken effect, each with what would be wrong if it had. */
  settle(ruledOut: Map<TransactionRecord, Mismatch>): Answer {
    while (++this.passes <= MOST_PASSES) {
      const mismatches = mismatchesOf(this.history, this.index);
      if (mismatches.length === 0) return undefined;
      const wanted = new Set<TransactionRecord>();
      const known = ruledOut.size;
      let conflict: Mismatch | undefined;
      for (const mismatch of mismatches) {
        const deleter = this.deletersFor(mismatch).find((each) => !ruledOut.has(each));
        const blamed = this.guessesBehind(mismatch);
        if (deleter) wanted.add(deleter);
        else if (blamed.length === 0) return this.explain(mismatch, ruledOut);
        else if (blamed.length === 1) ruledOut.set(blamed[0], mismatch);
        else conflict ??= mismatch;
      }
      if (wanted.size === 0 && ruledOut.size === known) return this.tryWithoutEither(conflict!, ruledOut);
      for (const deleter of wanted) this.guess(deleter, true);
      for (const deleter of ruledOut.keys()) this.guess(deleter, false);
    }
    return unknown('the search for which deletes of unknown outcome took effect ran out of budget');
  }

  /** Two guesses conflict, so at most one is right. */
  private tryWithoutEither(mismatch: Mismatch, ruledOut: Map<TransactionRecord, Mismatch>): Answer {
    const before = [...this.guessed];
    let answer: Answer;
    for (const wrong of this.guessesBehind(mismatch)) {
      for (const deleter of [...this.guessed]) this.guess(deleter, false);
      for (const deleter of before) this.guess(deleter, deleter !== wrong);
      answer = this.settle(new Map(ruledOut).set(wrong, mismatch));
      if (answer === undefined || !('property' in answer)) break;
    }
    return answer;
  }

  private guess(deleter: TransactionRecord, tookEffect: boolean): void {
    for (const set of [this.guessed, this.index.revealed]) tookEffect ? set.add(deleter) : set.delete(deleter);
  }

  /** The deletes of unknown outcome that would put a read right, newest first. */
  private deletersFor(mismatch: Mismatch): TransactionRecord[] {
    if ('property' in mismatch || mismatch.read.tag !== ABSENT_TAG) return [];
    const { reader, read, writer } = mismatch;
    this.candidates ??= versionsOf(
      this.history.transactions.filter((each) => each.outcome === 'unknown' && !this.index.revealed.has(each)),
    );
    const ofKey = this.candidates.get(read.key) ?? [];
    const between = ofKey.slice(
      countUpTo(ofKey, writer?.commitTs ?? -Infinity),
      countUpTo(ofKey, snapshotOf(reader, read)!),
    );
    return between.flatMap((each) => (each.write.value === null ? each.writer : [])).reverse();
  }

  private guessesBehind(mismatch: Mismatch): TransactionRecord[] {
    const writers = 'property' in mismatch ? mismatch.transactions.map((id) => this.index.byId[id]) : [mismatch.writer];
    return writers.filter((writer): writer is TransactionRecord => this.guessed.has(writer!));
  }

  private explain(mismatch: Mismatch, ruledOut: ReadonlyMap<TransactionRecord, Mismatch>): Violation {
    const plainly = (each: Mismatch): Violation =>
      'property' in each ? each : describeWrongRead(this.history, this.index, each);
    const [deleter] = this.deletersFor(mismatch);
    if ('property' in mismatch || deleter === undefined) return plainly(mismatch);
    const consequence = plainly(ruledOut.get(deleter)!);
    return {
      ...consequence,
      property: consequence.transactions.includes(deleter.id) ? 'atomicity' : consequence.property,
      message: `${saying(mismatch.reader, mismatch.read)}, so ${nameOf(deleter.id)}, which deleted it, took effect. ${consequence.message}`,
    };
  }
}

/** All that is wrong if just the transactions in the index took effect. Notes there what explains each absence. */
function mismatchesOf(history: RunHistory, index: WriteIndex): Mismatch[] {
  const versions = versionsOf(history.transactions.filter((writer) => index.tookEffect(writer)));
  const mismatches: Mismatch[] = [...overlappingWriters(versions), ...brokenLocks(history, index, versions)];
  index.absences.clear();
  for (const reader of history.transactions) {
    findInExternalReads(reader, (read) => {
      const ofKey = versions.get(read.key);
      const count = ofKey ? countUpTo(ofKey, snapshotOf(reader, read)!) : 0;
      const expected = count > 0 ? ofKey![count - 1] : undefined;
      const expectedTag = expected ? expected.write.tag : INITIAL_TAG;
      if (read.tag === expectedTag) return;
      const isAbsent = expected ? expected.write.value === null : !history.initial.has(read.key);
      if (read.tag === ABSENT_TAG && isAbsent) index.absences.set(read, expectedTag);
      else mismatches.push({ reader, read, writer: expected?.writer });
    });
  }
  return mismatches;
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
      const read = findInExternalReads(reader, (read) => (index.writerOf(read.tag) === writer ? read : undefined));
      const rest = `, which ${name} wrote, but ${name} never got as far as a commit timestamp.`;
      if (read) return badRead('atomicity', reader, read, rest, writer.id);
    }
  }
  return undefined;
}

function versionsOf(transactions: readonly TransactionRecord[]): Versions {
  const writers = transactions.filter(({ commitTs }) => commitTs !== undefined);
  return versionsBy(sortBy(writers, ({ commitTs }) => commitTs!));
}

function overlappingWriters(versions: Versions): Violation[] {
  const violations: Violation[] = [];
  for (const [key, ofKey] of versions) {
    for (let position = 1; position < ofKey.length; position++) {
      const first = ofKey[position - 1].writer;
      const second = ofKey[position].writer;
      // A key that was locked as the transaction ran is guarded from then on, which `brokenLocks` tests.
      if (second.startTs! >= first.commitTs! || second.lockedAt?.has(key)) continue;
      const span = ({ id, startTs, commitTs }: TransactionRecord): string =>
        `${nameOf(id)} (${startTs} to ${commitTs})`;
      const message = `${span(first)} and ${span(second)} overlap and both wrote ${key}, so one should have aborted. Yet ${whyCommitted(first, second)}.`;
      violations.push({ property: 'first-committer-wins', message, transactions: [first.id, second.id], key });
    }
  }
  return violations;
}

function describeWrongRead(history: RunHistory, index: WriteIndex, { reader, read, writer }: WrongRead): Violation {
  const snapshot = snapshotOf(reader, read)!;
  const source = index.writerOf(read.tag);
  if (source && source.commitTs! > snapshot) {
    const rest = ` at ${snapshot}, but ${nameOf(source.id)} committed that only at ${source.commitTs}.`;
    return badRead('snapshot-read', reader, read, rest, source.id);
  }
  return writer ? missedWrite(history, reader, read, writer) : missedInitialValue(reader, read);
}
