import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findCases } from '../../src/api/regress';
import { resolveCase } from '../../src/load/resolve';
import { readCase } from '../../src/replay/case-file';
import { describeDrift } from '../../src/replay/drift';
import { replay, stepsOf } from '../../src/replay/replay';
import { searchSchedules } from '../../src/replay/reschedule';
import { ROOT } from '../cli';
import { sampled } from '../effort';
import { underOldName, withRoundTrip } from './edited-models';

const caseOf = (name) => readCase(join(ROOT, `sims/saved/${name}.json`));
const search = (setup, steps, options = {}) =>
  searchSchedules(setup, steps, { budget: 100_000, avoided: [], ...options });

test('every catalogued bug is found again after any one message is renamed, or gains a round trip', () => {
  const lost = [];
  let hidden = 0;
  const cases = sampled(findCases(join(ROOT, 'sims/saved')), 3).map(readCase);
  for (const saved of cases) {
    const setup = resolveCase(saved, true);
    for (const type of new Set(saved.steps.flatMap(({ request }) => request ?? []))) {
      const edits = [
        [`${type} renamed`, setup, underOldName(saved.steps, type)],
        [`ping before ${type}`, { ...setup, model: withRoundTrip(setup.model, type) }, saved.steps],
      ];
      for (const [edit, edited, steps] of edits) {
        if (replay(edited, steps).violation) continue;
        hidden++;
        const property = search(edited, steps).found?.violation.property;
        if (property === undefined || property === 'model-error') lost.push(`${saved.bug}, ${edit}`);
      }
    }
  }
  expect(lost).toEqual([]);
  expect(hidden).toBeGreaterThan(2 * cases.length);
});

test('what a search finds is the same each time, and replays', () => {
  const saved = caseOf('cleanup-leaves-primary-lock');
  const setup = resolveCase(saved, true);
  const edited = { ...setup, model: withRoundTrip(setup.model, 'timestamp', { extra: 'timestamp' }) };
  const { found } = search(edited, saved.steps);
  expect(stepsOf(search(edited, saved.steps).found)).toEqual(stepsOf(found));
  expect(replay(edited, stepsOf(found)).violation.message).toBe(found.violation.message);
});

test('a search keeps to the kinds of fault in the steps, less those to avoid', () => {
  const saved = caseOf('cleanup-after-unknown-commit');
  const setup = resolveCase(saved, true);
  const faultless = saved.steps.filter((step) => step.do !== 'timeout');
  expect(search(setup, faultless, { budget: 5_000 }).found).toBeUndefined();
  expect(search(setup, saved.steps, { budget: 5_000, avoided: ['delay'] }).found).toBeUndefined();
  expect(search(setup, saved.steps, { budget: 5_000 }).found).toBeDefined();
});

test('a run can leave the saved steps without skipping any', () => {
  const saved = caseOf('read-ignores-locks');
  const setup = resolveCase(saved, true);
  const steps = stepsOf(replay(setup, saved.steps));
  const driftOn = (given) => describeDrift(replay(setup, given), given);
  expect(driftOn(steps)).toBeUndefined();
  expect(driftOn(steps.slice(0, -2))).toMatch(/^the run went on/);
  expect(driftOn([{ do: 'expire', lease: 'lock', of: 'T9' }, ...steps])).toMatch(/^step 1, .*expire.* did not happen/);
});
