import { defineVariant } from '../../../src/modelling';
import { tikv } from '..';

/** Wrong ways to roll back, and to decide that a transaction has been rolled back. */
export const rollbackBugs = [
  defineVariant(tikv, {
    name: 'rollback-leaves-no-record',
    summary: 'rolling back just deletes the lock, so a late prewrite revives the transaction',
    rules: () => ({ writeRollback() {} }),
  }),

  defineVariant(tikv, {
    name: 'missing-primary-not-fenced',
    summary: 'a status check that finds nothing at the primary answers "rolled back" and writes nothing',
    rules: () => ({ fencePrimary() {} }),
  }),

  defineVariant(tikv, {
    name: 'collapsed-primary-rollback',
    summary: 'the rollback of a primary that has no lock is not protected, so another record can take its place',
    rules: () => ({ fencePrimary: (store, row, startTs) => store.rules.rollBackKey(store, row, startTs, false) }),
  }),

  defineVariant(tikv, {
    name: 'status-check-on-non-primary',
    summary: 'a status check rolls back an expired lock without confirming that it is the primary',
    rules: () => ({ isPrimaryLock: () => true }),
  }),

  defineVariant(tikv, {
    name: 'lost-pessimistic-lock-ignored',
    summary: 'a prewrite goes ahead unchecked although its pessimistic lock was lost',
    rules: () => ({ mayAmendLostLock: (_store, row) => row.lock === null }),
  }),
];
