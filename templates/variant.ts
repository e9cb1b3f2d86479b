import { defineVariant, percolator } from 'percolab';

// A variant replaces some rules of a model and inherits the rest. `base` has the originals.
export default defineVariant(percolator, {
  name: 'patient-cleaner',
  summary: "a lock is cleaned up only once its wall time is old, whatever became of its owner's session",
  rules: (base) => ({
    // Harmless: this decides when a stuck transaction is rolled back, never whether that is safe.
    isAbandoned: (tablet, lock, _ownerIsDead) => base.isAbandoned(tablet, lock, false),
  }),
});
