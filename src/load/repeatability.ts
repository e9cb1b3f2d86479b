import { failedWith } from '../check/checklist';
import { Trace } from '../kernel/trace';
import type { SavedCase } from '../replay/case';
import { replay, type TracedRun } from '../replay/replay';
import type { Scenario } from '../run/scenario';
import { simulate } from '../simulate/seed';

/** A model may stray only now and then, so it is run again and again, for about this many steps. */
const BUDGET = 50_000;
const STEPS_PER_RUN = 20;

/**
 * No list of steps shows that a model is not deterministic: it takes two runs. So such a case repeats its steps, which
 * `first` has taken once, and its seed, which alone draws the workload's transactions anew.
 */
export function checkRepeatable(first: TracedRun, saved: SavedCase, scenario: Scenario | undefined): TracedRun {
  const { seed, steps } = saved;
  let evidence = findDifference('these steps', first, () => replay(first.setup, steps));
  if (evidence === undefined && scenario !== undefined && seed !== undefined) {
    const runSeed = (): TracedRun => simulate(scenario, seed, { trace: new Trace(), auditTrace: new Trace() });
    evidence = findDifference(`seed ${seed}`, runSeed(), runSeed);
  }
  if (evidence === undefined) return first;
  const message = `${evidence} The model or workload reads a clock, draws random numbers or keeps state between runs.`;
  return { ...first, ...failedWith({ property: 'determinism', message, transactions: [] }) };
}

function findDifference(subject: string, first: TracedRun, runAgain: () => TracedRun): string | undefined {
  // Each run that hangs costs the watchdog's whole patience.
  const budget = first.violation?.hang ? 1 : BUDGET;
  const expected = linesOf(first);
  for (let spent = 0; spent < budget; spent += STEPS_PER_RUN + expected.length) {
    const lines = linesOf(runAgain());
    const index = expected.findIndex((line, at) => line !== lines[at]);
    if (index >= 0) return `Two runs of ${subject} first differ at step ${index + 1}.`;
  }
  return undefined;
}

/** The last line is the verdict, so that a run which is only longer differs too. */
function linesOf({ entries, auditEntries, violation, verdict }: TracedRun): string[] {
  return [...entries, ...auditEntries, violation?.property ?? verdict].map((each) => JSON.stringify(each));
}
