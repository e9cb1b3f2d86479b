import { includesSomeRealTime, isSerializable, type Level } from '../history/levels';
import { ABSENT_TAG, type Access, INITIAL_TAG, type RunHistory, type TransactionRecord } from '../history/run';
import { findInExternalReads, lastWrite, type WriteIndex } from './writes';

/** A delete leaves no tag to read. Without timestamps, which one a read saw has to be searched for. */

/** Each try judges the whole history, so tries times transactions are bounded. A small run gets all that it needs. */
const MOST_WORK = 1_000;
const LEAST_TRIES = 2;

/** One transaction's reads that found no value in a key, and the tags of what they may have seen, likeliest first. */
interface Absence {
  readonly reads: Access[];
  readonly sources: readonly number[];
}

function deletersByKey({ transactions }: RunHistory): Map<string, TransactionRecord[]> {
  const deleters = new Map<string, TransactionRecord[]>();
  for (const writer of transactions) {
    if (writer.outcome === 'aborted') continue;
    for (const write of writer.accesses) {
      if (write.kind !== 'write' || write.value !== null || lastWrite(writer, write.key) !== write) continue;
      if (!deleters.has(write.key)) deleters.set(write.key, []);
      deleters.get(write.key)!.push(writer);
    }
  }
  return deleters;
}

function sourcesOf(
  history: RunHistory,
  reader: TransactionRecord,
  key: string,
  deleters: TransactionRecord[],
): number[] {
  const tags = (some: TransactionRecord[]): number[] => some.map((each) => lastWrite(each, key)!.tag);
  const begun = deleters.filter((each) => each !== reader && each.invokedAt < reader.completedAt);
  const earlier = begun.filter((each) => each.completedAt < reader.invokedAt);
  const overlapping = begun.filter((each) => each.completedAt >= reader.invokedAt);
  const past = tags(earlier.sort((a, b) => b.completedAt - a.completedAt));
  if (!history.initial.has(key)) past.push(INITIAL_TAG);
  const sources = [...past.slice(0, 1), ...tags(overlapping), ...past.slice(1)];
  return sources.length > 0 ? sources : [ABSENT_TAG];
}

function unexplained(history: RunHistory, index: WriteIndex): Absence[] {
  const absences: Absence[] = [];
  let deleters: Map<string, TransactionRecord[]> | undefined;
  for (const reader of history.transactions) {
    if (reader.outcome !== 'committed') continue;
    let byKey: Map<string, Absence> | undefined;
    findInExternalReads(reader, (read) => {
      if (read.tag !== ABSENT_TAG || index.absences.has(read)) return;
      deleters ??= deletersByKey(history);
      const { key } = read;
      if (!deleters.has(key)) return;
      byKey ??= new Map();
      if (!byKey.has(key)) byKey.set(key, { reads: [], sources: sourcesOf(history, reader, key, deleters.get(key)!) });
      byKey.get(key)!.reads.push(read);
    });
    if (byKey) absences.push(...byKey.values());
  }
  return absences.sort((a, b) => a.sources.length - b.sources.length);
}

/**
 * Whether no choice of deletes lets the history keep its level. If so, `index` is left with a choice that breaks only
 * the order of real time, or else with the likeliest. `mayHold` judges the history as `index` explains it, and leaves
 * out the reads that it does not.
 */
export function refutesAbsences(
  history: RunHistory,
  index: WriteIndex,
  level: Level,
  mayHold: (level: Level) => boolean,
): boolean {
  if (history.transactions.length * LEAST_TRIES > MOST_WORK) return false;
  const absences = unexplained(history, index);
  if (absences.length === 0) return false;
  const explain = ({ reads }: Absence, source: number | undefined): void => {
    for (const read of reads) source === undefined ? index.absences.delete(read) : index.absences.set(read, source);
  };
  const guess = (isOn: boolean): void => {
    for (const absence of absences) explain(absence, isOn ? absence.sources[0] : undefined);
  };
  const judgeAt = (judged: Level): (() => boolean) => {
    let tries = MOST_WORK / history.transactions.length;
    return () => tries-- < 1 || mayHold(judged);
  };

  // Explaining one more read only adds dependencies, so what fails now fails with any choice for the rest.
  function canExplainFrom(first: number, holds: () => boolean): boolean {
    for (const source of absences[first].sources) {
      explain(absences[first], source);
      if (holds() && (first + 1 === absences.length || canExplainFrom(first + 1, holds))) return true;
    }
    explain(absences[first], undefined);
    return false;
  }

  const holds = judgeAt(level);
  guess(true);
  if (holds()) return false;
  guess(false);
  if (canExplainFrom(0, holds)) {
    guess(false);
    return false;
  }
  const untimed = isSerializable(level) ? 'serializable' : 'snapshot-isolation';
  if (!includesSomeRealTime(level) || !canExplainFrom(0, judgeAt(untimed))) guess(true);
  return true;
}
