import { defineVariant, percolator } from 'percolab';

// A variant replaces some rules of a model and inherits the rest. `base` has the originals.
export default defineVariant(percolator, {
  name: 'one-at-a-time',
  summary: 'secondaries are prewritten one after another instead of all at once',
  rules: (base) => ({
    // Slower, but harmless: every key is still locked before the commit timestamp is taken.
    *prewrite(client, transaction, keys) {
      for (const key of keys) {
        if (!(yield* base.prewrite(client, transaction, [key]))) return false;
      }
      return true;
    },
  }),
});
