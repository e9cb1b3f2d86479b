import type { Operation, Workload } from '../../src/modelling';

export const listAppend: Workload = {
  name: 'list-append',
  summary: "reads of lists and appends to them, as in Jepsen's test of that name",
  initial: () => undefined,
  transaction({ random, key }) {
    const operations: Operation[] = [];
    for (let count = random.between(1, 4); count > 0; count--)
      operations.push({ op: random.chance(0.55) ? 'append' : 'r', key: key() });
    return operations;
  },
};
