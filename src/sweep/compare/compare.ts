import { resolveScenario } from '../../load/resolve';
import type { NamedSpec, Scenario } from '../../run/scenario';
import { type Measurement, measure } from '../../simulate/costs/measure';
import { mostTransactions } from '../../simulate/draw';
import { mistakeIn } from '../../support/mistakes';
import { type Handling, investigate } from '../investigate';
import type { SeedRange } from '../range';
import { findingsOf } from '../summary';
import { type SweepOptions, sweep } from '../sweep';

/** Costs settle long before a search for bugs does, so they are taken over the first seeds only. */
export const COST_SAMPLE = { seeds: 1_000, transactions: 200_000 };
const POINT_SAMPLE = { seeds: 50, transactions: 20_000 };

const CLIENT_COUNTS = [1, 2, 4, 8, 16];
const CONTENDED_KEYS = 8;
const TRANSACTIONS_PER_CLIENT = 8;

/**
 * Sweeps a contender for its verdict, then measures its costs. Unless faults were asked for, costs are taken without them:
 * timeouts would drown the differences, and models that assume different faults away would not meet the same ones.
 */
export async function evaluate(spec: NamedSpec, options: SweepOptions, handlingOf: (spec: NamedSpec) => Handling) {
  const tally = await sweep(spec, { ...options, bail: true });
  const scenario = resolveScenario(spec);
  const findings = findingsOf(scenario, tally, handlingOf(spec));
  const failures = findings.map(({ seed, run }) => ({ spec, seed, run }));
  let reason: string | undefined;

  function costsOf(set: Scenario['settings'], sample: typeof COST_SAMPLE): Measurement {
    const measuredSpec = { ...spec, faults: spec.faults ?? 'none', set: { ...spec.set, ...set } };
    const measured = resolveScenario(measuredSpec);
    const affordable = Math.min(sample.seeds, sample.transactions / mostTransactions(measured));
    // Where time cut the sweep short, no more seeds are measured than it had time for.
    const count = findings.length > 0 ? affordable : Math.min(affordable, tally.seeds);
    // Each hang costs the watchdog's whole patience, so after one nothing more is run.
    const hasHung = failures.some(({ run }) => run.violation?.hang);
    let measurement: Measurement;
    try {
      measurement = measure(measured, firstOf(options.seeds, hasHung ? 0 : count));
    } catch (thrown) {
      // Bad input must not cost the contender a failure that has been found.
      const message = failures.length > 0 ? mistakeIn(thrown) : undefined;
      if (message === undefined) throw thrown;
      measurement = { ...measure(measured, firstOf(options.seeds, 0)), reason: message };
    }
    const { failure } = measurement;
    reason ??= measurement.reason;
    if (failure && (failures.length === 0 || failure.violation.hang)) {
      const run = investigate(measured, failure.seed, failure.violation.property, handlingOf(measuredSpec));
      failures.push({ spec: measuredSpec, seed: failure.seed, run });
    }
    return measurement;
  }

  const { costs, probesPerCommit } = costsOf({}, COST_SAMPLE);
  const keys = Number(scenario.settings.keys ?? CONTENDED_KEYS);
  const contention = clientCounts(scenario).map((clients) => {
    const point = costsOf({ clients, keys, transactions: clients * TRANSACTIONS_PER_CLIENT }, POINT_SAMPLE);
    return { clients, keys, ...point.costs };
  });
  return { scenario, tally, reason, failures, figures: { ...costs, probesPerCommit, contention } };
}

function firstOf({ first, last }: SeedRange, count: number): SeedRange {
  return { first, last: Math.min(last, first + Math.ceil(count) - 1) };
}

/** Given transactions fix their own contention. */
function clientCounts({ transactions, settings }: Scenario): number[] {
  if (transactions) return [];
  return [...new Set([...CLIENT_COUNTS, Number(settings.clients ?? 1)])].sort((a, b) => a - b);
}
