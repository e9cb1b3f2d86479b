import { Dependencies, type OpenOrders, type Rules } from './dependencies';
import { NONE } from './digraph';
import type { Budget } from './dynamic-order';
import type { IndexedHistory } from './keys';
import { traceList } from './lists';
import { traceRegister } from './registers';
import { type SearchResult, searchVersionOrders } from './search';

const STRICTER_RULES: readonly Rules[] = [
  { reads: 'serial', realTime: true },
  { reads: 'snapshot', realTime: true },
  { reads: 'serial', realTime: false },
];

export function trace(history: IndexedHistory, rules: Rules, openOrders: OpenOrders): Dependencies {
  const dependencies = new Dependencies(history, rules, openOrders);
  for (const log of history.logs) (log.isList ? traceList : traceRegister)(log, dependencies);
  return dependencies;
}

/** Whether the history keeps the rules if writes in no known order took effect in order of `rank`. */
export function holdsInOrder(history: IndexedHistory, rules: Rules, rank: (transaction: number) => number): boolean {
  const { flaws, graph } = trace(history, rules, rank);
  return flaws.length === 0 && graph.sort() === NONE;
}

/** Whether the history keeps the rules under any order of its writes. */
export function judge(history: IndexedHistory, rules: Rules, budget: Budget): SearchResult {
  const dependencies = trace(history, rules, 'search');
  const { flaws, contests, graph } = dependencies;
  if (flaws.length > 0) return { outcome: 'impossible', suspect: flaws[0].transactions[0] };
  const onCycle = contests.length > 0 ? dependencies.sortByCompletion() : graph.sort();
  if (onCycle !== NONE) return { outcome: 'impossible', suspect: dependencies.transactionNear(onCycle) };
  return contests.length > 0 ? searchVersionOrders(dependencies, budget) : { outcome: 'ordered' };
}

/**
 * Judges within `steps` in all. Stricter rules leave the search less freedom, so they are often far quicker to satisfy,
 * and an order that keeps them keeps the weaker rules too. They are tried when a short search settles nothing.
 */
export function judgeWithin(history: IndexedHistory, rules: Rules, steps: number): SearchResult {
  let left = steps;
  const attempt = (under: Rules, share: number): SearchResult => {
    const allowed = Math.ceil(left * share);
    const budget = { steps: allowed };
    const result = judge(history, under, budget);
    left -= allowed - budget.steps;
    return result;
  };
  const stricter = STRICTER_RULES.filter(
    ({ reads, realTime }) =>
      (reads === 'serial' || reads === rules.reads) &&
      (realTime || !rules.realTime) &&
      (reads !== rules.reads || realTime !== rules.realTime),
  );
  if (stricter.length === 0) return attempt(rules, 1);
  const first = attempt(rules, 1 / 16);
  if (first.outcome !== 'exhausted') return first;
  if (stricter.some((under) => attempt(under, 1 / 4).outcome === 'ordered')) return { outcome: 'ordered' };
  return attempt(rules, 1);
}
