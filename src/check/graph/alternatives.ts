import type { Cycle, Dependency } from './anomaly';
import { findCycles } from './cycles';
import { trace } from './decide';
import { type Dependencies, type Rules, RW, WW } from './dependencies';
import { NONE } from './digraph';
import type { IndexedHistory } from './keys';
import { type LostUpdate, lostUpdateIn } from './lost-update';
import { searchVersionOrders } from './search';

function shortestOf(cycles: readonly Cycle[]): Cycle | undefined {
  return cycles.toSorted((a, b) => a.edges.length - b.edges.length)[0];
}

/**
 * A cycle of a history that has one under every order of its writes. It is none that weaker rules forbid, if some order
 * keeps those. Where one order keeps snapshots and only another keeps all but real time, it is real time that is named.
 */
export function mildestCycle(history: IndexedHistory, rules: Rules, searchSteps: number): Cycle {
  const cyclesInOrderOf = (sorted: Dependencies): Cycle[] => {
    const ranks = history.transactions.map((_, member) => sorted.graph.position[sorted.commit(member)]);
    return findCycles(trace(history, rules, (member) => ranks[member]));
  };
  const cyclesKeeping = (weaker: Rules): Cycle[] => {
    const kept = trace(history, weaker, 'search');
    if (kept.sortByCompletion() !== NONE) return [];
    const { outcome } = searchVersionOrders(kept, { steps: searchSteps }, 'restarting');
    return outcome === 'ordered' ? cyclesInOrderOf(kept) : [];
  };
  const certain = trace(history, rules, 'certain');
  certain.sortByCompletion();
  // Read at once, since the next trace reuses the graph.
  const likeliest = cyclesInOrderOf(certain);
  const plainest = shortestOf(likeliest)!;
  // Its story says itself that real time fixes the order, and is far clearer than that of the other order.
  if (lostUpdateOf(history, rules, plainest)) return plainest;
  const withSnapshots = rules.reads === 'serial' ? cyclesKeeping({ ...rules, reads: 'snapshot' }) : [];
  const untimed = rules.realTime ? cyclesKeeping({ reads: rules.reads, realTime: false }) : [];
  const isDeserved = ({ type }: Cycle): boolean =>
    (withSnapshots.length === 0 || type.startsWith('G2-item')) &&
    (untimed.length === 0 || /-(realtime|process)$/.test(type));
  const deserved = [likeliest, withSnapshots, untimed].map((cycles) => cycles.filter(isDeserved));
  return shortestOf(deserved.find((cycles) => cycles.length > 0) ?? untimed)!;
}

/** The lost update that a cycle shows, if it rests on the order of just one pair of writes. */
export function lostUpdateOf(history: IndexedHistory, rules: Rules, cycle: Cycle): LostUpdate | undefined {
  const choices = cycle.edges.filter(({ assumed }) => assumed);
  if (choices.length !== 1) return undefined;
  return lostUpdateIn(cycle, cycleOtherwise(history, rules, choices[0]), history.transactions);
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
