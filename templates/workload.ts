import { defineWorkload } from 'percolab';

// A workload says what clients do and what must stay true. Isolation is checked whatever it says.
export default defineWorkload({
  name: 'swaps',
  summary: 'keys swap their values, so no value is ever lost or doubled',
  initial: (key) => key.toUpperCase(),
  // Draw only from `key` and `random`, so that a seed always means the same run.
  transaction: ({ key }) => [{ op: 'swap', key: key(), to: key() }],
  operations: {
    *swap(store, { key, to }) {
      const first = yield* store.read(key);
      const second = yield* store.read(to);
      yield* store.write(key, second ?? 'nothing');
      yield* store.write(to, first ?? 'nothing');
    },
  },
  invariants: [
    {
      name: 'values-are-kept',
      check({ initial, transactions }) {
        // The last transaction is the audit, which reads every key.
        const final = transactions[transactions.length - 1].accesses.map(({ value }) => value);
        const lost = [...initial.values()].find((value) => !final.includes(value));
        return lost === undefined ? undefined : `No key holds ${lost} any more.`;
      },
    },
  ],
});
