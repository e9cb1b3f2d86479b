import { Trace } from '../kernel/trace';
import { asNondeterministic, DETERMINISM, findDifference } from '../load/determinism';
import { hungRun, replay, stepsOf, type TracedRun } from '../replay/replay';
import { shrink } from '../replay/shrink/shrink';
import type { Scenario } from '../run/scenario';
import { possibleFaults } from '../run/scope';
import { Hang, watch } from '../run/watchdog/watchdog';
import { drawSetup } from '../simulate/draw';
import { simulate } from '../simulate/seed';

/** A step that only just outlasted the watchdog must do so again, or it would seem not to be deterministic. */
const PERCENT_OF_PATIENCE_AFTER_ERROR = 25;

/** Runs a seed again, and writes down each step. */
export function traceSeed(scenario: Scenario, seed: number, percentOfPatience?: number): TracedRun {
  const traces = { trace: new Trace(), auditTrace: new Trace() };
  const run = watch(() => simulate(scenario, seed, traces), percentOfPatience);
  return run instanceof Hang ? hungRun(drawSetup(scenario, seed), traces.trace, run) : run;
}

export interface Handling {
  readonly shrink?: boolean | undefined;
  /** Sees each failing run before shrinking, which may take long, or never end. */
  readonly keep?: ((run: TracedRun, seed?: number) => void) | undefined;
}

/** Turns a seed that was seen to violate `property` into the simplest failing run that shrinking can reach. */
export function investigate(scenario: Scenario, seed: number, property: string, handling: Handling = {}): TracedRun {
  return simplified(scenario, confirmed(scenario, seed, property, handling), handling);
}

export function simplified(scenario: Scenario, run: TracedRun, handling: Handling): TracedRun {
  if (handling.shrink === false || run.violation!.property === DETERMINISM) return run;
  return shrink(run, { faults: possibleFaults(scenario), keepsKeys: scenario.transactions !== undefined });
}

export function confirmed(scenario: Scenario, seed: number, property: string, handling: Handling): TracedRun {
  const run = replayedSeed(scenario, seed, property);
  if (handling.shrink !== false) handling.keep?.(run, seed);
  return run;
}

function replayedSeed(scenario: Scenario, seed: number, property: string): TracedRun {
  const run = traceSeed(scenario, seed, property === 'model-error' ? PERCENT_OF_PATIENCE_AFTER_ERROR : undefined);
  if (run.violation?.hang) return run;
  const replayed = replay(run.setup, stepsOf(run));
  if (replayed.violation?.hang) return replayed;
  if (run.violation?.property === property && replayed.violation?.property === property) return replayed;
  const evidence = findDifference(scenario, seed) ?? `Seed ${seed} gave different results when it was run again.`;
  return asNondeterministic(run, evidence);
}
