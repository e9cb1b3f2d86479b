import type { Operation, Workload } from '../../src/modelling';

/**
 * Every version holds its whole list, so in a run with more transactions than both of these limits, lists are kept
 * short.
 */
const LONG_RUN = 5_000;
const LONG_RUN_PER_KEY = 128;
const APPENDS_PER_EMPTYING = 16;

export const listAppend: Workload = {
  name: 'list-append',
  summary: "reads of lists and appends to them, as in Jepsen's test of that name",
  initial: () => undefined,
  transaction({ random, key, keys, transactions = 0 }) {
    const empties = transactions > Math.max(LONG_RUN, LONG_RUN_PER_KEY * keys.length);
    const operations: Operation[] = [];
    for (let count = random.between(1, 4); count > 0; count--) {
      const operation = { op: random.chance(0.55) ? 'append' : 'r', key: key() };
      const isEmptying = empties && operation.op === 'append' && random.below(APPENDS_PER_EMPTYING) === 0;
      operations.push(isEmptying ? { op: 'w', key: operation.key, value: [] } : operation);
    }
    return operations;
  },
};
