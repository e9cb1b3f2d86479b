import { z } from 'zod';
import { loadHistory } from '../history/jepsen/read';
import { LEVELS, type Level } from '../history/levels';
import { firstFlaw, strict } from '../load/shapes';
import { InputError } from '../support/input-error';
import type { Judgement } from '../support/verdict';
import { checkHistory } from './check';
import { MAX_FAULTS_OF_A_KIND, MAX_TICKS } from './explore';
import { exploreProtocol } from './explore-protocol';
import { type PublishedFailure, plainStory } from './failures';
import { NO_IO } from './io';
import { replayFile } from './replay';
import { runSeed } from './run';
import { MAX_JOBS } from './seeds';
import { sweepSeeds } from './sweep';
import type * as Public from './types';
import { reasonOf } from './untested';

/** The functions that the package exports. Each checks its options, and runs its command with no files or output. */

const flag = z.boolean();
const seed = z.int().min(0);
const jobs = z.int().min(1).max(MAX_JOBS);
const faultCount = z.int().min(0).max(MAX_FAULTS_OF_A_KIND);
const definition = z.union([z.string(), z.custom((value) => typeof value === 'object' && value !== null)]);

const SCENARIO = {
  model: definition,
  node: z.string(),
  program: z.string(),
  bug: z.string(),
  workload: definition,
  faults: definition,
  level: z.string(),
  set: z.record(z.string(), z.union([z.number(), z.string()])),
  txn: z.array(z.string()),
};

/** Simulates one seed. */
export function run(options: Public.RunOptions = {}): Public.RunResult {
  checkOptions('run', options, { ...SCENARIO, seed, shrink: flag });
  const outcome = runSeed(options, NO_IO);
  const { digest, steps } = outcome.document;
  return { ...resultOf(outcome), digest, steps, history: outcome.run.history };
}

/** Simulates many seeds, and shrinks the first failure of each property. */
export async function sweep(options: Public.SweepOptions = {}): Promise<Public.SweepResult> {
  const range = z
    .strictObject({ first: seed, last: seed })
    .refine(({ first, last }) => first <= last, 'first is above last');
  const seeds = z.union([z.int().min(1), z.literal('random'), range]);
  checkOptions('sweep', options, { ...SCENARIO, seeds, jobs, bail: flag, shrink: flag, requireProbes: flag });
  const outcome = await sweepSeeds(options, NO_IO);
  return { ...resultOf(outcome), ...outcome.totals, firstSeed: outcome.document.firstSeed };
}

/** Checks every order of steps, within the fault budgets. */
export async function explore(options: Public.ExploreOptions = {}): Promise<Public.ExploreResult> {
  const { faults: _faults, ...scenario } = SCENARIO;
  const budgets = { crashes: faultCount, drops: faultCount, duplicates: faultCount };
  checkOptions('explore', options, {
    ...scenario,
    ...budgets,
    ticks: z.int().min(0).max(MAX_TICKS),
    maxStates: z.int().min(1),
    reduce: flag,
    vary: flag,
    deepen: flag,
    time: z.number().positive(),
    jobs,
  });
  const outcome = await exploreProtocol(options, NO_IO);
  const { states, complete, completed, rules } = outcome.document;
  return { ...resultOf(outcome), states, complete, ...(completed && { completed }), rules };
}

/** Takes the steps of a saved case again and, if they no longer apply, searches other schedules. */
export function replay(
  file: string,
  options: { readonly withoutBug?: boolean } & Pick<Public.ScenarioOptions, 'model' | 'node' | 'program'> = {},
): Public.ReplayResult {
  const { model, node, program } = SCENARIO;
  checkOptions('replay', options, { withoutBug: flag, model, node, program });
  const outcome = replayFile(file, options, NO_IO);
  return { ...resultOf(outcome), history: outcome.run.history };
}

/** Judges a Jepsen history, in EDN, JSON or JSON Lines. */
export async function check(
  file: string,
  options: { readonly level?: Level; readonly initialValue?: number | string | null } = {},
): Promise<Public.CheckResult> {
  checkOptions('check', options, { level: z.enum(LEVELS), initialValue: z.union([z.number(), z.string(), z.null()]) });
  const report = checkHistory(file, await loadHistory(file, options), { ...options, decidingOnly: true }, NO_IO);
  const { verdict, transactions, reason, warnings } = report;
  const anomalies = report.anomalies.map(({ type, message }) => ({ type, message }));
  return { verdict, transactions, anomalies, ...(reason !== undefined && { reason }), warnings };
}

/** A misspelt option would otherwise give a pass for something that was never asked. */
function checkOptions(caller: string, options: unknown, shape: z.ZodRawShape): void {
  const flaw = firstFlaw(strict(shape).partial(), options);
  if (flaw) throw new InputError(`${caller}: ${flaw}`);
  const [one, other] = (['model', 'node', 'program'] as const).filter((name) => Object(options)[name] !== undefined);
  if (other) throw new InputError(`${caller}: give ${one} or ${other}, not both`);
}

interface Outcome extends Judgement {
  readonly published: readonly (PublishedFailure & { readonly count?: number })[];
  readonly caveats?: readonly string[];
}

function resultOf(outcome: Outcome): Public.Result {
  const { verdict, warnings, caveats } = outcome;
  const failures = outcome.published.map(({ failure, run, savedCase, count }) => {
    const { property, message, divergence, transactions, steps, seed } = failure;
    const story = plainStory(run);
    return { property, message, divergence, transactions, steps, seed, story, savedCase, ...(count && { count }) };
  });
  return { verdict, failures, warnings, caveats, ...(verdict === 'inconclusive' && { reason: reasonOf(outcome) }) };
}
