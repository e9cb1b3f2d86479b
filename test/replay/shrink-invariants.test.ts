import { createRequire } from 'node:module';
import { expect, test } from 'vitest';

// A user's workload is checked by code that is required late, so these come from the build.
const require = createRequire(import.meta.url);
const { counters } = require('../../dist/src');
const { resolveScenario } = require('../../dist/src/load/resolve');
const { replay } = require('../../dist/src/replay/replay');
const { findingsOf } = require('../../dist/src/sweep/summary');
const { runRange } = require('../../dist/src/sweep/range');

test("a shrunk case does not break its workload's invariant without the bug", () => {
  // A workload that equips its model is never dropped from a case.
  const workload = { ...counters, equip: (model) => model };
  const scenario = resolveScenario({ bug: 'read-ignores-locks', workload });
  const [{ run }] = findingsOf(scenario, runRange(scenario, { first: 1, last: 100 }, { bail: true }));
  expect(replay({ ...run.setup, model: resolveScenario({ workload }).model }, []).verdict).toBe('pass');
});
