import type { Workload } from '../../src/modelling';

export const listAppend: Workload = {
  name: 'list-append',
  summary: "reads of lists and appends to them, as in Jepsen's test of that name",
  initial: () => undefined,
  transaction: ({ random, key }) =>
    Array.from({ length: random.between(1, 4) }, () => ({ op: random.chance(0.55) ? 'append' : 'r', key: key() })),
};
