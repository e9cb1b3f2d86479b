import { Trace } from '../kernel/trace';
import { hungRun, replay, stepsOf, type TracedRun } from '../replay/replay';
import { shrink } from '../replay/shrink/shrink';
import type { Scenario } from '../scenario/scenario';
import { possibleFaults } from '../scenario/scope';
import { ENDLESS_LOOP, HUNG, watched } from '../scenario/watchdog';
import { drawSetup, mostTransactions } from '../simulate/draw';
import { simulate } from '../simulate/simulate';
import { DETERMINISM, divergence, findDivergence } from './determinism';

/** Runs a seed again, and writes down each step. */
export function traceSeed(scenario: Scenario, seed: number): TracedRun {
  const trace = new Trace();
  const run = watched(mostTransactions(scenario), () => simulate(scenario, seed, { trace, auditTrace: new Trace() }));
  return run === HUNG ? hungRun(drawSetup(scenario, seed), trace) : run;
}

/** Turns a seed that was seen to violate `property` into the simplest failing run that shrinking can reach. */
export function investigate(scenario: Scenario, seed: number, property: string, shrinks = true): TracedRun {
  const run = traceSeed(scenario, seed);
  if (run.violation === ENDLESS_LOOP) return run;
  const replayed = replay(run.setup, stepsOf(run));
  if (property === DETERMINISM || run.violation?.property !== property || replayed.violation?.property !== property) {
    const evidence = `Seed ${seed} gave different results when it was run again.`;
    return { ...run, violation: findDivergence(scenario, seed) ?? divergence(evidence) };
  }
  return shrinks
    ? shrink(replayed, { faults: possibleFaults(scenario), keepsKeys: scenario.transactions !== undefined })
    : replayed;
}
