import { BENCH_SETTINGS } from '../model/settings';
import { DRAWN, type Facts } from '../report/evidence';
import { deployNodes } from '../run/nodes';
import { plainSetup, type Scenario, type ScenarioSpec } from '../run/scenario';
import { watchInput } from '../run/watchdog/watchdog';
import { lookUp } from '../support/by-name';
import type { Workload } from '../workload/workload';

/** Which settings a result may be said to rest on. */

/** The bench's settings that change nothing in a scenario. */
export function ignoredSettings(scenario: Scenario): string[] {
  const { transactions, workloads } = scenario;
  const areAll = (test: (workload: Workload) => boolean): boolean => !transactions && workloads.every(test);
  const isIgnored = {
    clients: transactions !== undefined,
    transactions: transactions !== undefined,
    keys: transactions !== undefined || areAll(({ keys }) => Array.isArray(keys)),
    initial: scenario.model.submit !== undefined || areAll(({ initial }) => initial !== undefined),
    tablets: scenario.model.submit !== undefined || ignoresTablets(scenario),
  };
  return Object.entries(isIgnored).flatMap(([name, ignored]) => (ignored ? [name] : []));
}

/** A model that never looks at the setting as it deploys, nor keeps the settings for later. */
function ignoresTablets(scenario: Scenario): boolean {
  const setup = plainSetup(scenario, [[{ op: 'w', key: 'a' }]]);
  const LOOKED = Symbol();
  const settings = Object.defineProperty({ ...setup.settings }, 'tablets', {
    get() {
      throw LOOKED;
    },
  });
  try {
    // Printing the cluster looks at any settings that it holds.
    watchInput(() => JSON.stringify(deployNodes({ ...setup, settings }).system.cluster));
    return true;
  } catch {
    return false;
  }
}

/** Each setting's value in a sweep, or that it varies. */
export function sweptSettings(scenario: Scenario): Facts {
  const { model, settings } = scenario;
  const ignored = ignoredSettings(scenario);
  return Object.fromEntries([
    ...BENCH_SETTINGS.filter(({ name }) => !ignored.includes(name)).map(({ name }) => [name, settings[name] ?? DRAWN]),
    ...(model.settings ?? []).map(({ name, draw, default: usual }) => [
      name,
      lookUp(settings, name) ?? (draw ? DRAWN : usual),
    ]),
  ]);
}

/** A spec without the settings that would change nothing, for pages and commands that must not seem to rest on them. */
export function effectiveSpec(scenarios: readonly Scenario[], spec: ScenarioSpec): ScenarioSpec {
  const ignored = spec.set ? scenarios.map(ignoredSettings) : [];
  const kept = Object.entries(spec.set ?? {}).filter(
    ([name]) => !ignored.every((names) => names.includes(name.trim().toLowerCase())),
  );
  return { ...spec, set: spec.set && Object.fromEntries(kept) };
}
