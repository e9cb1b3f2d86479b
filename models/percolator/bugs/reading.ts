import { defineVariant } from '../../../src/modelling';
import { percolator } from '..';
import { newestRecord } from '../columns';

/** Wrong ways to read a row. */
export const readingBugs = [
  defineVariant(percolator, {
    name: 'read-ignores-locks',
    summary: 'a read looks at the write column only',
    rules: (base) => ({ readRow: (tablet, row, startTs) => base.readRow(tablet, { ...row, lock: null }, startTs) }),
  }),

  defineVariant(percolator, {
    name: 'absent-key-skips-lock-check',
    summary: 'a read that finds no write record says "absent" without looking for a lock',
    rules: (base) => ({
      readRow: (tablet, row, startTs) =>
        newestRecord(row, startTs) ? base.readRow(tablet, row, startTs) : { status: 'read', version: null },
    }),
  }),
];
