import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sized } from '../effort';
import { expectAgreement, FAULTS, propertiesOf } from './agreement';
import { setupOf } from './scenes';
import { smallModel, TRAITS } from './small-model';

/** A larger number, such as 20, makes a thorough run of some minutes. */
const EFFORT = Number(process.env.REFERENCE_EFFORT ?? 1);

test.each([
  [{ model: 'tikv', set: { mode: 'async-commit' }, txn: ['w a'] }, { crashes: 1 }, undefined],
  [{ model: 'tikv', set: { mode: 'pessimistic', replication: 1 }, txn: ['w a'] }, { drops: 1 }, undefined],
  [{ set: { batching: 'on' }, txn: ['r a', 'r a'] }, {}, undefined],
  [{ bug: 'dead-primary-never-cleaned', txn: ['w a'] }, { crashes: 1 }, 'progress'],
  [{ bug: 'cleanup-after-unknown-commit', txn: ['w a, w b'] }, { drops: 1 }, 'atomicity'],
])('the explorer reaches the outcomes of the real World: %j, %j', (spec, faults, property) => {
  const [properties] = propertiesOf(expectAgreement(setupOf(spec), faults));
  expect([...properties].filter(Boolean)).toEqual(property ? expect.arrayContaining([property]) : []);
});

test('and those of generated models', () => {
  const traits = fc.record(
    Object.fromEntries(Object.entries(TRAITS).map(([name, ways]) => [name, fc.constantFrom(...ways)])),
  );
  const writer = fc.constantFrom('r a, w a', 'r b, w b', 'r a, w b', 'w a');
  const other = fc.constantFrom('r a, w a', 'r b, w b', 'r b, w a', 's a..b', 'd a');
  const broken = new Set();
  const agrees = (model, first, second, faults) => {
    const found = expectAgreement(setupOf({ txn: [first, second] }, smallModel(model)), faults, {
      maxStates: 500 * EFFORT,
    });
    fc.pre(found !== undefined);
    for (const property of propertiesOf(found)[0]) broken.add(property);
  };
  // Few draws contend in just the way that their lapse needs, and most of those with a fault are too large.
  const lapsing = { lapse: 'on key b', commit: 'by a scheduled message', client: 'spawns' };
  fc.assert(fc.property(traits, writer, other, fc.constantFrom(...sized([{}], FAULTS)), agrees), {
    examples: [[lapsing, 'r b, w b', 'r b, w b', {}]],
    seed: 11,
    numRuns: sized(6, 10) * EFFORT,
    endOnFailure: true,
  });
  expect([...broken]).toEqual(expect.arrayContaining([null, 'strong-snapshot-isolation']));
});

test.each(TRAITS.lapse.filter((lapse) => lapse !== 'never'))('a lost update %s is found by every search', (lapse) => {
  const setup = setupOf({ txn: ['r b, w b', 'r b, w b'], level: 'serializable' }, smallModel({ lapse }));
  const [faults, merges] = lapse === 'after a fault' ? [{ crashes: 1 }, true] : [{}, false];
  const [properties] = propertiesOf(expectAgreement(setup, faults, { merges }));
  expect(properties).toContain('serializable');
});
