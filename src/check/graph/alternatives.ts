import type { Cycle, Dependency } from './anomaly';
import { findCycles } from './cycles';
import { trace } from './decide';
import { type Dependencies, type Rules, RW, WW } from './dependencies';
import { NONE } from './digraph';
import type { IndexedHistory } from './keys';
import { searchVersionOrders } from './search';

function shortestOf(cycles: readonly Cycle[]): Cycle | undefined {
  return cycles.toSorted((a, b) => a.edges.length - b.edges.length)[0];
}

/**
 * A cycle of a history that has one under every order of its writes. If some order keeps weaker rules, the cycle must
 * not be one that those forbid, or it would be graver than the history deserves.
 */
export function mildestCycle(history: IndexedHistory, rules: Rules, searchSteps: number): Cycle {
  const cycleInOrderOf = (sorted: Dependencies): Cycle => {
    const ranks = history.transactions.map((_, member) => sorted.graph.position[sorted.commit(member)]);
    return shortestOf(findCycles(trace(history, rules, (member) => ranks[member])))!;
  };
  const cycleKeeping = (weaker: Rules): Cycle | undefined => {
    const kept = trace(history, weaker, 'search');
    if (kept.sortByCompletion() !== NONE) return undefined;
    const { outcome } = searchVersionOrders(kept, { steps: searchSteps }, 'restarting');
    return outcome === 'ordered' ? cycleInOrderOf(kept) : undefined;
  };
  const certain = trace(history, rules, 'certain');
  certain.sortByCompletion();
  let cycle = cycleInOrderOf(certain);
  if (rules.reads === 'serial' && !cycle.type.startsWith('G2-item'))
    cycle = cycleKeeping({ ...rules, reads: 'snapshot' }) ?? cycle;
  if (rules.realTime && !/-(realtime|process)$/.test(cycle.type))
    cycle = cycleKeeping({ reads: rules.reads, realTime: false }) ?? cycle;
  return cycle;
}

/** The cycle that arises, with no further assumption, if the two writes behind an assumed edge change places. */
export function cycleOtherwise(history: IndexedHistory, rules: Rules, edge: Dependency): Cycle | undefined {
  const { operations, owners, index } = history.logs.find(({ key }) => key === edge.key)!;
  const entries = operations.flatMap((operation, i) =>
    operation.kind === 'read-list'
      ? []
      : [{ owner: owners[i], isRead: operation.kind === 'read', value: operation.value }],
  );
  const writerOf = (value: unknown): number | undefined =>
    entries.find((entry) => !entry.isRead && entry.value === value)?.owner;
  const earlier = edge.kind === 'ww' ? edge.from : writerOf(entries.find(({ owner }) => owner === edge.from)!.value)!;
  const later = edge.to;
  const dependencies = trace(history, rules, 'certain');
  dependencies.add(later, earlier, WW, index);
  for (const { owner, isRead, value } of entries) {
    if (isRead && owner !== later && writerOf(value) === later) dependencies.add(owner, earlier, RW, index);
  }
  return shortestOf(findCycles(dependencies));
}
