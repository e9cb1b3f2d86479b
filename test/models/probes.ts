import { expect } from 'vitest';
import { resolveScenario } from '../../src/load/resolve';
import { simulate } from '../../src/simulate/seed';
import { sized } from '../effort';

const MOST_SEEDS = 3_000;

/** Runs seeds for as long as a probe is still to be reached, so that no lucky seed is counted on. */
export function expectPassesWithEveryProbe(model, leastSeeds = sized(80, 400)) {
  const scenario = resolveScenario({ model: model.name });
  const missing = new Set(model.probes.map(({ name }) => name));
  const declared = [...missing];
  for (let seed = 1; seed <= (missing.size > 0 ? MOST_SEEDS : leastSeeds); seed++) {
    const { violation, probes } = simulate(scenario, seed);
    expect(violation, `seed ${seed}`).toBeUndefined();
    expect(probes.filter((probe) => !declared.includes(probe))).toEqual([]);
    for (const probe of probes) missing.delete(probe);
  }
  expect([...missing]).toEqual([]);
}
