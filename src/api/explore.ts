import { z } from 'zod';
import { divergence } from '../explore/explore';
import { MAX_FAULTS_OF_A_KIND } from '../explore/protocol/budget';
import { survey } from '../explore/survey';
import { resolveScenario } from '../project/resolve';
import { replay } from '../replay/replay';
import { shrink } from '../replay/shrink/shrink';
import { plural } from '../report/failure';
import { checkOptions, SCENARIO } from './options';
import { failureOf, resultOf } from './results';
import type { ExploreOptions, ExploreResult, Failure } from './types';

const { faults: _faults, ...WITHOUT_FAULTS } = SCENARIO;
const count = z.int().min(0).max(MAX_FAULTS_OF_A_KIND);
const OPTIONS = {
  ...WITHOUT_FAULTS,
  crashes: count,
  drops: count,
  duplicates: count,
  maxStates: z.int().min(1),
  reduce: z.boolean(),
};

/** Checks every order of steps, within the fault budgets. */
export async function explore(options: ExploreOptions = {}): Promise<ExploreResult> {
  checkOptions('explore', options, OPTIONS);
  const { crashes = 0, drops = 0, duplicates = 0, maxStates, reduce = true, ...given } = options;
  const { states, complete, limit, failure, last } = survey(resolveScenario(given), {
    crashes,
    drops,
    duplicates,
    maxStates,
    reduce,
  });
  const failures: Failure[] = [];
  if (failure) {
    const run = replay(last, failure.steps);
    if (run.violation === undefined) throw divergence(failure.violation);
    failures.push(failureOf(reduce ? shrink(run, { keepsKeys: given.txn !== undefined }) : run, undefined, given));
  }
  const doubt = complete ? undefined : `The search met its ${limit} limit after ${plural(states, 'state')}.`;
  return { ...resultOf(failures, doubt), states, complete };
}
