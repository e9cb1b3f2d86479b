import type { Violation } from '../check/violation';
import { Trace, type TraceEntry } from '../kernel/trace';
import { describeStep } from '../report/story';
import type { Scenario } from '../run/scenario';
import { simulate } from '../simulate/seed';

export const DETERMINISM = 'determinism';

/** Runs a seed twice, comparing every step with its messages, and names the first that differs. */
export function findNondeterminism(scenario: Scenario, seed: number): Violation | undefined {
  const [first, second] = [0, 1].map(() => {
    const { entries, auditEntries } = simulate(scenario, seed, { trace: new Trace(), auditTrace: new Trace() });
    return [...entries, ...auditEntries];
  });
  for (let index = 0; index < Math.max(first.length, second.length); index++) {
    if (JSON.stringify(first[index]) === JSON.stringify(second[index])) continue;
    const words = (entry?: TraceEntry): string => (entry ? describeStep(entry, scenario.model) : 'the run has ended');
    const isClear = words(first[index]) !== words(second[index]);
    const show = (entry: TraceEntry): string =>
      isClear ? words(entry) : `${words(entry)} ${JSON.stringify(entry.message ?? entry)}`;
    return nondeterminism(
      `Two runs of seed ${seed} first differ at step ${index + 1}: "${show(first[index])}" against "${show(second[index])}".`,
    );
  }
  return undefined;
}

export function nondeterminism(evidence: string): Violation {
  const message = `${evidence} The model or workload reads a clock, draws random numbers or keeps state between runs.`;
  return { property: DETERMINISM, message, transactions: [] };
}
