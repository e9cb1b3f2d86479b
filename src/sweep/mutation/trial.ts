import { resolveScenario } from '../../load/resolve';
import type { Kill, MutantOutcome, Survival } from '../../report/mutants';
import { hastily } from '../../run/progress';
import type { Scenario } from '../../run/scenario';
import { Hang, watch } from '../../run/watchdog/watchdog';
import { type RangeOptions, runSharing, type SeedRange } from '../range';
import { emptyTally, mergeTally, type Tally, throwLoneError } from '../tally';
import { type MutableModel, type Mutant, SWITCHBOARD, switchboard, switchOn } from './switch';

/** After an exception, so many more seeds may show that a checker notices the mutant too. */
const SEEDS_AFTER_EXCEPTION = 50;
/** A mutant loops if one seed runs it so many times more often than any seed did before, and this often at least. */
const LOOP = { factor: 100, hits: 100_000 };
/** One step may take so many times as long as loading or the slowest whole seed did, and this long at least. */
const STALL = { factor: 3, milliseconds: 1000 };
const MILLISECONDS_PER_PERCENT_OF_PATIENCE = 100;

/** The model as it is, run with every switch off. */
export interface Baseline {
  readonly tally: Tally;
  /** For each mutant that was reached, the most times that one seed passed its place. */
  readonly hits: Readonly<Record<string, number>>;
  readonly slowestMilliseconds: number;
  /** Whether a run that keeps repeating itself is followed for long, to see that it never ends. */
  readonly confirms: boolean;
}

export interface MutantTask {
  readonly seeds: SeedRange;
  /** Which of the model's mutants to try. A task without one asks for the baseline. */
  readonly trial?: { readonly index: number; readonly baseline: Baseline };
}

/** @public For the pool. */
export function performer(model: MutableModel): (task: MutantTask) => Baseline | MutantOutcome {
  // What is loaded only once, such as the compiler, must not count against a mutant's time.
  resolveScenario(model.spec);
  return ({ seeds, trial }) =>
    trial ? tryMutant(model, model.mutants[trial.index], seeds, trial.baseline) : runBaseline(model, seeds);
}

function runSeed(scenario: Scenario, seed: number, confirms: boolean, options: RangeOptions): Tally {
  const run = (): Tally => runSharing(SWITCHBOARD, scenario, seed, options);
  const tally = confirms ? run() : hastily(run);
  throwLoneError(tally);
  return tally;
}

/** Where steps are slow, a run that repeats itself is followed to the bound on progress only if the baseline needs that. */
function runBaseline(model: MutableModel, seeds: SeedRange, mustConfirm = false): Baseline {
  const tally = emptyTally();
  const hits: Record<string, number> = {};
  const collectHits = (): void => {
    for (const [id, count] of Object.entries(switchboard.mutantCoverage.static))
      hits[id] = Math.max(count, hits[id] ?? 0);
    switchboard.mutantCoverage.static = {};
  };
  const loadingBegan = performance.now();
  const scenario = switchOn(model);
  const confirms = mustConfirm || (scenario.model.stepCost ?? 1) <= 1;
  let slowestMilliseconds = performance.now() - loadingBegan;
  collectHits();
  for (let seed = seeds.first; seed <= seeds.last && !tally.stopped; seed++) {
    const start = performance.now();
    mergeTally(tally, runSeed(scenario, seed, confirms, { bail: true }));
    slowestMilliseconds = Math.max(slowestMilliseconds, performance.now() - start);
    collectHits();
  }
  const isHasty = !confirms && (tally.stopped || tally.inconclusive > 0);
  return isHasty ? runBaseline(model, seeds, true) : { tally, hits, slowestMilliseconds, confirms };
}

/** Sweeps one mutant until a seed fails. */
function tryMutant(model: MutableModel, mutant: Mutant, seeds: SeedRange, baseline: Baseline): MutantOutcome {
  const hitLimit = LOOP.hits + LOOP.factor * baseline.hits[mutant.id];
  const stall = Math.max(STALL.milliseconds, STALL.factor * baseline.slowestMilliseconds);
  const tally = emptyTally();
  let hasRun = false;
  const hasLooped = (): boolean => switchboard.hitCount! > hitLimit;
  let seed: number | undefined;
  let exception: Kill | undefined;
  const error = (killedBy: Kill['killedBy']): Kill => ({ status: 'killed', property: 'model-error', killedBy, seed });

  function sweepSeeds(): Kill | undefined {
    Object.assign(switchboard, { hitCount: 0, hitLimit });
    const scenario = switchOn(model, mutant);
    hasRun = switchboard.hitCount! > 0;
    let { last } = seeds;
    for (seed = seeds.first; seed <= last; seed++) {
      switchboard.hitCount = 0;
      const run = runSeed(scenario, seed, baseline.confirms, { alsoRerun: seeds.first });
      hasRun ||= switchboard.hitCount > 0;
      mergeTally(tally, run);
      const [property] = Object.keys(run.causes);
      if (hasLooped()) return error('loop');
      if (!baseline.confirms && (property === 'progress' || run.inconclusive > 0))
        return { status: 'killed', property: 'progress', killedBy: 'loop', seed };
      if (property === 'model-error') {
        exception ??= error('exception');
        last = Math.min(last, seed + SEEDS_AFTER_EXCEPTION);
      } else if (property !== undefined) return { status: 'killed', property, killedBy: 'checker', seed };
      else if (run.inconclusive > 0 && baseline.tally.inconclusive === 0)
        return exception ?? { status: 'killed', property: 'budget-exhausted', killedBy: 'inconclusive', seed };
    }
    return exception;
  }

  try {
    const kill = watch(sweepSeeds, Math.ceil(stall / MILLISECONDS_PER_PERCENT_OF_PATIENCE));
    if (kill instanceof Hang) return error('loop');
    return kill ?? (hasRun ? compare(tally, baseline.tally) : { status: 'unreached' });
  } catch {
    // The mutant kept the model from loading, or made it misuse the bench.
    return error(hasLooped() ? 'loop' : 'exception');
  }
}

function compare(mutated: Tally, original: Tally): Kill | Survival {
  if (mutated.committedWriters === 0 && original.committedWriters > 0)
    return { status: 'killed', property: 'nothing-committed', killedBy: 'inconclusive' };
  return {
    status: 'survived',
    changedRuns: String(mutated.digest) !== String(original.digest),
    lostProbes: Object.keys(original.probes)
      .filter((probe) => !mutated.probes[probe])
      .sort(),
  };
}
