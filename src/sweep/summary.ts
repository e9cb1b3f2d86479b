import { isFault } from '../kernel/steps';
import type { TracedRun } from '../replay/replay';
import type { Scenario, Setup } from '../run/scenario';
import { applicableProbes, possibleFaults, scopeOf } from '../run/scope';
import { drawSetup, mostTransactions } from '../simulate/draw';
import { confirmed, type Handling, simplified } from './investigate';
import { hasFailure, type Tally, throwLoneError } from './tally';

const SAMPLED = { setups: 200, transactions: 50_000 };

interface Finding {
  readonly seed: number;
  /** What the seeds violated before shrinking, and how many they were. */
  readonly causes: readonly string[];
  readonly count: number;
  readonly run: TracedRun;
}

/** One shrunk run for each cause, lowest seed first. Causes that shrink to the same story count as one. */
export function findingsOf(scenario: Scenario, tally: Tally, handling: Handling = {}): Finding[] {
  throwLoneError(tally);
  const unshrunk = Object.entries(tally.causes)
    .sort(([, a], [, b]) => a.seed - b.seed)
    .map(([cause, { seed, count }]) => ({ cause, seed, count, found: confirmed(scenario, seed, cause, handling) }));
  const findings = new Map<string, Finding>();
  for (const { cause, seed, count, found } of unshrunk) {
    const run = simplified(scenario, found, handling);
    const story = handling.shrink === false ? cause : outline(run);
    const twin = findings.get(story) ?? { seed, causes: [], count: 0, run };
    findings.set(story, { ...twin, causes: [...twin.causes, cause], count: twin.count + count });
  }
  return [...findings.values()];
}

/** What a shrunk run shows, whatever its keys and transactions are called. */
function outline({ violation, setup, entries }: TracedRun): string {
  const programs = setup.transactions.map(({ operations }) => operations.map(({ op }) => op).join(' '));
  const faults = entries.flatMap(({ step }) =>
    isFault(step) ? [`${step.do} ${'request' in step ? step.request : ''}`] : [],
  );
  const detail = violation!.property === 'model-error' ? violation!.message : '';
  return JSON.stringify([violation!.property, detail, programs.sort(), faults.sort()]);
}

/** The first seeds' setups. A workload that cannot draw one of them must not cost the sweep a failure that it has found. */
export function sampleSetups(scenario: Scenario, most: typeof SAMPLED, tally: Tally): Setup[] {
  // Where no seed has ended, the time may be up, and a large setup is slow to draw.
  if (tally.seeds === 0) return [];
  const count = Math.min(most.setups, Math.ceil(most.transactions / mostTransactions(scenario)));
  const setups: Setup[] = [];
  try {
    while (setups.length < count) setups.push(drawSetup(scenario, setups.length + 1));
  } catch (thrown) {
    if (!hasFailure(tally)) throw thrown;
  }
  return setups;
}

/** Every probe that applies to the scenario, or was reached all the same, with its count. */
export function probeCounts(scenario: Scenario, tally: Tally): Record<string, number> {
  const { probes } = tally;
  const setups = sampleSetups(scenario, SAMPLED, tally);
  const names = applicableProbes(scenario.model, scopeOf(setups, possibleFaults(scenario)));
  return Object.fromEntries([...names, ...Object.keys(probes).sort()].map((name) => [name, probes[name] ?? 0]));
}
