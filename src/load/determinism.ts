import { failedWith } from '../check/checklist';
import { Trace, type TraceEntry } from '../kernel/trace';
import type { SavedCase } from '../replay/case';
import { replay, type TracedRun } from '../replay/replay';
import { describeStep } from '../report/story';
import type { Scenario } from '../run/scenario';
import { simulate } from '../simulate/seed';

/** No single run shows that a model is not deterministic. It takes two, compared step by step with their messages. */

export const DETERMINISM = 'determinism';

/** A model may stray only now and then, so a saved case is run again and again, for about this many steps. */
const BUDGET = 50_000;
const STEPS_PER_RUN = 20;

/** The run, as one that breaks determinism. `evidence` is a sentence. */
export function asNondeterministic(run: TracedRun, evidence: string): TracedRun {
  const message = `${evidence} The model or workload reads a clock, draws random numbers or keeps state between runs.`;
  return { ...run, ...failedWith({ property: DETERMINISM, message, transactions: [] }) };
}

/** Runs a seed twice, and tells of the first step that differs. */
export function findDifference(scenario: Scenario, seed: number): string | undefined {
  const runs = [0, 1].map(() => entriesOf(runSeed(scenario, seed)));
  const index = firstDifference(runs[0], runs[1]);
  if (index === undefined) return undefined;
  const entries: (TraceEntry | undefined)[] = runs.map((run) => run[index]);
  const words = entries.map((entry) => (entry ? describeStep(entry, scenario.model) : 'the run has ended'));
  const [one, other] =
    words[0] === words[1] ? entries.map((entry) => `${words[0]} ${JSON.stringify(entry!.message ?? entry)}`) : words;
  return `Two runs of seed ${seed} first differ at step ${index + 1}: "${one}" against "${other}".`;
}

/** Repeats a case's steps, which `first` has taken once, and its seed, which alone draws the transactions anew. */
export function checkRepeatable(first: TracedRun, { seed, steps }: SavedCase, scenario?: Scenario): TracedRun {
  let evidence = findStraying('these steps', first, () => replay(first.setup, steps));
  if (scenario && seed !== undefined)
    evidence ??= findStraying(`seed ${seed}`, runSeed(scenario, seed), () => runSeed(scenario, seed));
  return evidence === undefined ? first : asNondeterministic(first, evidence);
}

function findStraying(subject: string, first: TracedRun, runAgain: () => TracedRun): string | undefined {
  // Each run that hangs costs the watchdog's whole patience.
  const budget = first.violation?.hang ? 1 : BUDGET;
  const courseOf = (run: TracedRun): unknown[] => [...entriesOf(run), run.violation?.property ?? run.verdict];
  const expected = courseOf(first);
  for (let spent = 0; spent < budget; spent += STEPS_PER_RUN + expected.length) {
    const index = firstDifference(expected, courseOf(runAgain()));
    if (index !== undefined) return `Two runs of ${subject} first differ at step ${index + 1}.`;
  }
  return undefined;
}

function firstDifference(one: readonly unknown[], other: readonly unknown[]): number | undefined {
  const indexes = [...(one.length > other.length ? one : other).keys()];
  return indexes.find((index) => JSON.stringify(one[index]) !== JSON.stringify(other[index]));
}

function runSeed(scenario: Scenario, seed: number): TracedRun {
  return simulate(scenario, seed, { trace: new Trace(), auditTrace: new Trace() });
}

function entriesOf({ entries, auditEntries }: TracedRun): TraceEntry[] {
  return [...entries, ...auditEntries];
}
