import { expect } from 'vitest';
import { referenceSearch } from './reference';
import { expectStrictest, outcomesOf } from './scenes';

export const FAULTS = [{}, { crashes: 1 }, { drops: 1 }, { duplicates: 1 }];
const SEARCHES = [{ reduce: false }, { groupAfter: Number.POSITIVE_INFINITY }, { groupAfter: 0 }];

export const propertiesOf = ({ outcomes, isStuck }) => [new Set(outcomes.map((text) => JSON.parse(text)[1])), isStuck];

/** Gives what all the searches found, or nothing if the reference gives up. */
export function expectAgreement(setup, faults, options = {}) {
  const expected = referenceSearch(setup, faults, options);
  if (expected !== undefined) expectSearchesToFind(setup, faults, expected);
  return expected;
}

export function expectSearchesToFind(setup, faults, expected) {
  for (const how of SEARCHES) expect(outcomesOf(setup, { ...faults, ...how }).found).toEqual(expected);
  // Symmetry leaves out renamings of an outcome, but no kind of outcome.
  for (const groupAfter of [0, Number.POSITIVE_INFINITY]) {
    const { found } = outcomesOf(setup, { ...faults, groupAfter, symmetry: true });
    expect(propertiesOf(found)).toEqual(propertiesOf(expected));
    expectStrictest(outcomesOf(setup, { ...faults, groupAfter, strictestOrder: true }).found, expected);
  }
}
