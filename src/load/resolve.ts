import { catalogue, machines } from '../../models';
import { faultProfiles } from '../../sims/faults';
import { defaultMix, workloads } from '../../sims/workloads';
import type { Machine } from '../explore/machine';
import { canonicalLevel, LEVELS, type Level } from '../history/levels';
import { FAULT_KINDS, type FaultProfile } from '../model/faults';
import type { Model } from '../model/model';
import { BENCH_SETTINGS, checkSettings, defaultsOf, MAX_CLIENTS } from '../model/settings';
import type { SavedCase } from '../replay/case';
import type { Scenario, ScenarioSpec, Setup } from '../run/scenario';
import { writesOf } from '../run/submit';
import { watchInput } from '../run/watchdog/watchdog';
import { InputError, named } from '../support/input-error';
import { NO_LOCKING_READS, parseTransaction } from '../workload/operations';
import { equipped, type Workload } from '../workload/workload';
import { guardedModel } from './guarded-model';
import { checked, isFileName, loadDefault, loadNode } from './load';
import { nodeFileOf } from './node-file';
import { nodeScenario } from './node-scenario';
import { localSpec } from './paths';

/** Turns names, as users type them and cases store them, into models, workloads and fault profiles. */

/** The API also takes the definitions themselves. */
export interface GivenScenario extends Omit<ScenarioSpec, 'model' | 'workload' | 'faults'> {
  readonly model?: string | Model;
  readonly workload?: string | Workload;
  readonly faults?: string | FaultProfile;
}

export const DEFAULT_MODEL = catalogue[0].name;

/** What a spec or a case has for its model if that is a program. The command is never stored, so it is given apart. */
export const PROGRAM = 'program';

export function resolveModel(name: string | Model = DEFAULT_MODEL, bug?: string, program?: string): Model {
  if (name === PROGRAM) {
    if (bug !== undefined)
      throw new InputError('--bug names a variant of a built-in model, so it cannot go with --program');
    if (program === undefined) throw new InputError("this needs the command of its program: add --program 'COMMAND'");
    return (require('../nodes/program') as typeof import('../nodes/program')).programModel(program);
  }
  const node = nodeFileOf(name);
  if (node !== undefined && bug !== undefined)
    throw new InputError('--bug names a variant of a built-in model, so it cannot go with --node');
  if (node !== undefined) return loadNode(node);
  if (typeof name === 'object' || isFileName(name)) {
    if (bug !== undefined)
      throw new InputError('--bug names a variant of a built-in model, so it cannot go with a model file');
    return typeof name === 'object' ? checked('model', name) : loadDefault<Model>('model', name);
  }
  if (findMachine(name))
    throw new InputError(`${name} is a plain state machine, which only the command \`percolab explore\` can run`);
  const entry = named('model', name, catalogue);
  if (bug === undefined) return entry.model;
  const home = hasBug(name, bug) ? undefined : catalogue.find((other) => hasBug(other.name, bug));
  if (home) throw new InputError(`${bug} is a bug of --model ${home.name}, not of ${entry.name}`);
  return named(`${entry.name} bug`, bug, entry.bugs);
}

export function findMachine(name: string): Machine | undefined {
  return machines.find((machine) => machine.name === name.trim().toLowerCase());
}

export function resolveWorkload(name: string | Workload): Workload {
  if (typeof name === 'string' && !isFileName(name)) return named('workload', name, workloads);
  if (typeof name !== 'string' && workloads.includes(name)) return name;
  const own = typeof name === 'string' ? loadDefault<Workload>('workload', name) : checked('workload', name);
  return (require('./guarded-workload') as typeof import('./guarded-workload')).guarded(own);
}

/** A node's are Maelstrom's. */
function defaultsFor({ submit }: Model): { readonly faults: string; readonly workloads: readonly Workload[] } {
  return submit
    ? { faults: 'maelstrom', workloads: [resolveWorkload('list-append')] }
    : { faults: faultProfiles[0].name, workloads: defaultMix };
}

function resolveFaults(name: string | FaultProfile): FaultProfile {
  if (typeof name === 'object') return checked('fault profile', name);
  const kind = FAULT_KINDS.find((each) => each === name && faultProfiles.every((profile) => profile.name !== name));
  if (kind) return { name, summary: 'that kind of fault alone', always: [kind] };
  return isFileName(name)
    ? loadDefault<FaultProfile>('fault profile', name)
    : named('fault profile', name, faultProfiles);
}

export function resolveLevel(name: string): Level {
  return named(
    'level',
    name,
    LEVELS.map((level) => ({ name: level })),
  ).name;
}

/** The workload that was named or, failing that, the one without which the bug's rule never runs. */
function chosenWorkload(
  { workload, bug }: Pick<GivenScenario, 'workload' | 'bug'>,
  model: string | Model,
): Workload | undefined {
  const entry = catalogue.find((each) => typeof model === 'string' && each.name === model.trim().toLowerCase());
  const name = workload ?? (bug === undefined ? undefined : entry?.workloadOfBug(bug.trim().toLowerCase()));
  return name === undefined ? undefined : resolveWorkload(name);
}

/** Only a workload that equips a model runs code here, so only then is the watchdog started. */
function equippedModel(model: Model, workload: Workload | undefined): Model {
  const equip = (): Model => guardedModel(equipped(model, workload));
  return workload?.equip === undefined ? equip() : watchInput(equip);
}

export function resolveScenario(spec: GivenScenario): Scenario {
  const workload = chosenWorkload(spec, spec.model ?? DEFAULT_MODEL);
  const model = equippedModel(resolveModel(spec.model, spec.bug, spec.program), workload);
  const settings = checkSettings(spec.set ?? {}, [...BENCH_SETTINGS, ...(model.settings ?? [])]);
  const transactions = spec.txn?.length ? spec.txn.map(parseTransaction) : undefined;
  if (transactions && spec.workload !== undefined) throw new InputError('give either --txn or --workload, not both');
  if (!model.lockingReads && !model.submit && transactions?.flat().some(({ op }) => op === 'l'))
    throw new InputError(`${model.name} has ${NO_LOCKING_READS}`);
  for (const op of new Set(transactions?.flat().map((operation) => operation.op))) {
    const lacking = model.lacks && watchInput(() => model.lacks!(op));
    if (lacking) throw new InputError(`${model.name} has no ${lacking}(), which '${op}' needs`);
  }
  if (transactions && transactions.length > MAX_CLIENTS)
    throw new InputError(`give at most ${MAX_CLIENTS} transactions`);
  const defaults = defaultsFor(model);
  const scenario = {
    model,
    level: canonicalLevel(spec.level === undefined ? model.promise : resolveLevel(spec.level)),
    settings,
    faults: resolveFaults(spec.faults ?? defaults.faults),
    workloads: workload === undefined ? defaults.workloads : [workload],
    transactions,
  };
  return model.submit ? nodeScenario(scenario) : scenario;
}

/** The setup of a saved case: with its bug on or off, or on another model. */
export function resolveCase(saved: SavedCase, withBug: boolean, other?: string | Model, program?: string): Setup {
  const files = localSpec({ model: other === undefined ? saved.model : undefined, workload: saved.workload });
  const workload = chosenWorkload({ workload: files.workload, bug: saved.bug }, saved.model);
  const model = equippedModel(resolveModel(other ?? files.model, withBug ? saved.bug : undefined, program), workload);
  if (!model.lockingReads && saved.transactions.some(({ operations }) => operations.some(({ op }) => op === 'l')))
    throw new InputError(`${model.name} has ${NO_LOCKING_READS}`);
  const known = [...BENCH_SETTINGS, ...(model.settings ?? [])];
  // Older code may lack a setting.
  const given = Object.entries(saved.settings).filter(
    ([name]) => other === undefined || known.some((setting) => setting.name === name),
  );
  return {
    model,
    level: saved.level,
    // A setting that the model has gained since the case was saved takes its default.
    settings: { tablets: 1, ...defaultsOf(model.settings), ...checkSettings(Object.fromEntries(given), known) },
    keys: [...new Set(saved.keys)].sort(),
    initial: new Map(saved.initial),
    transactions: saved.transactions,
    workload: saved.workload === undefined ? undefined : workload,
  };
}

/** What a sweep of a setup's model and workload runs by default. */
export function widestScenario(setup: Setup): Scenario {
  const { model, level, workload } = setup;
  const faults = faultProfiles[0];
  if (!model.submit) return { model, level, settings: {}, faults, workloads: workload ? [workload] : defaultMix };
  const workloads = [workload ?? resolveWorkload(writesOf(setup).by === 'w' ? 'registers' : 'list-append')];
  return nodeScenario({ model, level, settings: { nodes: setup.settings.nodes }, faults, workloads });
}

export function hasBug(model: string, bug: string): boolean {
  const isNamed = (name: string) => (each: { readonly name: string }) => each.name === name.trim().toLowerCase();
  return catalogue.some((entry) => isNamed(model)(entry) && entry.bugs.some(isNamed(bug)));
}
