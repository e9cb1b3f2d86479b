import { checkHistory } from '../check/history';
import type { Violation } from '../check/violation';
import type { Level } from '../history/levels';
import type { RunHistory } from '../history/run';
import type { Model } from '../model/model';
import { BENCH_SETTINGS, checkSettings, defaultsOf, type Settings } from '../model/settings';
import type { Scenario } from '../run/scenario';
import { type Costs, measure } from '../simulate/costs/measure';
import type { SimulatedRun } from '../simulate/simulate';
import { parseTransaction } from '../workload/operations';
import { equipped, type Workload } from '../workload/workload';
import { ScriptError } from './expect';

/** A scene that each seed plays in its own way: with transactions that it draws from a workload, or with given ones. */
export type SeededScene = {
  readonly model: Model;
  /** As after `--set`. The model's own have their defaults, and the bench's are drawn. */
  readonly settings?: Settings;
  /** A level to judge each run by, besides the model's promise. */
  readonly level?: Level;
} & ({ readonly workload: Workload } | { readonly transactions: readonly string[] });

export interface OverSeeds extends Omit<Costs, 'storageWritesPerCommit'> {
  /** One for each seed, its audit included. */
  readonly histories: readonly RunHistory[];
  /** For each run that breaks the scene's `level`, the type of its anomaly or else the property. */
  readonly anomalies: readonly string[];
  /** The same in full. */
  readonly violations: readonly Violation[];
}

function scenarioOf(scene: SeededScene): Scenario {
  const { model, settings = {} } = scene;
  const workload = 'workload' in scene ? scene.workload : undefined;
  return {
    model: equipped(model, workload),
    level: model.promise,
    settings: {
      ...defaultsOf(model.settings),
      ...checkSettings(settings, [...BENCH_SETTINGS, ...(model.settings ?? [])]),
    },
    faults: { name: 'none', summary: '' },
    workloads: workload ? [workload] : [],
    transactions: 'transactions' in scene ? scene.transactions.map((each) => parseTransaction(each)) : undefined,
  };
}

/** Simulates the seeds from 1 up, without faults, and measures them. A run that breaks the model's promise is an error. */
export function overSeeds(scene: SeededScene, seeds: number): OverSeeds {
  const { model, level } = scene;
  if (!Number.isInteger(seeds) || seeds < 1) throw new ScriptError(`overSeeds needs at least one seed, not ${seeds}`);
  const histories: RunHistory[] = [];
  const onRun = ({ history }: SimulatedRun): unknown => histories.push(history);
  const range = { first: 1, last: seeds };
  const { costs, failure, reason } = measure(scenarioOf(scene), range, { countsWrites: false, onRun });
  if (failure) throw new ScriptError(`${model.name} failed on seed ${failure.seed}: ${failure.violation.message}`);
  const conclusions = level ? histories.map((history) => checkHistory(history, level).conclusion()) : [];
  const why = reason ?? conclusions.find(({ verdict }) => verdict === 'inconclusive')?.reason;
  if (why !== undefined) throw new ScriptError(`a run of ${model.name} could not be judged: ${why}`);
  const violations = conclusions.flatMap(({ violation }) => violation ?? []);
  return {
    ...costs,
    histories,
    violations,
    anomalies: violations.map(({ anomaly, property }) => anomaly?.type ?? property),
  };
}
