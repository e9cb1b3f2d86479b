import { expect, test } from 'vitest';
import { Trace } from '../../src/kernel/trace';
import { resolveScenario } from '../../src/load/resolve';
import { replay, stepsOf } from '../../src/replay/replay';
import { simulate } from '../../src/simulate/seed';

const scenario = resolveScenario({});

// These change only when the simulator, the default workloads or the model do. `vitest -u` pins them anew.
test('golden digests', () => {
  expect([1, 2, 3, 1000, 2 ** 40].map((seed) => String(simulate(scenario, seed).digest))).toMatchInlineSnapshot(`
    [
      "d81808344ac69e13",
      "795d4bf1838ed7fb",
      "ac4153c62c24188c",
      "45ad60b5f536c4bb",
      "1f0dc19c66bd222e",
    ]
  `);
});

test('looking at a run does not change it, and its named steps replay to the same history', () => {
  for (let seed = 1; seed <= 30; seed++) {
    const traced = simulate(scenario, seed, { trace: new Trace() });
    expect(String(traced.digest)).toBe(String(simulate(scenario, seed).digest));
    expect([traced.entries.length, traced.steps > 0]).toEqual([traced.steps, true]);
    const replayed = replay(traced.setup, stepsOf(traced));
    expect(JSON.stringify(stepsOf(replayed))).toBe(JSON.stringify(stepsOf(traced)));
    expect(JSON.stringify(replayed.history.transactions)).toBe(JSON.stringify(traced.history.transactions));
  }
});

test('without faults every transaction gets a definite outcome', () => {
  const calm = resolveScenario({ faults: 'none' });
  for (let seed = 1; seed <= 30; seed++) {
    const { faults, history, setup } = simulate(calm, seed);
    expect(faults.size).toBe(0);
    expect(history.transactions.filter(({ outcome }) => outcome !== 'unknown').length).toBe(
      setup.transactions.length + 1,
    );
  }
});

test('Percolator never sends a prewrite or a commit twice, even after a timeout', () => {
  const repeats = (scenario) => {
    const found = { repeated: 0, timedOut: 0 };
    for (let seed = 1; seed <= 40; seed++) {
      const { entries } = simulate(scenario, seed, { trace: new Trace() });
      const steps = entries.map(({ step }) => step).filter(({ request }) => /prewrite|commit/.test(request));
      const delivered = steps
        .filter((step) => step.do === 'deliver')
        .map(({ by, request, key }) => `${by} ${request} ${key}`);
      found.repeated += delivered.length - new Set(delivered).size;
      found.timedOut += steps.filter((step) => step.do === 'timeout').length;
    }
    return found;
  };
  const { repeated, timedOut } = repeats(scenario);
  expect([repeated, timedOut > 10]).toEqual([0, true]);
  expect(
    repeats(resolveScenario({ model: 'tikv', set: { transactions: 4 } })).repeated,
    'TiKV does resend',
  ).toBeGreaterThan(0);
});
