import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { isThorough, sampled } from '../effort';
import { expectAgreement, FAULTS } from './agreement';
import { setupOf } from './scenes';

const cases = catalogue.flatMap(({ model }) => FAULTS.map((faults) => [model.name, faults]));
const isFaulty = (faults) => Object.keys(faults).length > 0;

test.each(sampled(cases, 3))(
  'the explorer reaches the outcomes of the real World on one transaction: %s, %j',
  (model, faults) => {
    expect(expectAgreement(setupOf({ model, txn: ['r a, w a'] }), faults).outcomes).not.toEqual([]);
  },
);

/**
 * With a second transaction and a fault, Megastore has millions of states, and the reference does not end. CockroachDB
 * takes a minute for each kind, so it gets only crashes.
 */
const ends = ([model, faults]) =>
  !isFaulty(faults) || (model !== 'megastore' && (model !== 'cockroachdb' || 'crashes' in faults));
const isQuick = ([model, faults]) => ['percolator', 'omid'].includes(model) && !isFaulty(faults);

test.each(cases.filter(isThorough ? ends : isQuick))('and on two: %s, %j', { timeout: 600_000 }, (model, faults) => {
  // Time that passes by itself multiplies the states, so it is tried without a fault.
  const bounds = { ...faults, ticks: isFaulty(faults) ? 0 : 1 };
  expect(expectAgreement(setupOf({ model, txn: ['w a', 'r a'] }), bounds).outcomes.length).toBeGreaterThan(2);
});
