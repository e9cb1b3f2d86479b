import { z } from 'zod';
import { InputError } from '../kernel/input-error';
import { Trace } from '../kernel/trace';
import { resolveScenario } from '../project/resolve';
import { hungRun } from '../replay/replay';
import { plural } from '../report/failure';
import type { ScenarioSpec } from '../scenario/scenario';
import { HUNG, watched } from '../scenario/watchdog';
import { drawSetup, mostTransactions } from '../simulate/draw';
import { simulate } from '../simulate/simulate';
import { investigate } from '../sweep/investigate';
import { runRange } from '../sweep/range';
import { findingsOf, totalsOf } from '../sweep/summary';
import { sweep as sweepOnThreads } from '../sweep/sweep';
import { checkOptions, SCENARIO, SEED } from './options';
import { failureOf, resultOf } from './results';
import type { RunOptions, RunResult, SweepOptions, SweepResult } from './types';

/** Simulates one seed. */
export function run(options: RunOptions = {}): RunResult {
  checkOptions('run', options, { ...SCENARIO, seed: SEED, shrink: z.boolean() });
  const { seed = 1, shrink, ...given } = options;
  const scenario = resolveScenario(given);
  const simulated = watched(mostTransactions(scenario), () => simulate(scenario, seed));
  const { violation, history } = simulated === HUNG ? hungRun(drawSetup(scenario, seed), new Trace()) : simulated;
  const failures =
    violation && !violation.inconclusive
      ? [failureOf(investigate(scenario, seed, violation.property, shrink), seed, given)]
      : [];
  const { digest, steps } = simulated === HUNG ? { digest: '', steps: 0 } : simulated;
  return { ...resultOf(failures, violation?.message), digest: String(digest), steps, history };
}

const SEEDS = z.union([
  z.int().min(1),
  z.strictObject({ first: SEED, last: SEED }).refine(({ first, last }) => first <= last, 'first is above last'),
]);

/** Simulates many seeds, and shrinks the first failure of each property. */
export async function sweep(options: SweepOptions = {}): Promise<SweepResult> {
  const flag = z.boolean();
  checkOptions('sweep', options, {
    ...SCENARIO,
    seeds: SEEDS,
    jobs: z.int().min(1).max(256),
    bail: flag,
    shrink: flag,
  });
  const { seeds: wanted = 1000, jobs = 1, bail, shrink, ...given } = options;
  const seeds = typeof wanted === 'number' ? { first: 1, last: wanted } : wanted;
  const scenario = resolveScenario(given);
  const isNamed = [given.model, given.workload, given.faults].every((part) => typeof part !== 'object');
  if (jobs > 1 && !isNamed)
    throw new InputError('sweep: an object cannot go to another thread; name its file, or use one job');
  const tally = isNamed
    ? await sweepOnThreads(given as ScenarioSpec, { seeds, jobs, bail })
    : runRange(scenario, seeds, { bail, alsoRerun: seeds.first });
  const failures = findingsOf(scenario, tally, shrink).map((found) => failureOf(found.run, found.seed, given));
  const doubt =
    tally.inconclusive > 0 ? `A checker ran out of budget on ${plural(tally.inconclusive, 'seed')}.` : undefined;
  return { ...resultOf(failures, doubt), ...totalsOf(scenario, tally) };
}
