import type { Violation } from '../../check/violation';
import type { Outcome } from '../../history/observed';
import { MICROSECONDS_PER_MILLISECOND } from '../../kernel/clocks';
import type { Scenario } from '../../run/scenario';
import { isInterrupted } from '../../support/interruption';
import { drawSetup } from '../draw';
import { type SimulatedRun, simulateSetup } from '../simulate';
import { type CommitCost, CostRecorder } from './cost-recorder';
import { WriteCounter } from './write-counter';

/** docs/models.md defines each. A figure is `null` if there was nothing to take it over. */
export interface Costs {
  readonly committed: number;
  readonly aborted: number;
  readonly abortRate: number | null;
  readonly medianLatencyMs: number | null;
  readonly p99LatencyMs: number | null;
  readonly roundTripsPerCommit: number | null;
  readonly roundTripsPerTransaction: number | null;
  readonly messagesPerCommit: number | null;
  readonly storageWritesPerCommit: number | null;
}

export interface Measurement {
  readonly costs: Costs;
  /** How often each probe was reached, over the transactions that committed. */
  readonly probesPerCommit: Readonly<Record<string, number>>;
  /** These runs are checked like any other. This is the seed that hung or, failing that, the first that failed. */
  readonly failure: { readonly seed: number; readonly violation: Violation } | undefined;
  /** Why the first run that could not be judged was not. */
  readonly reason: string | undefined;
}

interface MeasureOptions {
  /** Counting writes to storage takes longer than the runs themselves. */
  readonly countsWrites?: boolean;
  onRun?(run: SimulatedRun): void;
}

export function measure(
  scenario: Scenario,
  { first, last }: { readonly first: number; readonly last: number },
  { countsWrites = true, onRun }: MeasureOptions = {},
): Measurement {
  const counts = { committed: 0, aborted: 0, unknown: 0, messages: 0 };
  const commits: CommitCost[] = [];
  const storage = new WriteCounter();
  // What a machine stores, and which of its messages belong together, cannot be seen.
  const isOpaque = scenario.model.programs !== undefined;
  const probes = new Map<string, number>();
  let failure: Measurement['failure'];
  let reason: string | undefined;
  for (let seed = first; seed <= last && !isInterrupted(); seed++) {
    const setup = drawSetup(scenario, seed);
    const trace = new CostRecorder((cost) => commits.push(cost), countsWrites && !isOpaque ? storage : undefined);
    const run = simulateSetup(setup, scenario.faults, seed, { trace });
    if (run.violation?.hang) {
      failure = { seed, violation: run.violation };
      break;
    }
    storage.close();
    for (const probe of run.probes) probes.set(probe, (probes.get(probe) ?? 0) + 1);
    reason ??= run.reason;
    if (run.violation) failure ??= { seed, violation: run.violation };
    counts.messages += run.messages;
    for (const outcome of plannedOutcomes(run)) counts[outcome]++;
    onRun?.(run);
  }
  const { committed, aborted, messages } = counts;
  const latencies = Float64Array.from(commits, ({ latency }) => latency / MICROSECONDS_PER_MILLISECOND).sort();
  const total = (field: keyof CommitCost): number => commits.reduce((sum, cost) => sum + cost[field], 0);
  const mean = (field: keyof CommitCost): number | null => (isOpaque ? null : ratio(total(field), commits.length));
  const costs = {
    committed,
    aborted,
    abortRate: ratio(aborted, committed + aborted),
    medianLatencyMs: percentile(latencies, 50),
    p99LatencyMs: percentile(latencies, 99),
    roundTripsPerCommit: mean('roundTrips'),
    roundTripsPerTransaction: mean('transactionRoundTrips'),
    messagesPerCommit: ratio(messages, committed),
    storageWritesPerCommit: ratio(storage.writes, storage.commits),
  };
  const probesPerCommit = Object.fromEntries(
    committed === 0 ? [] : [...probes].map(([name, count]) => [name, count / committed]),
  );
  return { costs, probesPerCommit, failure, reason };
}

/** Only the planned transactions count, not the audit, and an abort that the workload asked for is no cost. */
function plannedOutcomes({ setup, history }: SimulatedRun): Outcome[] {
  const meantToCommit = setup.transactions.filter(({ operations }) => operations.every(({ op }) => op !== 'abort'));
  const ids = new Set(meantToCommit.map(({ id }) => id));
  return history.transactions.filter(({ id }) => ids.has(id)).map(({ outcome }) => outcome);
}

function ratio(part: number, whole: number): number | null {
  return whole === 0 ? null : part / whole;
}

/** By nearest rank, so the result is one of the values. */
function percentile(sorted: Float64Array, percent: number): number | null {
  return sorted[Math.ceil((sorted.length * percent) / 100) - 1] ?? null;
}
