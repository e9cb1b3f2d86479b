import { type ObservedTransaction, writesOf } from '../../history/observed';
import type { Cycle, Dependency } from './anomaly';

/** `overwrite` is the order of two writes that `observer` saw, having begun after the first was acknowledged. */
export interface LostUpdate {
  readonly overwrite: Dependency;
  readonly observer: number;
  /** The cycle that this order closes. */
  readonly cycle: Cycle;
}

/**
 * Takes the cycles of the two orders of a pair of writes. If one is a lost update and the other a stale read of the
 * same key, both say one thing: the value that was read later comes from a writer that never saw the other's.
 */
export function lostUpdateIn(
  one: Cycle,
  other: Cycle | undefined,
  transactions: readonly ObservedTransaction[],
): LostUpdate | undefined {
  const found = other && (match(one, other) ?? match(other, one));
  if (found === undefined) return undefined;
  const { overwrite, observer } = found;
  const value = writesOf(transactions[overwrite.to], overwrite.key!).at(-1);
  const reads = transactions[observer].operations.filter((one) => one.kind === 'read');
  return reads.some((read) => read.key === overwrite.key && read.value === value) ? found : undefined;
}

function match(lost: Cycle, stale: Cycle): LostUpdate | undefined {
  if (lost.edges.length !== 2 || stale.edges.length !== 2) return undefined;
  const edge = ({ edges }: Cycle, kind: Dependency['kind']) => edges.find((each) => each.kind === kind);
  const [overwrite, missed, staleRead] = [edge(lost, 'ww'), edge(lost, 'rw'), edge(stale, 'rw')];
  const before = edge(stale, 'realtime') ?? edge(stale, 'process');
  if (!overwrite || !missed || !staleRead || before?.from !== overwrite.from) return undefined;
  const isOneKey = missed.key === overwrite.key && staleRead.key === overwrite.key;
  if (!isOneKey || staleRead.from === overwrite.to) return undefined;
  const edges = lost.edges.map((each): Dependency => (each === overwrite ? { ...each, assumed: true } : each));
  return { overwrite, observer: staleRead.from, cycle: { ...lost, edges } };
}
