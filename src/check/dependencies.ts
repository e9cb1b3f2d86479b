import { type Level, readsOneState } from '../history/levels';
import { ABSENT_TAG, type Access, type RunHistory } from '../history/run';
import { unknown } from '../support/verdict';
import type { SourceOf } from './as-registers';
import type { Answer } from './checklist';
import type { Anomaly } from './graph/anomaly';
import { separateSnapshots } from './locks';
import { lostWrite } from './lost-write';
import { RunOrder } from './run-order';
import { unexplainedAbsence } from './unexplained-absence';
import { forbiddenAt } from './violation';
import { deletedKeys, type WriteIndex } from './writes';

/** Enough to name the anomaly in a run that has already failed, without holding up the report. */
const NAMING_BUDGET = 200_000;

/** Has the dependency-graph checker judge a run whose reads are each of something that was written. */
export function checkDependencies(history: RunHistory, index: WriteIndex, level: Level): Answer {
  const order = orderOf(history, index, level);
  const finalReads = order.history.transactions[order.audit]?.accesses.length;
  const verdict = order.verdict({ level, open: order.open, finalReads });
  if (verdict === 'pass') return undefined;
  if (verdict === 'inconclusive') return unknown('the search for an order of writes ran out of budget');
  const anomaly = level !== 'read-uncommitted' && order.anomaly(level, order.withUntimedAudit());
  if (anomaly) return forbiddenAt(level, anomaly);
  const isAuditToBlame = finalReads !== undefined && order.verdict({ level, open: order.open }) !== 'fail';
  return isAuditToBlame ? lostWrite(order, level) : unexplainedAbsence(order, level);
}

/** What the graph checker makes of a run that another check has failed. */
export function anomalyBeside(history: RunHistory, index: WriteIndex, level: Level): Anomaly | undefined {
  if (level === 'read-uncommitted') return undefined;
  const order = orderOf(history, index, level);
  const sources = order.sources();
  // The graph checker would take initial data that was lost for a read of garbage.
  const sourceOf: SourceOf = (...read) => {
    const tag = sources(...read);
    return tag === ABSENT_TAG ? undefined : tag;
  };
  return order.anomaly(level, order.history, sourceOf, NAMING_BUDGET);
}

function orderOf(history: RunHistory, index: WriteIndex, level: Level): RunOrder {
  const judged = level === 'repeatable-read' ? withoutPhantoms(history) : history;
  return new RunOrder(readsOneState(level) ? separateSnapshots(judged, level) : judged, index);
}

/** Repeatable read protects the rows that a scan found, and not the gaps where a row may come or has gone. */
function withoutPhantoms(history: RunHistory): RunHistory {
  const deleted = deletedKeys(history);
  const isGap = ({ scanned, key }: Access): boolean => !!scanned && (deleted.has(key) || !history.initial.has(key));
  const transactions = history.transactions.map((whole) => ({
    ...whole,
    accesses: whole.accesses.filter((access) => !isGap(access)),
  }));
  return { initial: history.initial, regression: history.regression, transactions };
}
