import { readFileSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { modelOption } from '../load/node-file';
import { PROGRAM } from '../load/resolve';
import { filesNamedIn, isBuiltIn, modelFiles, usersFiles } from '../load/source/files';
import { FAULT_KINDS } from '../model/faults';
import { BENCH_SETTINGS } from '../model/settings';
import { DRAWN, type Evidence, type Facts } from '../report/evidence';
import { deployNodes } from '../run/nodes';
import { plainSetup, type Scenario, type ScenarioSpec } from '../run/scenario';
import { faultsAssumedAway } from '../run/scope';
import { watchInput } from '../run/watchdog/watchdog';
import type { Basis } from '../support/basis';
import { lookUp } from '../support/by-name';
import { shellWord } from '../support/words';
import type { Workload } from '../workload/workload';
import { hash } from './fingerprint';

const PACKAGE_ROOT = resolve(__dirname, '../../..');

export const VERSION: string = JSON.parse(readFileSync(resolve(PACKAGE_ROOT, 'package.json'), 'utf8')).version;

export type Judging = Pick<Evidence, 'version' | 'model' | 'files' | 'hash' | 'assumptions'>;

/** Take it before the work begins, since files may be edited meanwhile. */
export function judging(scenario: Scenario, spec: ScenarioSpec): Judging {
  const { name, assumptions = [] } = scenario.model;
  const files = spec.model === PROGRAM ? [] : hashedFiles(spec);
  return {
    version: VERSION,
    model: name,
    files,
    hash: files.length > 0 ? hash(files.map(({ sha256 }) => sha256).join()).slice(0, 16) : undefined,
    assumptions,
  };
}

/** Line ends and the place of the checkout make no difference. */
function hashedFiles(spec: ScenarioSpec): Evidence['files'] {
  const sources = new Map(
    [...modelFiles(spec), ...usersFiles(filesNamedIn(spec))].map((source) => [source.module, source]),
  );
  return [...sources.values()].map((source) => ({
    file: isBuiltIn(source) ? `percolab/${relative(PACKAGE_ROOT, source.file).replaceAll(sep, '/')}` : source.file,
    sha256: hash(source.text.replaceAll('\r\n', '\n')),
  }));
}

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

export function sweptBounds(scenario: Scenario, spec: Pick<ScenarioSpec, 'txn'>, { struck }: Basis): Facts {
  const { level, workloads, faults } = scenario;
  const injected = FAULT_KINDS.filter((kind) => struck.includes(kind));
  const spared = faultsAssumedAway(scenario);
  return {
    level,
    workloads:
      spec.txn?.map((text) => `'${text}'`).join(', ') || [...new Set(workloads.map(({ name }) => name))].join(', '),
    faults: injected.length > 0 ? `${faults.name}: ${injected.join(', ')}` : 'none',
    ...(spared.length > 0 && { 'faults assumed away': spared.join(', ') }),
  };
}

/** A command line for a scenario. A program's command may hold a secret, so it is left for the reader to fill in. */
export function commandFor(
  start: readonly string[],
  spec: ScenarioSpec,
  more: readonly (string | false | undefined)[],
): string {
  const { model, bug, workload, faults, level, set = {}, txn = [] } = spec;
  const named = model === PROGRAM ? ['program', 'COMMAND'] : model === undefined ? [] : modelOption(model);
  const options = [
    named,
    ...Object.entries({ bug, workload, faults, level }),
    ...Object.entries(set).map((setting) => ['set', setting.join('=')]),
    ...txn.map((text) => ['txn', text]),
  ].flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, value]));
  return [...['percolab', ...start, ...(options as string[])].map(shellWord), ...more.filter(Boolean)].join(' ');
}
