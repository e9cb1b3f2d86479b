import { includesSomeRealTime, type Level } from '../history/levels';
import { type Access, INITIAL_TAG, type RunHistory, type TransactionRecord, writerOf } from '../history/run';
import { partitionPoint } from '../support/collections';
import type { Dependencies } from './graph/dependencies';
import { tookEffect } from './graph/keys';
import { missedWrite } from './reads';
import type { Constraints, RunOrder } from './run-order';
import { badRead, forbiddenAt, type Violation } from './violation';
import { findInExternalReads, lastWrite } from './writes';

/** For a run that has no order which ends with the audit. Blames the first of the audit's reads that rules all out. */
export function lostWrite(order: RunOrder, level: Level): Violation {
  const { history } = order;
  const audit = history.transactions[order.audit];
  const positions = new Map(audit.accesses.map((read, position) => [read, position]));
  const upTo = (finalReads: number): Constraints => {
    return { level, finalReads, open: order.open.filter(({ read }) => (positions.get(read) ?? -1) < finalReads) };
  };
  const culprit = partitionPoint(audit.accesses.length - 1, (at) => order.verdict(upTo(at + 1)) !== 'fail');
  const read = audit.accesses[culprit];
  const missed = lastMissed(order, order.find(upTo(culprit)), read);
  const plain = missed
    ? missedWrite(history, audit, read, missed)
    : badRead('truthful-outcome', audit, read, ': a lost write.');
  const message = `${plain.message} No order that ${level} allows leaves ${read.key} as the audit found it.`;
  const lost = { ...plain, message, mayConverge: true } as const;
  // Where real time puts the audit last, the level itself is broken, and there is a cycle to show.
  const anomaly = includesSomeRealTime(level) && order.anomaly(level, history);
  if (!anomaly) return lost;
  if (missed && mayBeLostUpdate(history, missed, read)) return forbiddenAt(level, anomaly);
  return { ...lost, ...forbiddenAt(level, anomaly, message) };
}

/** The writer whom the audit should have seen, by an order that meets the earlier constraints or else by that of invocation. */
function lastMissed(order: RunOrder, sorted: Dependencies | undefined, read: Access): TransactionRecord | undefined {
  const { transactions } = order.history;
  const { setters, deleters } = order.writersOf(read.key);
  const placeOf = (at: number): number => sorted?.placeOfCommit(at) ?? at;
  const counts = (at: number): boolean =>
    (sorted ? tookEffect(sorted.history, at) : transactions[at].outcome === 'committed') &&
    placeOf(at) < placeOf(order.audit) &&
    lastWrite(transactions[at], read.key)!.tag !== read.tag;
  const missed = [...setters, ...(read.value === null ? [] : deleters)].filter(counts);
  return transactions[missed.sort((a, b) => placeOf(b) - placeOf(a))[0]];
}

/** Whether the write that the audit found may have come after the missed one, from a transaction that had read the key. */
function mayBeLostUpdate({ transactions }: RunHistory, missed: TransactionRecord, read: Access): boolean {
  const survivor = read.tag > INITIAL_TAG && transactions.find(({ id }) => id === writerOf(read.tag));
  if (!survivor || survivor.completedAt < missed.invokedAt) return false;
  return transactions.some(
    (part) => part.id === survivor.id && findInExternalReads(part, ({ key }) => key === read.key || undefined),
  );
}
