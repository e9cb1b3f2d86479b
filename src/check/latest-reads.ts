import { includesRealTime, type Level } from '../history/levels';
import { ABSENT_TAG, type Access, nameOf, type RunHistory, type TransactionRecord } from '../history/run';
import { missedInitialValue } from './reads';
import { acknowledgements, type KnownCommit } from './timestamps';
import { badRead, type Violation } from './violation';
import { deletersOf, type WriteIndex } from './writes';

/**
 * What holds of single reads that claim the newest commit and no snapshot. Such a read can miss a write that an older
 * snapshot will show, so it has no place in the order of snapshots. It is judged against its own key.
 */

export const LATEST_READS_PROVISO = 'a single read of the newest commit is ordered only against its own key';

/** The history without such reads, as the checks of snapshots should judge it. */
export function withoutLatestReads(history: RunHistory): RunHistory {
  if (!history.transactions.some(({ readsLatest }) => readsLatest)) return history;
  const transactions = history.transactions.filter(({ readsLatest }) => !readsLatest);
  return { initial: history.initial, regression: history.regression, transactions };
}

/** No such read sees an older version than one that was written, or read, by a transaction that ended before it began. */
export function checkLatestReads(history: RunHistory, index: WriteIndex, level: Level): Violation | undefined {
  const readers = history.transactions.filter(({ readsLatest, accesses }) => readsLatest && accesses.length > 0);
  if (readers.length === 0) return undefined;
  const deleters = deletersOf(history);
  const newest = new Map<string, KnownCommit>();
  const advanceTo = acknowledgements(includesRealTime(level) ? history.transactions : [], (witness) => {
    for (const { key, tag } of witness.accesses) {
      const writer = index.writerOf(tag);
      if (writer?.commitTs !== undefined && writer.commitTs > (newest.get(key)?.writer.commitTs ?? 0))
        newest.set(key, { writer, witness });
    }
  });
  for (const reader of readers) {
    advanceTo(reader.invokedAt);
    const [read] = reader.accesses;
    const known = newest.get(read.key);
    const floor = known?.writer.commitTs ?? 0;
    const source = index.writerOf(read.tag);
    const candidates = read.tag === ABSENT_TAG ? (deleters.get(read.key) ?? []) : source ? [source] : [];
    if (candidates.some(({ invokedAt, commitTs = floor }) => commitTs >= floor && invokedAt < reader.completedAt))
      continue;
    if (known) return staleRead(reader, read, known);
    if (read.tag === ABSENT_TAG && history.initial.has(read.key)) return missedInitialValue(reader, read);
  }
  return undefined;
}

function staleRead(reader: TransactionRecord, read: Access, { writer, witness }: KnownCommit): Violation {
  const write = `${nameOf(writer.id)}'s newer write to ${read.key}`;
  const event = witness === writer ? `${write} was acknowledged` : `${nameOf(witness.id)} had read ${write} and ended`;
  return badRead('real-time-order', reader, read, `, although it began after ${event}.`, writer.id, witness.id);
}
