import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { all, call, defineVariant } from '../../src/modelling';
import { isThorough, sampled } from '../effort';
import { expectAgreement, expectSearchesToFind, FAULTS } from './agreement';
import { outcomesOf, setupOf } from './scenes';

const cases = catalogue.flatMap(({ model }) => FAULTS.map((faults) => [model.name, faults]));
const isFaulty = (faults) => Object.keys(faults).length > 0;

test.each(sampled(cases, 3))(
  'the explorer reaches the outcomes of the real World on one transaction: %s, %j',
  (model, faults) => {
    expect(expectAgreement(setupOf({ model, txn: ['r a, w a'] }), faults).outcomes).not.toEqual([]);
  },
);

/** Megastore has tests of its own, below. CockroachDB takes a minute for each kind of fault, so it gets only crashes. */
const isAffordable = ([model, faults]) =>
  model !== 'megastore' && (model !== 'cockroachdb' || !isFaulty(faults) || 'crashes' in faults);
const isQuick = ([model, faults]) => ['percolator', 'omid'].includes(model) && !isFaulty(faults);

test.each(cases.filter(isThorough ? isAffordable : isQuick))(
  'and on two: %s, %j',
  { timeout: 600_000 },
  (model, faults) => {
    // Time that passes by itself multiplies the states, so it is tried without a fault.
    const bounds = { ...faults, ticks: isFaulty(faults) ? 0 : 1 };
    expect(expectAgreement(setupOf({ model, txn: ['w a', 'r a'] }), bounds).outcomes.length).toBeGreaterThan(2);
  },
);

/**
 * With a fault, two of Megastore's transactions have millions of states. Without one, nine tenths of the states differ
 * only in how far the writer has got with telling the replicas what was chosen. So for the reference it tells only one.
 */
test.runIf(isThorough)('and on two of Megastore, without a fault', { timeout: 600_000 }, () => {
  const whole = setupOf({ model: 'megastore', txn: ['w a', 'r a'] });
  const rules = () => ({ apply: (_client, chosen) => all([call('replica-3', { type: 'apply', ...chosen })]) });
  const smaller = { ...whole, model: defineVariant(whole.model, { name: 'tells-one', summary: '', rules }) };
  const expected = expectAgreement(smaller, {});
  expect(expected.outcomes.length).toBeGreaterThan(2);
  expectSearchesToFind(whole, {}, expected);
  expect(outcomesOf(smaller, {}).probes).toEqual(outcomesOf(whole, {}).probes);
});
