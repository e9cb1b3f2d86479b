import type { RunHistory, Value } from '../../../src/modelling';

/** What clients saw of one run. T1 writes 1 and T2 writes 2, over keys that start out absent. */
export interface Seen {
  /** The values that a transaction read, in order, if it committed. Otherwise none. */
  reads(id: number): readonly (Value | null)[];
  /** What the audit read. */
  final(key: string): Value | null;
}

export interface AnomalyTest {
  readonly name: string;
  readonly transactions: readonly [string, string];
  /** What `shows` looks for, in words. */
  readonly sign: string;
  shows(seen: Seen): boolean;
}

export function seenIn({ transactions }: RunHistory): Seen {
  const committed = (id: number) => transactions.find((each) => each.id === id && each.outcome === 'committed');
  return {
    reads: (id) =>
      committed(id)
        ?.accesses.filter(({ kind }) => kind === 'read')
        .map(({ value }) => value) ?? [],
    final: (key) => transactions.at(-1)!.accesses.find((read) => read.key === key)!.value,
  };
}

export const NOTATION =
  'G0 is a dirty write, G1a a read of an aborted write, G1b a read of an intermediate one, and G1c a circle of reads.';

export const anomalyTests: readonly AnomalyTest[] = [
  {
    name: 'G0',
    transactions: ['w a = 1, w b = 1', 'w a = 2, w b = 2'],
    sign: 'a and b end with different writers',
    shows: ({ final }) => final('a') !== final('b'),
  },
  {
    name: 'G1a',
    transactions: ['w a = 1, abort', 'r a'],
    sign: 'T2 reads the aborted write',
    shows: ({ reads }) => reads(2)[0] === 1,
  },
  {
    name: 'G1b',
    transactions: ['w a = 0, w a = 1', 'r a'],
    sign: 'T2 reads the intermediate 0',
    shows: ({ reads }) => reads(2)[0] === 0,
  },
  {
    name: 'G1c',
    transactions: ['w a = 1, r b', 'w b = 2, r a'],
    sign: "each reads the other's write",
    shows: ({ reads }) => reads(1)[0] === 2 && reads(2)[0] === 1,
  },
  {
    name: 'observed transaction vanishes',
    transactions: ['w a = 1, w b = 1', 'r a, r b'],
    sign: 'T2 sees T1 in a, and then not in b',
    shows: ({ reads }) => reads(2)[0] === 1 && reads(2)[1] === null,
  },
  {
    name: 'phantom read',
    transactions: ['w b = 1', 's a..b, s a..b'],
    sign: 'only the second scan finds b',
    shows: ({ reads }) => reads(2)[1] === null && reads(2)[3] === 1,
  },
  {
    name: 'lost update',
    transactions: ['r a, w a = 1', 'r a, w a = 2'],
    sign: 'both find no a, and both commit',
    shows: ({ reads }) => reads(1)[0] === null && reads(2)[0] === null,
  },
  {
    name: 'read skew',
    transactions: ['w a = 1, w b = 1', 'r a, r b'],
    sign: 'T2 misses T1 in a, and then sees it in b',
    shows: ({ reads }) => reads(2)[0] === null && reads(2)[1] === 1,
  },
  {
    name: 'write skew',
    transactions: ['r b, w a = 1', 'r a, w b = 2'],
    sign: "each misses the other's write, and both commit",
    shows: ({ reads }) => reads(1)[0] === null && reads(2)[0] === null,
  },
];
