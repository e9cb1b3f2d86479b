import type { Rules } from '../../history/levels';
import { Dependencies, type OpenOrders } from './dependencies';
import { NONE } from './digraph';
import type { Budget } from './dynamic-order';
import { inferOrders } from './inference';
import type { IndexedHistory } from './keys';
import { traceList } from './lists';
import { traceRegister } from './registers';
import { OrderSearch, type SearchResult } from './search';

export interface Approach {
  /** Inferring first costs more than an easy search does, and saves a hard one. */
  readonly infer?: boolean;
  /**
   * A search that restarts now and then, and puts back the nodes that abandoned guesses moved, suits a few stubborn
   * repairs. One that does not suits many small ones. Each settles histories that the other does not.
   */
  readonly restart?: boolean;
}

export function trace(history: IndexedHistory, rules: Rules, openOrders: OpenOrders): Dependencies {
  const dependencies = new Dependencies(history, rules, openOrders);
  for (const log of history.logs) (log.isList ? traceList : traceRegister)(log, dependencies);
  return dependencies;
}

/** Whether the history keeps the rules under any order of its writes. */
export function decide(
  history: IndexedHistory,
  rules: Rules,
  budget: Budget,
  { infer = true, restart = true }: Approach = {},
): SearchResult {
  const dependencies = trace(history, rules, 'search');
  const { flaws, unordered, graph } = dependencies;
  if (flaws.length > 0) return { outcome: 'impossible', suspect: flaws[0].transactions[0] };
  const hasChoices = unordered.length > 0 || Boolean(history.absences?.length);
  let onCycles = hasChoices ? dependencies.sortByCompletion() : graph.sort();
  if (onCycles.length === 0 && infer && unordered.length > 0) onCycles = inferOrders(dependencies, budget);
  const suspect = onCycles.map((node) => dependencies.transactionAt(node)).find((at) => at !== NONE);
  if (suspect !== undefined) return { outcome: 'impossible', suspect };
  return hasChoices
    ? new OrderSearch(dependencies, budget, restart).run()
    : { outcome: 'ordered', sorted: dependencies };
}
