import { type Level, readsOneState } from '../history/levels';
import {
  ABSENT_TAG,
  type Access,
  AUDIT_ID,
  auditOf,
  INITIAL_TAG,
  nameOf,
  type RunHistory,
  showValue,
  type TransactionRecord,
  tagOf,
  type Value,
} from '../history/run';
import { snapshotOf } from './locks';
import { capitalised, type Violation } from './violation';
import { deletedKeys, deletersOf, findInExternalReads, lastWrite, type WriteIndex } from './writes';

/** The checks on reads that need no timestamps. Also learns which transactions of unknown outcome were seen. */
export function checkReadsOfWrites(history: RunHistory, index: WriteIndex, level: Level): Violation | undefined {
  for (const reader of history.transactions) {
    const violation =
      (readsOneState(level) ? checkOwnWrites(reader) : undefined) ??
      findInExternalReads(reader, (read) => checkSource(history, index, reader, read, level));
    if (violation) return violation;
  }
  return checkFinalState(history, index);
}

/** The start of a sentence, such as "T2 read a = 11". */
export function saying(reader: TransactionRecord, read: Access): string {
  const who = capitalised(nameOf(reader.id));
  return read.value === null ? `${who} found no ${read.key}` : `${who} read ${read.key} = ${showValue(read.value)}`;
}

function checkOwnWrites(reader: TransactionRecord): Violation | undefined {
  const { accesses } = reader;
  let hasWritten = false;
  for (let position = 0; position < accesses.length; position++) {
    const read = accesses[position];
    hasWritten ||= read.kind === 'write';
    const own = hasWritten && read.kind === 'read' ? lastWrite(reader, read.key, position) : undefined;
    if (own === undefined || (sameValue(own.value, read.value) && (own.value === null || own.tag === read.tag)))
      continue;
    const did = own.value === null ? 'deleted it' : `written ${showValue(own.value)}`;
    const message = `${saying(reader, read)}, although it had just ${did}.`;
    return { property: 'snapshot-read', message, transactions: [reader.id], key: read.key, read };
  }
  return undefined;
}

function checkSource(
  history: RunHistory,
  index: WriteIndex,
  reader: TransactionRecord,
  read: Access,
  level: Level,
): Violation | undefined {
  if (read.tag === ABSENT_TAG) return undefined;
  const writer = read.tag === INITIAL_TAG ? undefined : index.writerOf(read.tag);
  const write = writer && lastWrite(writer, read.key);
  // By the time of the audit, only a transaction of unknown outcome can have left a dirty write.
  const mayBeDirty = level === 'read-uncommitted' && (reader.id !== AUDIT_ID || writer?.outcome === 'unknown');
  if (mayBeDirty && writer && writer !== reader && mayHaveWritten(writer, read)) return undefined;
  let property = 'snapshot-read';
  let fault: string;
  if (read.tag === INITIAL_TAG && sameValue(history.initial.get(read.key) ?? null, read.value)) {
    return undefined;
  } else if (
    !writer ||
    !write ||
    writer === reader ||
    (write.tag === read.tag && !sameValue(write.value, read.value))
  ) {
    fault = 'which nobody had written there';
  } else if (writer.outcome === 'aborted') {
    property = 'truthful-outcome';
    fault = `which ${nameOf(writer.id)} wrote, but ${nameOf(writer.id)} was reported aborted`;
  } else if (write.tag !== read.tag) {
    fault = `which is not ${nameOf(writer.id)}'s last write to ${read.key}`;
  } else {
    if (writer.outcome === 'unknown') index.revealed.add(writer);
    return undefined;
  }
  const transactions = writer && writer !== reader ? [writer.id, reader.id] : [reader.id];
  return { property, message: `${saying(reader, read)}, ${fault}.`, transactions, key: read.key, read };
}

/** A write is recorded once it is acknowledged, so the last of a transaction that did not commit may be missing. */
function mayHaveWritten({ id, outcome, accesses }: TransactionRecord, read: Access): boolean {
  const writes = accesses.filter(({ kind }) => kind === 'write');
  const write = writes.find(({ tag }) => tag === read.tag);
  if (write === undefined) return outcome !== 'committed' && read.tag === tagOf(id, writes.length + 1);
  return write.key === read.key && sameValue(write.value, read.value);
}

/** The audit comes after everything, so a key that was written cannot still be in its initial state. */
function checkFinalState(history: RunHistory, index: WriteIndex): Violation | undefined {
  const audit = auditOf(history);
  if (audit === undefined) return undefined;
  const initialReads = audit.accesses.filter(({ tag }) => tag === INITIAL_TAG || tag === ABSENT_TAG);
  if (initialReads.length === 0) return undefined;
  const deleted = deletedKeys(history);
  const untouched = new Map(initialReads.map((read) => [read.key, read]));
  for (const writer of history.transactions) {
    // A snapshot from before the commit is told better by the check of real-time order, where the level has one.
    const isStale = audit.startTs !== undefined && writer.commitTs !== undefined && audit.startTs < writer.commitTs;
    if (isStale || !index.tookEffect(writer)) continue;
    for (const { kind, key } of writer.accesses) {
      const read = kind === 'write' && untouched.get(key);
      if (read && (read.tag === INITIAL_TAG || !deleted.has(key)))
        return { ...missedWrite(history, audit, read, writer), mayConverge: true };
    }
  }
  return undefined;
}

/** A key that held data at the start can be found absent only if somebody deleted it. */
export function checkInitialData(history: RunHistory, index: WriteIndex, level: Level): Violation | undefined {
  const { initial, transactions } = history;
  if (initial.size === 0) return undefined;
  let deleters: Map<string, TransactionRecord[]> | undefined;
  let hasDirtyDeletes: boolean | undefined;
  for (const reader of transactions) {
    const read = findInExternalReads(reader, (each) => {
      if (each.tag !== ABSENT_TAG || !initial.has(each.key) || index.absences.has(each)) return undefined;
      deleters ??= deletersOf(history);
      if (deleters.get(each.key)?.some((deleter) => deleter !== reader)) return undefined;
      if (level !== 'read-uncommitted' || reader.id === AUDIT_ID) return each;
      // A write is recorded once it is acknowledged, so one that did not commit may have made a delete that is missing.
      hasDirtyDeletes ??= deletedKeys(history).size > 0 || transactions.some(({ outcome }) => outcome !== 'committed');
      return hasDirtyDeletes ? undefined : each;
    });
    if (read) return missedInitialValue(reader, read);
  }
  return undefined;
}

export function missedInitialValue(reader: TransactionRecord, read: Access): Violation {
  const snapshot = reader.startTs === undefined ? '' : ` at ${snapshotOf(reader, read)}`;
  const message = `${saying(reader, read)}${snapshot}, although it was there at the start and nobody had deleted it: a lost write.`;
  return { property: 'snapshot-read', message, transactions: [reader.id], key: read.key, read };
}

/** Names what is wrong when a read should have shown `writer`'s write, and did not. */
export function missedWrite(
  history: RunHistory,
  reader: TransactionRecord,
  read: Access,
  writer: TransactionRecord,
): Violation {
  const name = nameOf(writer.id);
  const write = lastWrite(writer, read.key)!;
  const missed = `${saying(reader, read)}${reader.startTs === undefined ? '' : ` at ${snapshotOf(reader, read)}`}, missing ${name}'s ${write.value === null ? 'delete' : `write of ${showValue(write.value)}`}`;
  const when = writer.commitTs === undefined ? '' : ` at ${writer.commitTs}`;
  const involved = { transactions: [writer.id, reader.id], key: read.key, read };
  const tags = new Set(writer.accesses.filter(({ kind }) => kind === 'write').map(({ tag }) => tag));
  const isUntouched = (key: string): boolean =>
    reader.accesses.some((each) => each.key === key && each.tag === INITIAL_TAG);
  for (const witness of reader.id === AUDIT_ID ? [...history.transactions].reverse() : [reader]) {
    const seen = witness.accesses.find(({ kind, key, tag }) => kind === 'read' && key !== read.key && tags.has(tag));
    // If the audit finds that key as it began too, the whole transaction is lost.
    if (seen === undefined || witness === writer || (witness !== reader && isUntouched(seen.key))) continue;
    const message = `${missed}, yet ${witness === reader ? 'it' : nameOf(witness.id)} saw ${name}'s write to ${seen.key}: only part of ${name} took effect.${witness === reader ? '' : ' The rest is a lost write.'}`;
    return { property: 'atomicity', message, ...involved };
  }
  if (reader.id === AUDIT_ID && writer.outcome === 'committed') {
    return {
      property: 'truthful-outcome',
      message: `${missed}, although ${name} was reported committed${when}: a lost write.`,
      ...involved,
    };
  }
  return {
    property: 'snapshot-read',
    message: `${missed}, although ${name} committed${when}${reader.id === AUDIT_ID ? ': a lost write' : ''}.`,
    ...involved,
  };
}

function sameValue(a: Value | null, b: Value | null): boolean {
  if (a === b) return true;
  return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((element, at) => element === b[at]);
}
