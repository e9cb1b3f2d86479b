import { expect, test } from 'vitest';
import { call } from '../../src/modelling';
import { outcomesOf, setupOf } from './scenes';
import { smallModel } from './small-model';

/** Keeps the first name that it is told, and gives that to everyone. */
const register = (name) => ({
  name,
  role: 'register',
  durable: { first: null },
  handle({ durable }, { by }) {
    durable.first ??= by;
    return durable.first;
  },
});

/**
 * Key b cannot be written once `culprit` is the first at the gate. Reads still work, so only the trial of that key can
 * tell. With `relays`, transactions sign a book instead, which no trial asks, and a closing job tells the gate.
 */
function jammable({ culprit, gateIs = 'last', relays = false }) {
  const base = smallModel({});
  const tell = (server, by) => call(server, { type: 'tell', by });
  function* relay() {
    yield* tell('gate', yield* tell('book', null));
  }
  return {
    ...base,
    closingJob: relays ? { name: 'relay', run: relay } : undefined,
    deploy(blueprint) {
      const { cluster, servers } = base.deploy(blueprint);
      const all = [...servers, register('book'), register('gate')];
      return { cluster, servers: gateIs === 'last' ? all : all.reverse() };
    },
    *begin(client, name) {
      // Giving up without a step is the quickest way to fail a trial.
      if (client.memory.isJammed) return 'aborted';
      if (name.startsWith('T')) yield* tell(relays ? 'book' : 'gate', name);
      const transaction = yield* base.begin(client, name);
      function* set(key, version) {
        client.memory.isJammed = (yield* tell('gate', null)) === culprit && key === 'b';
        return client.memory.isJammed ? 'aborted' : yield* transaction.set(key, version);
      }
      return { ...transaction, set };
    },
  };
}

// With either culprit, since a pass can hide a failure only if it comes first.
test.each(['T1', 'T2'].flatMap((culprit) => [{ culprit }, { culprit, gateIs: 'first' }, { culprit, relays: true }]))(
  'a key that is stuck after some runs is not excused by its trial after others: %j',
  (traits) => {
    const setup = setupOf({ txn: ['r a', 'r b'] }, jammable(traits));
    const { outcomes } = outcomesOf(setup, {}).found;
    expect(new Set(outcomes.map((outcome) => outcome.includes('progress')))).toEqual(new Set([true, false]));
  },
);
