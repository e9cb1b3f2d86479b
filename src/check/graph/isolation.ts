import { type Level, rulesOf } from '../../history/levels';
import type { ObservedTransaction } from '../../history/observed';
import type { Verdict } from '../../support/verdict';
import type { Anomaly } from './anomaly';
import { judgeWithin } from './attempts';
import { trace } from './decide';
import { withoutDirtyElements } from './dirty-reads';
import { type IndexedHistory, indexByKey } from './keys';
import { explain } from './witness';

export type { Anomaly };

export interface IsolationOptions {
  /** How many steps the search for an order of writes may take before the verdict is `inconclusive`. */
  readonly searchBudget?: number;
  /**
   * A guess at the order of commits, by index into the history. A right guess saves the search; a wrong one is
   * discarded, so it can neither hide an anomaly nor invent one.
   */
  readonly orderHint?: (index: number) => number;
}

export interface IsolationResult {
  readonly verdict: Verdict;
  /** One of each type found. Empty unless the verdict is `fail`. */
  readonly anomalies: Anomaly[];
}

/** In a history up to this size, the order of completion is right often enough to be worth a try. */
const GUESS_UP_TO_TRANSACTIONS = 100;

export function defaultSearchBudget(transactionCount: number): number {
  return 300_000_000 + 3000 * transactionCount;
}

/**
 * Decides whether some outcome of the unknown transactions and some order of the writes make a history keep a level.
 * Throws a HistoryError if a value is written twice to one key.
 */
export function checkIsolation(
  transactions: readonly ObservedTransaction[],
  level: Level,
  options: IsolationOptions = {},
): IsolationResult {
  return checkIndexed(indexByKey(transactions), level, options);
}

/** For judging one history at several levels, which then share work. Without `explains`, a failure has no anomalies. */
export function checkIndexed(
  whole: IndexedHistory,
  level: Level,
  options: IsolationOptions = {},
  explains = true,
): IsolationResult {
  const rules = rulesOf(level);
  const history = rules.reads === 'writes' ? indexByKey(withoutDirtyElements(whole.transactions)) : whole;
  const { transactions } = history;
  const guess =
    options.orderHint ??
    (transactions.length <= GUESS_UP_TO_TRANSACTIONS ? (index: number) => transactions[index].completedAt : undefined);
  const guessed = guess && !history.absences?.length ? trace(history, rules, guess) : undefined;
  if (guessed?.flaws.length === 0 && guessed.graph.sort().length === 0) return { verdict: 'pass', anomalies: [] };
  const steps = options.searchBudget ?? defaultSearchBudget(transactions.length);
  const result = judgeWithin(history, rules, steps);
  if (result.outcome === 'impossible') {
    return { verdict: 'fail', anomalies: explains ? explain(history, rules, result, steps) : [] };
  }
  return { verdict: result.outcome === 'ordered' ? 'pass' : 'inconclusive', anomalies: [] };
}
