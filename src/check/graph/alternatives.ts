import type { Rules } from '../../history/levels';
import { type ObservedTransaction, writesOf } from '../../history/observed';
import type { Cycle, Dependency } from './anomaly';
import { findCycles } from './cycles';
import { decide, trace } from './decide';
import { type Dependencies, RW, WW } from './dependencies';
import { type IndexedHistory, writersIn } from './keys';

function shortestOf(cycles: readonly Cycle[]): Cycle | undefined {
  return cycles.toSorted((a, b) => a.edges.length - b.edges.length)[0];
}

/**
 * A cycle of a history that has one under every order of its writes. If some order keeps weaker rules, the cycle is one
 * that they allow. Where one order keeps snapshots and only another keeps all but real time, the cycle names real time.
 */
export function mildestCycle(history: IndexedHistory, rules: Rules, searchSteps: number): Cycle {
  const cyclesInOrderOf = (sorted: Dependencies): Cycle[] => {
    // Read at once, since the next trace reuses the graph.
    const ranks = history.transactions.map((_, member) => sorted.placeOfCommit(member));
    return findCycles(trace(history, rules, (member) => ranks[member]));
  };
  const cyclesKeeping = (weaker: Rules): Cycle[] => {
    const result = decide(history, weaker, { steps: searchSteps }, { infer: false });
    return result.outcome === 'ordered' ? cyclesInOrderOf(result.sorted) : [];
  };
  const certain = trace(history, rules, 'certain');
  certain.sortByCompletion();
  const likeliest = cyclesInOrderOf(certain);
  const plainest = shortestOf(likeliest)!;
  // A lost update's message says that real time fixes the order, and is far clearer than the other order's cycle.
  if (lostUpdateOf(history, rules, plainest)) return plainest;
  const withSnapshots = rules.reads === 'serial' ? cyclesKeeping({ ...rules, reads: 'snapshot' }) : [];
  const untimed = rules.realTime ? cyclesKeeping({ reads: rules.reads, realTime: false }) : [];
  const isDeserved = ({ type }: Cycle): boolean =>
    (withSnapshots.length === 0 || type.startsWith('G2-item')) &&
    (untimed.length === 0 || /-(realtime|process)$/.test(type));
  const deserved = [likeliest, withSnapshots, untimed].map((cycles) => cycles.filter(isDeserved));
  const mildest = shortestOf(deserved.find((cycles) => cycles.length > 0) ?? untimed)!;
  // A reader that has an end and no start is a run's audit. Nothing came after the audit to overwrite what it read,
  // so the other order of those writes is the likelier.
  const isAudit = ({ invokedAt, completedAt }: ObservedTransaction): boolean =>
    invokedAt === -Infinity && completedAt < Infinity;
  const unlikely = mildest.edges.find(
    ({ assumed, kind, from }) => assumed && kind === 'rw' && isAudit(history.transactions[from]),
  );
  const other = unlikely && cycleOtherwise(history, rules, unlikely);
  if (!other) return mildest;
  const isChoice = ({ kind, key, from }: Dependency): boolean =>
    kind === 'ww' && key === unlikely.key && from === unlikely.to;
  return { ...other, edges: other.edges.map((edge) => (isChoice(edge) ? { ...edge, assumed: true } : edge)) };
}

/** `overwrite` is the edge of `cycle` whose order `observer` saw, having begun after the first write was acknowledged. */
export interface LostUpdate {
  readonly cycle: Cycle;
  readonly overwrite: Dependency;
  readonly observer: number;
}

/**
 * For a cycle that rests on the order of one pair of writes. If one order is a lost update and the other a stale read
 * of the same key, both say one thing: the value that was read later comes from a writer that never saw the other's.
 */
export function lostUpdateOf(history: IndexedHistory, rules: Rules, cycle: Cycle): LostUpdate | undefined {
  const choices = cycle.edges.filter(({ assumed }) => assumed);
  const other = choices.length === 1 ? cycleOtherwise(history, rules, choices[0]) : undefined;
  if (cycle.edges.length !== 2 || other?.edges.length !== 2) return undefined;
  const edge = ({ edges }: Cycle, kind: Dependency['kind']) => edges.find((each) => each.kind === kind);
  const [lost, stale] = edge(cycle, 'ww') ? [cycle, other] : [other, cycle];
  const [overwrite, missed, staleRead] = [edge(lost, 'ww'), edge(lost, 'rw'), edge(stale, 'rw')];
  const before = edge(stale, 'realtime') ?? edge(stale, 'process');
  if (!overwrite || !missed || !staleRead || before?.from !== overwrite.from) return undefined;
  const { key, to: winner } = overwrite;
  if (missed.key !== key || staleRead.key !== key || staleRead.from === winner) return undefined;
  const value = writesOf(history.transactions[winner], key!).at(-1);
  const { operations } = history.transactions[staleRead.from];
  if (!operations.some((one) => one.kind === 'read' && one.key === key && one.value === value)) return undefined;
  const edges = lost.edges.map((each): Dependency => (each === overwrite ? { ...each, assumed: true } : each));
  return { cycle: { ...lost, edges }, overwrite, observer: staleRead.from };
}

/** The cycle that arises, with no further assumption, if the two writes behind an assumed edge change places. */
export function cycleOtherwise(history: IndexedHistory, rules: Rules, edge: Dependency): Cycle | undefined {
  const log = history.logOf.get(edge.key!)!;
  const writers = writersIn(log);
  const sources = log.operations.map((one) => (one.kind === 'read' ? writers.get(one.value) : undefined));
  const earlier = edge.kind === 'ww' ? edge.from : (sources[log.owners.indexOf(edge.from)] ?? edge.from);
  const later = edge.to;
  const dependencies = trace(history, rules, 'certain');
  dependencies.add(later, earlier, WW, log.index);
  for (const [i, reader] of log.owners.entries()) {
    if (reader !== later && sources[i] === later) dependencies.add(reader, earlier, RW, log.index);
  }
  return shortestOf(findCycles(dependencies));
}
