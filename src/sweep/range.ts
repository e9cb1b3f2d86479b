import { DETERMINISM, findDifference } from '../load/determinism';
import { CallCounter } from '../model/rules';
import type { Scenario } from '../run/scenario';
import { Hang, watch } from '../run/watchdog/watchdog';
import { simulate } from '../simulate/seed';
import { abandonable, isInterrupted } from '../support/interruption';
import { mistakeIn } from '../support/mistakes';
import { addCause, addRun, emptyTally, type Tally } from './tally';

/** Both ends are included. */
export interface SeedRange {
  readonly first: number;
  readonly last: number;
}

export interface RangeOptions {
  /** Stop at the first failing seed. */
  readonly bail?: boolean;
  /** A seed to rerun besides the usual sample, so that even a short sweep has one. */
  readonly alsoRerun?: number;
  /** The reading of `Date.now` at which the range is cut short, even within a seed. */
  readonly until?: number;
}

/** One seed in so many is rerun for its digest, and one in so many more to compare every message. */
const RERUN_EVERY = 64;
const COMPARE_EVERY = 4096;
const COMPARE_UP_TO_STEPS = 100_000;

export function runRange(scenario: Scenario, { first, last }: SeedRange, options: RangeOptions = {}): Tally {
  const tally = emptyTally();
  const calls = new CallCounter(scenario.model.rules);
  let seed = first;

  function runSeed(): void {
    const run = calls.count(() => simulate(scenario, seed));
    const isCompared = (seed % COMPARE_EVERY === 0 || seed === options.alsoRerun) && run.steps <= COMPARE_UP_TO_STEPS;
    const diverges =
      (isCompared && findDifference(scenario, seed) !== undefined) ||
      (seed % RERUN_EVERY === 0 && String(simulate(scenario, seed).digest) !== String(run.digest));
    addRun(tally, run);
    if (run.verdict === 'inconclusive' && !diverges) {
      tally.inconclusive++;
      tally.firstInconclusive ??= seed;
    } else if (run.violation || diverges) {
      addCause(tally, diverges ? DETERMINISM : run.violation!.property, seed);
      tally.stopped = options.bail === true;
    }
  }

  function runSeeds(): undefined {
    try {
      for (; seed <= last && !tally.stopped && !isInterrupted(); seed++) runSeed();
    } catch (thrown) {
      const message = mistakeIn(thrown);
      if (message === undefined) throw thrown;
      Object.assign(tally, { seeds: seed - first, error: { seed, message }, stopped: true });
    }
  }

  const ending = abandonable(
    () => watch(runSeeds),
    () => undefined,
    options.until,
  );
  tally.rules = calls.totals();
  if (ending instanceof Hang) {
    // Every further seed might take as long, so a hang ends the sweep.
    Object.assign(tally, { seeds: seed - first + 1, stopped: true });
    addCause(tally, ending.violation.property, seed);
  }
  return tally;
}

/** Runs one seed of instrumented code, which counts in a global variable. */
export function runSharing(global: string, scenario: Scenario, seed: number, options: RangeOptions): Tally {
  const run = (): Tally => runRange(scenario, { first: seed, last: seed }, options);
  return scenario.model.sharingGlobal?.(global, run) ?? run();
}
