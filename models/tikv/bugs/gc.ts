import { defineVariant } from '../../../src/modelling';
import { tikv } from '..';

export const gcBugs = [
  defineVariant(tikv, {
    name: 'gc-drops-tombstone-first',
    summary: 'collection removes a delete before the versions that it hides, and can stop in between',
    rules: (base) => ({ garbageOf: (row, safePoint) => base.garbageOf(row, safePoint).reverse() }),
  }),

  defineVariant(tikv, {
    name: 'gc-before-resolving-locks',
    summary: 'the safe point is published while older locks remain',
    rules: () => ({
      *collect(client, safePoint) {
        yield* client.rules.removeGarbage(client, safePoint);
        yield* client.rules.resolveOldLocks(client, safePoint);
      },
    }),
  }),
];
