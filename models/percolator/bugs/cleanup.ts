import { defineVariant } from '../../../src/modelling';
import { percolator } from '..';
import { newestRecord } from '../columns';

/** Wrong ways to deal with another transaction's lock. */
export const cleanupBugs = [
  defineVariant(percolator, {
    name: 'cleanup-leaves-primary-lock',
    summary: 'a cleaner that finds the primary expired erases only the lock that it met',
    rules: (base) => ({
      rollBackPrimary() {},
      // Naming no primary makes the cleaner erase the lock that it met, whichever that is.
      applyFate: (client, key, lock, fate) => base.applyFate(client, key, { ...lock, primary: '' }, fate),
    }),
  }),

  defineVariant(percolator, {
    name: 'missing-primary-means-committed',
    summary: 'a primary without a lock counts as committed, even with no write record',
    rules: (base) => ({
      decidedFate(row, startTs) {
        const fate = base.decidedFate(row, startTs);
        return fate.status === 'committed' ? fate : { status: 'committed', commitTs: startTs };
      },
    }),
  }),

  defineVariant(percolator, {
    name: 'any-write-record-means-committed',
    summary: "the primary's newest write record is believed, whoever wrote it",
    rules: () => ({
      decidedFate(row) {
        const record = newestRecord(row, Number.POSITIVE_INFINITY);
        return record ? { status: 'committed', commitTs: record.commitTs } : { status: 'rolled-back' };
      },
    }),
  }),

  defineVariant(percolator, {
    name: 'any-primary-lock-means-undecided',
    summary: "another transaction's lock on the primary is taken for this one's",
    rules: () => ({ undecidedLock: (row) => row.lock }),
  }),

  defineVariant(percolator, {
    name: 'dead-primary-never-cleaned',
    summary: 'a locked primary always means waiting',
    rules: () => ({ isAbandoned: () => false }),
  }),
];
