import { defineVariant, ready } from '../../../src/modelling';
import { percolator } from '..';

/** Wrong ways to notify and to acknowledge, which show only under a workload that has observers. */
export const observerBugs = [
  defineVariant(percolator, {
    name: 'notification-written-after-commit-point',
    summary: "a cell's notification is written when that cell commits, not when it is locked",
    rules: (base) => ({
      notifyOnPrewrite() {},
      commitRow(tablet, row, startTs, commitTs) {
        base.commitRow(tablet, row, startTs, commitTs);
        base.notifyOnPrewrite(row, startTs);
      },
    }),
  }),

  defineVariant(percolator, {
    name: 'observer-skips-ack',
    summary: "an observer's transaction does not write the ack column",
    rules: () => ({ acknowledge: () => ready(undefined) }),
  }),
];
