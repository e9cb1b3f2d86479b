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
import { badRead, type Violation } from './violation';
import { deletedKeys, deletersOf, findInExternalReads, lastWrite, type WriteIndex } from './writes';

/** The checks on reads that need no timestamps. Also learns which transactions of unknown outcome were seen. */
export function checkReadsOfWrites(index: WriteIndex, level: Level): Violation | undefined {
  for (const reader of index.history.transactions) {
    const violation =
      (readsOneState(level) ? checkOwnWrites(reader) : undefined) ??
      findInExternalReads(reader, (read) => checkSource(index, reader, read, level));
    if (violation) return violation;
  }
  return checkFinalState(index);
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
    return badRead('snapshot-read', reader, read, `, although it had just ${did}.`);
  }
  return undefined;
}

function checkSource(index: WriteIndex, reader: TransactionRecord, read: Access, level: Level): Violation | undefined {
  if (read.tag === ABSENT_TAG) return undefined;
  if (read.tag === INITIAL_TAG && sameValue(index.history.initial.get(read.key) ?? null, read.value)) return undefined;
  const unwritten = ', which nobody had written there.';
  const writer = index.writerOf(read.tag);
  if (!writer || writer === reader) return badRead('snapshot-read', reader, read, unwritten);
  // By the time of the audit, only a transaction of unknown outcome can have left a dirty write.
  const mayBeDirty = level === 'read-uncommitted' && (reader.id !== AUDIT_ID || writer.outcome === 'unknown');
  if (mayBeDirty && mayHaveWritten(writer, read)) return undefined;
  const { id, outcome } = writer;
  const write = lastWrite(writer, read.key);
  if (!write || (write.tag === read.tag && !sameValue(write.value, read.value)))
    return badRead('snapshot-read', reader, read, unwritten, id);
  if (outcome === 'aborted') {
    const rest = `, which ${nameOf(id)} wrote, but ${nameOf(id)} was reported aborted.`;
    return badRead('truthful-outcome', reader, read, rest, id);
  }
  if (write.tag !== read.tag)
    return badRead('snapshot-read', reader, read, `, which is not ${nameOf(id)}'s last write to ${read.key}.`, id);
  if (outcome === 'unknown') index.revealed.add(writer);
  return undefined;
}

/** A write is recorded once it is acknowledged, so the last of a transaction that did not commit may be missing. */
function mayHaveWritten({ id, outcome, accesses }: TransactionRecord, read: Access): boolean {
  const writes = accesses.filter(({ kind }) => kind === 'write');
  const write = writes.find(({ tag }) => tag === read.tag);
  if (write === undefined) return outcome !== 'committed' && read.tag === tagOf(id, writes.length + 1);
  return write.key === read.key && sameValue(write.value, read.value);
}

/** The audit comes after everything, so a key that was written cannot still be in its initial state. */
function checkFinalState(index: WriteIndex): Violation | undefined {
  const audit = auditOf(index.history);
  if (audit === undefined) return undefined;
  const initialReads = audit.accesses.filter(({ tag }) => tag === INITIAL_TAG || tag === ABSENT_TAG);
  if (initialReads.length === 0) return undefined;
  const deleted = deletedKeys(index.history);
  const untouched = new Map(initialReads.map((read) => [read.key, read]));
  for (const writer of index.history.transactions) {
    // A snapshot from before the commit is told better by the check of real-time order, where the level has one.
    const isStale = audit.startTs !== undefined && writer.commitTs !== undefined && audit.startTs < writer.commitTs;
    if (isStale || !index.tookEffect(writer)) continue;
    for (const { kind, key } of writer.accesses) {
      const read = kind === 'write' && untouched.get(key);
      if (read && (read.tag === INITIAL_TAG || !deleted.has(key)))
        return { ...missedWrite(index.history, audit, read, writer), mayConverge: true };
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

function atSnapshot(reader: TransactionRecord, read: Access): string {
  return reader.startTs === undefined ? '' : ` at ${snapshotOf(reader, read)}`;
}

export function missedInitialValue(reader: TransactionRecord, read: Access): Violation {
  const rest = `${atSnapshot(reader, read)}, although it was there at the start and nobody had deleted it: a lost write.`;
  return badRead('snapshot-read', reader, read, rest);
}

/** Names what is wrong when a read should have shown `writer`'s write, and did not. */
export function missedWrite(
  history: RunHistory,
  reader: TransactionRecord,
  read: Access,
  writer: TransactionRecord,
): Violation {
  const name = nameOf(writer.id);
  const { value } = lastWrite(writer, read.key)!;
  const missing = `${atSnapshot(reader, read)}, missing ${name}'s ${value === null ? 'delete' : `write of ${showValue(value)}`}`;
  const missed = (property: string, why: string) => badRead(property, reader, read, `${missing}, ${why}.`, writer.id);
  const tags = new Set(writer.accesses.filter(({ kind }) => kind === 'write').map(({ tag }) => tag));
  const isAudit = reader.id === AUDIT_ID;
  for (const witness of isAudit ? history.transactions.toReversed() : [reader]) {
    const seen = witness.accesses.find(({ kind, key, tag }) => kind === 'read' && key !== read.key && tags.has(tag));
    if (seen === undefined || witness === writer) continue;
    const saw = `saw ${name}'s write to ${seen.key}: only part of ${name} took effect`;
    if (witness === reader) return missed('atomicity', `yet it ${saw}`);
    // If the audit finds that key as it began too, the whole transaction is lost.
    if (!reader.accesses.some(({ key, tag }) => key === seen.key && tag === INITIAL_TAG))
      return missed('atomicity', `yet ${nameOf(witness.id)} ${saw}. The rest is a lost write`);
  }
  const committed = `committed${writer.commitTs === undefined ? '' : ` at ${writer.commitTs}`}${isAudit ? ': a lost write' : ''}`;
  return isAudit && writer.outcome === 'committed'
    ? missed('truthful-outcome', `although ${name} was reported ${committed}`)
    : missed('snapshot-read', `although ${name} ${committed}`);
}

function sameValue(a: Value | null, b: Value | null): boolean {
  if (a === b) return true;
  return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((element, at) => element === b[at]);
}
