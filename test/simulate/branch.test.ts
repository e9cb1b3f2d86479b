import { expect, test } from 'vitest';
import { defineVariant, omid, registers, spanner, sweep } from '../../src/index';
import { Trace } from '../../src/kernel/trace';
import { resolveScenario } from '../../src/load/resolve';
import { replay, stepsOf } from '../../src/replay/replay';
import { drawSetup } from '../../src/simulate/draw';
import { simulate } from '../../src/simulate/seed';
import { simulateSetup } from '../../src/simulate/simulate';
import { runRange } from '../../src/sweep/range';
import { mergeTally } from '../../src/sweep/tally';

/** Harm needs a reader between two commits that came in the wrong order. */
const lagging = defineVariant(spanner, {
  name: 'lagging',
  summary: 'a group takes no note of the timestamp at which it applies a commit',
  rules: (base) => ({
    advanceMaxTs: (group, ts) =>
      Object.values(group.durable.decisions).includes(ts) ? undefined : base.advanceMaxTs(group, ts),
  }),
});
const scenarioOf = (more = {}) => resolveScenario({ model: lagging, ...more });

function firstBranched(scenario) {
  for (let seed = 1; seed < 2_000; seed++) {
    const trunk = simulateSetup(drawSetup(scenario, seed), scenario.faults, seed);
    if (!trunk.violation && simulate(scenario, seed).violation) return { seed, trunk };
  }
  throw new Error('no branch failed');
}

test('a branch shows harm where the run itself broke only an invariant, and replays from its steps', () => {
  const scenario = scenarioOf();
  const { seed, trunk } = firstBranched(scenario);
  const run = simulate(scenario, seed, { trace: new Trace() });
  expect([trunk.verdict, run.violation.property]).toEqual(['pass', 'strict-serializable']);
  expect(String(run.digest)).toBe(String(simulate(scenario, seed).digest));
  const replayed = replay(run.setup, stepsOf(run));
  expect([replayed.skipped, replayed.violation.message]).toEqual([[], run.violation.message]);
});

test('seeds give the same tally in whatever order and company they run', () => {
  const whole = runRange(scenarioOf(), { first: 1, last: 12 });
  const parts = runRange(scenarioOf(), { first: 8, last: 12 });
  mergeTally(parts, runRange(scenarioOf(), { first: 1, last: 7 }));
  expect(whole.basis.leads.length).toBeGreaterThan(0);
  expect([parts.digest, parts.rules, parts.causes]).toEqual([whole.digest, whole.rules, whole.causes]);
});

test('a variant that rightly departs from an invariant passes, and the verdict names the invariant', async () => {
  const model = defineVariant(omid, {
    name: 'cautious',
    summary: 'the watermark is not kept, and every transaction that began before the oldest remembered commit aborts',
    rules: (base) => ({
      remember(oracle, key, commitTs) {
        base.remember(oracle, key, commitTs);
        oracle.volatile.lowWatermark = oracle.volatile.epoch;
      },
      isTooOld: (oracle, startTs) =>
        base.isTooOld(oracle, startTs) || startTs < (oracle.volatile.conflictMap[0]?.commitTs ?? 0),
    }),
  });
  const { verdict, caveats } = await sweep({ model, seeds: 23 });
  expect(verdict).toBe('pass');
  expect(caveats).toContain(
    "Broken, though no client saw harm: the base model's invariant watermark-covers-forgotten.",
  );
});

test('branches keep the plan of a workload whose invariant may count on it', () => {
  const check = (_history, planned) =>
    planned.every(({ id }, at) => id === at + 1) ? undefined : 'The ids have gaps.';
  const workload = { ...registers, invariants: [{ name: 'as-planned', check }] };
  const { causes, basis } = runRange(scenarioOf({ workload }), { first: 1, last: 4 });
  expect([basis.leads.length > 0, 'as-planned' in causes]).toEqual([true, false]);
});
