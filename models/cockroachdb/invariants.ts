import { type ModelInvariant, neverFalls, rowInvariant } from '../../src/modelling';
import type { CockroachRules } from './rules';
import type { Cluster, Range, Row, Timestamp } from './types';

/** No write lands beneath a committed value. */
function checkWritesRise(key: string, { versions, intent }: Row): string | undefined {
  const next = intent ?? versions.at(-1);
  const previous = versions.at(intent ? -1 : -2);
  if (next === undefined || previous === undefined || next.ts > previous.ts) return undefined;
  return `${key} was written at ${next.ts}, though it has a value at ${previous.ts}.`;
}

/** A new timestamp cache starts above every read in the last cache. The range's clock has heard of all those reads. */
const leaseStartsAboveReads: ModelInvariant<CockroachRules, Cluster, { lowWater: Timestamp; highest: Timestamp }> = {
  name: 'lease-starts-above-reads',
  always: true,
  keep: ({ volatile, durable }: Range) => ({ lowWater: volatile.lowWater, highest: durable.highest ?? 0 }),
  check(_cluster, hostOf, _history, { server, before }) {
    const { lowWater } = (hostOf(server) as Range).volatile;
    if (lowWater === before.lowWater || lowWater >= before.highest) return undefined;
    return `The new lease of ${server} starts at ${lowWater}, though it has served reads up to ${before.highest}.`;
  },
};

export const invariants: readonly ModelInvariant<CockroachRules, Cluster>[] = [
  rowInvariant<Range>('writes-rise', checkWritesRise),
  neverFalls('clock-never-falls', 'range', (range: Range) => range.durable.highest ?? 0),
  leaseStartsAboveReads,
];
