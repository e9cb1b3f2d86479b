import { catalogue, machines } from '../../models';
import { faultProfiles } from '../../sims/faults';
import { defaultMix, workloads } from '../../sims/workloads';
import type { Machine } from '../explore/machine';
import { canonicalLevel, LEVELS, type Level } from '../history/levels';
import { FAULT_KINDS, type FaultProfile } from '../model/faults';
import type { Model } from '../model/model';
import { BENCH_SETTINGS, checkSettings, MAX_CLIENTS } from '../model/settings';
import type { SavedCase } from '../replay/case';
import { setupOfCase } from '../replay/case-setup';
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
  const node = nodeFileOf(name);
  if (typeof name === 'string' && name !== PROGRAM && node === undefined && !isFileName(name))
    return builtInModel(name, bug);
  if (bug !== undefined) {
    const source = name === PROGRAM ? '--program' : node === undefined ? 'a model file' : '--node';
    throw new InputError(`--bug names a variant of a built-in model, so it cannot go with ${source}`);
  }
  if (typeof name === 'object') return checked('model', name);
  if (name !== PROGRAM) return node === undefined ? loadDefault<Model>('model', name) : loadNode(node);
  if (program === undefined) throw new InputError("this needs the command of its program: add --program 'COMMAND'");
  return (require('../nodes/program') as typeof import('../nodes/program')).programModel(program);
}

function builtInModel(name: string, bug: string | undefined): Model {
  if (findMachine(name))
    throw new InputError(`${name} is a plain state machine, which only the command \`percolab explore\` can run`);
  const entry = named('model', name, catalogue);
  if (bug === undefined) return entry.model;
  const home = [entry, ...catalogue].find(({ bugs }) => find(bugs, bug)) ?? entry;
  if (home !== entry) throw new InputError(`${bug} is a bug of --model ${home.name}, not of ${entry.name}`);
  return named(`${entry.name} bug`, bug, entry.bugs);
}

function find<Item extends { readonly name: string }>(items: readonly Item[], name: string): Item | undefined {
  return items.find((item) => item.name === name.trim().toLowerCase());
}

export function findMachine(name: string): Machine | undefined {
  return find(machines, name);
}

export function hasBug(model: string, bug: string): boolean {
  return find(find(catalogue, model)?.bugs ?? [], bug) !== undefined;
}

/** For what a stored file names, which may be gone. */
export function unlessRefused<Result>(resolve: () => Result): Result | undefined {
  try {
    return resolve();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

export function resolveWorkload(name: string | Workload): Workload {
  if (typeof name === 'string' && !isFileName(name)) return named('workload', name, workloads);
  if (typeof name !== 'string' && workloads.includes(name)) return name;
  const own = typeof name === 'string' ? loadDefault<Workload>('workload', name) : checked('workload', name);
  return (require('./guarded-workload') as typeof import('./guarded-workload')).guarded(own);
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
  const levels = LEVELS.map((level) => ({ name: level }));
  return named('level', name, levels).name;
}

/** The workload that was named or, failing that, the one without which the bug's rule never runs. */
function chosenWorkload({ model = DEFAULT_MODEL, bug, workload }: GivenScenario): Workload | undefined {
  const entry = typeof model === 'string' ? find(catalogue, model) : undefined;
  const name = workload ?? (bug === undefined ? undefined : entry?.workloadOfBug(bug.trim().toLowerCase()));
  return name === undefined ? undefined : resolveWorkload(name);
}

/** Only a workload that equips a model runs code here, so only then is the watchdog started. */
function equippedModel(model: Model, workload: Workload | undefined): Model {
  const equip = (): Model => guardedModel(equipped(model, workload));
  return workload?.equip === undefined ? equip() : watchInput(equip);
}

export function resolveScenario(spec: GivenScenario): Scenario {
  const workload = chosenWorkload(spec);
  const model = equippedModel(resolveModel(spec.model, spec.bug, spec.program), workload);
  const settings = checkSettings(spec.set ?? {}, [...BENCH_SETTINGS, ...(model.settings ?? [])]);
  const transactions = spec.txn?.length ? spec.txn.map(parseTransaction) : undefined;
  if (transactions && spec.workload !== undefined) throw new InputError('give either --txn or --workload, not both');
  const ops = new Set(transactions?.flat().map(({ op }) => op));
  if (!model.lockingReads && !model.submit && ops.has('l'))
    throw new InputError(`${model.name} has ${NO_LOCKING_READS}`);
  for (const op of ops) {
    const lacking = model.lacks && watchInput(() => model.lacks!(op));
    if (lacking) throw new InputError(`${model.name} has no ${lacking}(), which '${op}' needs`);
  }
  if (transactions && transactions.length > MAX_CLIENTS)
    throw new InputError(`give at most ${MAX_CLIENTS} transactions`);
  // A node's defaults are Maelstrom's.
  const scenario = {
    model,
    level: canonicalLevel(spec.level === undefined ? model.promise : resolveLevel(spec.level)),
    settings,
    faults: resolveFaults(spec.faults ?? (model.submit ? 'maelstrom' : faultProfiles[0].name)),
    workloads: workload ? [workload] : model.submit ? [resolveWorkload('list-append')] : defaultMix,
    transactions,
  };
  return model.submit ? nodeScenario(scenario) : scenario;
}

/** The setup of a saved case: with its bug on or off, or on another model. */
export function resolveCase(saved: SavedCase, withBug: boolean, other?: string | Model, program?: string): Setup {
  const files = localSpec({ model: other === undefined ? saved.model : undefined, workload: saved.workload });
  const workload = chosenWorkload({ model: saved.model, bug: saved.bug, workload: files.workload });
  const model = equippedModel(resolveModel(other ?? files.model, withBug ? saved.bug : undefined, program), workload);
  // Older code may lack a setting.
  const known = [...BENCH_SETTINGS, ...(model.settings ?? [])].map(({ name }) => name);
  const given = Object.entries(saved.settings).filter(([name]) => other === undefined || known.includes(name));
  return setupOfCase({ ...saved, settings: Object.fromEntries(given) }, model, workload);
}

/** What a sweep of a setup's model and workload runs by default. */
export function widestScenario(setup: Setup): Scenario {
  const { model, level, workload } = setup;
  const faults = faultProfiles[0];
  if (!model.submit) return { model, level, settings: {}, faults, workloads: workload ? [workload] : defaultMix };
  const workloads = [workload ?? resolveWorkload(writesOf(setup).by === 'w' ? 'registers' : 'list-append')];
  return nodeScenario({ model, level, settings: { nodes: setup.settings.nodes }, faults, workloads });
}
