import { resolveSubstituted } from '../../load/load';
import type { Substitutes } from '../../load/sources';
import { isLead } from '../../model/invariants';
import type { Scenario, ScenarioSpec } from '../../run/scenario';
import { runWholeSample } from '../../simulate/seed';
import { type RangeOptions, runSharing, type SeedRange } from '../range';
import { emptyTally, mergeTally, type Tally } from '../tally';

/** The global in which instrumented files put their counters as they are loaded. */
export const COUNTERS = '__percolabCoverage__';

/** Plain data, so that it can go to a worker thread, which then needs no instrumenter. */
export interface CountedModel {
  readonly code: Substitutes;
  /** How many counters each file has. A cluster's files are loaded only as its machines start, and some may never be. */
  readonly sizes: readonly number[];
}

/** Istanbul's counters of one file: of statements, functions and branches. */
type Counters = Record<'s' | 'f', Record<string, number>> & { readonly b: Record<string, number[]> };

interface Loaded {
  readonly key: string;
  readonly scenario: Scenario;
  /** For each counter, whether loading alone moved it. */
  readonly onLoading: readonly boolean[];
  /** Says which counters have moved, and resets them. */
  take(): boolean[];
}

let loaded: Loaded | undefined;

/** The latest is kept, since a thread runs many ranges of one sweep. */
export function loadCounted(spec: ScenarioSpec, { code, sizes }: CountedModel): Loaded {
  const key = JSON.stringify([spec, code]);
  if (loaded?.key === key) return loaded;
  const files: Record<string, Counters> = {};
  Object.assign(globalThis, { [COUNTERS]: files });
  const scenario = resolveSubstituted(spec, code);
  const tablesOf = (module: string, at: number): object[] => {
    const counters = files[module];
    return counters ? [counters.s, counters.f, ...Object.values(counters.b)] : [new Array(sizes[at]).fill(0)];
  };
  const takeFrom = (table: object): boolean[] =>
    Object.entries(table).map(([index, count]) => {
      Reflect.set(table, index, 0);
      return count > 0;
    });
  const take = (): boolean[] => Object.keys(code).flatMap(tablesOf).flatMap(takeFrom);
  loaded = { key, scenario, onLoading: take(), take };
  if (scenario.model.invariants?.some(isLead)) runWholeSample(scenario);
  take();
  return loaded;
}

/** Counts seeds, not passes, so that neither the reruns that check determinism nor the number of jobs show. */
export function runCounted(spec: ScenarioSpec, model: CountedModel, range: SeedRange, options: RangeOptions): Tally {
  const { scenario, onLoading, take } = loadCounted(spec, model);
  const tally = emptyTally();
  const coverage = onLoading.map(() => 0);
  for (let seed = range.first; seed <= range.last && !tally.stopped && seed === range.first + tally.seeds; seed++) {
    mergeTally(tally, runSharing(COUNTERS, scenario, seed, options));
    for (const [index, hasMoved] of take().entries()) coverage[index] += Number(hasMoved);
  }
  return { ...tally, coverage };
}
