import type { Model } from '../model/model';
import { BENCH_SETTINGS, checkSettings, defaultsOf } from '../model/settings';
import type { Setup } from '../run/scenario';
import { InputError } from '../support/input-error';
import { NO_LOCKING_READS } from '../workload/operations';
import type { Workload } from '../workload/workload';
import type { SavedCase } from './case';

/** The setup of a case, given the model and the workload that its names stand for. */
export function setupOfCase(saved: SavedCase, model: Model, workload: Workload | undefined): Setup {
  if (!model.lockingReads && saved.transactions.some(({ operations }) => operations.some(({ op }) => op === 'l')))
    throw new InputError(`${model.name} has ${NO_LOCKING_READS}`);
  const given = checkSettings(saved.settings, [...BENCH_SETTINGS, ...(model.settings ?? [])]);
  return {
    model,
    level: saved.level,
    // A setting that the model has gained since the case was saved takes its default.
    settings: { tablets: 1, ...defaultsOf(model.settings), ...given },
    keys: [...new Set(saved.keys)].sort(),
    initial: new Map(saved.initial),
    transactions: saved.transactions,
    workload: saved.workload === undefined ? undefined : workload,
  };
}
