import type { Level } from '../history/levels';
import type { Value } from '../history/run';
import type { FaultProfile } from '../model/faults';
import type { Model } from '../model/model';
import { PROGRESS_BOUND, type Settings, type SettingValue } from '../model/settings';
import { lookUp } from '../support/by-name';
import { keysOf } from '../workload/operations';
import type { Operation, PlannedTransaction, Workload } from '../workload/workload';

/** What the user asked for. With a seed, it fixes a run. */
export interface Scenario {
  readonly model: Model;
  readonly level: Level;
  /** The settings that the user fixed. */
  readonly settings: Settings;
  readonly faults: FaultProfile;
  /** Each seed draws one of these, unless `transactions` is given. */
  readonly workloads: readonly Workload[];
  /** Each runs on a client of its own. */
  readonly transactions?: readonly (readonly Operation[])[] | undefined;
}

/** One run, with nothing left open but the order of steps and the faults. */
export interface Setup {
  readonly model: Model;
  readonly level: Level;
  /** `tablets`, each of the model's own, and perhaps `progressBound`. */
  readonly settings: Settings;
  /** In order. */
  readonly keys: readonly string[];
  readonly initial: ReadonlyMap<string, Value>;
  readonly transactions: readonly PlannedTransaction[];
  /** The source of further operations, and of invariants. */
  readonly workload?: Workload | undefined;
}

const keysWithDerived = new WeakMap<Setup, readonly string[]>();

/** The setup's keys and those that the model derives from them, in order. */
export function allKeys(setup: Setup): readonly string[] {
  const { model, keys } = setup;
  if (model.derivedKeys === undefined) return keys;
  if (!keysWithDerived.has(setup))
    keysWithDerived.set(setup, [...new Set([...keys, ...model.derivedKeys(keys)])].sort());
  return keysWithDerived.get(setup)!;
}

/** The bound on progress, if the user has fixed it. */
export function boundIn(fixed: Settings): Settings {
  return PROGRESS_BOUND.name in fixed ? { [PROGRESS_BOUND.name]: fixed[PROGRESS_BOUND.name] } : {};
}

/** The plainest setup of some transactions: a client for each, a tablet for each key, and default settings. */
export function plainSetup(
  { model, level, settings: fixed }: Pick<Scenario, 'model' | 'level' | 'settings'>,
  transactions: readonly (readonly Operation[])[],
): Setup {
  const keys = keysOf(transactions);
  const settings: Record<string, SettingValue> = {
    tablets: fixed.tablets ?? Math.max(1, keys.length),
    ...boundIn(fixed),
  };
  for (const setting of model.settings ?? []) settings[setting.name] = lookUp(fixed, setting.name) ?? setting.default;
  return {
    model,
    level,
    settings,
    keys,
    initial: new Map(fixed.initial === 'present' ? keys.map((key) => [key, 0]) : []),
    transactions: transactions.map((operations, index) => ({ id: index + 1, client: index + 1, operations })),
  };
}

/** A scenario by names, as on the command line. Plain data, so that it can go to a worker or into a file. */
export interface ScenarioSpec {
  /** A built-in name, or a file relative to the working directory. So are `workload` and `faults`. */
  readonly model?: string;
  /** The command, if `model` is `program`. No file or queue ever holds it. */
  readonly program?: string;
  readonly bug?: string;
  readonly workload?: string;
  readonly faults?: string;
  readonly level?: string;
  readonly set?: Settings;
  /** Transactions as typed after `--txn`. */
  readonly txn?: readonly string[];
}

export type NamedSpec = ScenarioSpec & { readonly model: string };
