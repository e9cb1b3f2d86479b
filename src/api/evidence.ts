import { join } from 'node:path';
import type { Exploration } from '../explore/explore';
import type { Machine } from '../explore/machine';
import type { GivenScenario } from '../load/resolve';
import type { RuleCalls } from '../model/rules';
import type { Settings } from '../model/settings';
import type { Evidence, Facts } from '../report/evidence';
import { type SearchReport, searchPage } from '../report/html/search-page';
import { propertiesChecked } from '../run/properties';
import type { Scenario, ScenarioSpec } from '../run/scenario';
import {
  commandFor,
  effectiveSpec,
  type Judging,
  judging,
  sweptBounds,
  sweptSettings,
  VERSION,
} from '../sweep/evidence';
import { hash } from '../sweep/fingerprint';
import type { SeedRange } from '../sweep/range';
import { type Io, save } from './io';
import { describeSpec, isNamed } from './scenario';
import type { Demands, SweepVerdict } from './sweep-verdict';

/** What is about to be judged. */
export interface Subject {
  readonly scenario: Scenario;
  readonly spec: ScenarioSpec;
  readonly judged: Judging;
}

/** Only a command has a page and a document to put evidence in. */
export function aboutToJudge(scenario: Scenario, spec: GivenScenario, io: Io): Subject | undefined {
  return io.writesFiles && isNamed(spec)
    ? { scenario, spec: effectiveSpec([scenario], spec), judged: judging(scenario, spec) }
    : undefined;
}

function neverReached(counts: Readonly<RuleCalls>): string[] {
  return Object.keys(counts).filter((name) => counts[name] === 0);
}

/** `ran` are the seeds that really ran, in order. Only a merge can have gaps between them. */
export function sweepEvidence(
  { scenario, spec, judged }: Subject,
  ran: readonly SeedRange[],
  { totals, basis, caveats }: SweepVerdict,
  { shrink, requireProbes }: Demands,
): Evidence {
  const ranges = joined(ran).map(({ first, last }) => `${first}..${last}`);
  const flags = [shrink === false && '--no-shrink', requireProbes && '--require-probes'];
  return {
    ...judged,
    properties: propertiesChecked(scenario, basis),
    caveats,
    settings: sweptSettings(scenario),
    bounds: { seeds: ranges.join(', ') || 'none', ...sweptBounds(scenario, spec, basis) },
    unreached: { rules: neverReached(totals.rules), probes: neverReached(totals.probes) },
    command: ranges.map((range) => commandFor(['sweep'], spec, [`--seeds ${range}`, ...flags])).join('; ') || undefined,
  };
}

function joined(ranges: readonly SeedRange[]): SeedRange[] {
  const whole: SeedRange[] = [];
  for (const { first, last } of ranges.filter((range) => range.first <= range.last)) {
    whole.push({ first: whole.at(-1)?.last === first - 1 ? whole.pop()!.first : first, last });
  }
  return whole;
}

/** A plain state machine is part of percolab, so the version says which code it is. */
export function machineSubject({ name }: Machine, spec: ScenarioSpec): Omit<Subject, 'scenario'> {
  return { spec, judged: { version: VERSION, model: name, files: [], assumptions: [] } };
}

interface FinishedSearch extends Pick<SearchReport, 'verdict' | 'sentence' | 'totals' | 'completed'> {
  readonly properties: Evidence['properties'];
  readonly caveats: Evidence['caveats'];
  readonly states: number;
  readonly complete: boolean;
  readonly limit: Exploration['limit'];
  /** Each but `workloads`, `level` and `reduce` is named as its option is. */
  readonly bounds: Facts;
  /** The option without which a deepening search has no end. */
  readonly end?: string;
  readonly rules?: RuleCalls;
  readonly unreachableProbes?: readonly string[];
  readonly failures: readonly NonNullable<SearchReport['failure']>[];
}

/** A scenario has one page whatever its verdict, so that no earlier pass is left standing for code that now fails. */
export function publishSearch(
  { spec, judged }: Omit<Subject, 'scenario'>,
  settings: Facts,
  search: FinishedSearch,
  io: Io,
): { evidence: Evidence; report: string | undefined } {
  const { properties, caveats, complete, bounds, rules = {}, unreachableProbes: probes = [], failures } = search;
  const unreached = complete || search.completed?.length ? { rules: neverReached(rules), probes } : undefined;
  const evidence = {
    ...judged,
    properties,
    caveats,
    settings,
    bounds,
    unreached,
    command: searchCommand(spec, search),
  };
  const page = {
    ...search,
    name: describeSpec({ ...spec, faults: undefined, set: { ...spec.set, ...budgetsOf(bounds) } }),
    evidence,
    failure: failures[0],
  };
  const path = join(io.out, `explore-${hash(page.name).slice(0, 6)}.html`);
  return { evidence, report: save(io, path, () => searchPage(page, path)) };
}

/** The bounds that an option may have changed. Ticks are not 0 by default, nor is any count when deepening. */
function budgetsOf({ workloads: _workloads, level: _level, reduce: _reduce, ...options }: Facts): Settings {
  return Object.fromEntries(
    Object.entries(options).flatMap(([name, value]) =>
      value || name === 'ticks' || options.deepen ? [[name, `${value}`]] : [],
    ),
  );
}

/** A search that time or memory ended is repeated by its count of states. */
function searchCommand(spec: ScenarioSpec, { bounds, limit, states, end }: FinishedSearch): string {
  return commandFor(['explore'], { ...spec, faults: undefined }, [
    ...Object.entries(budgetsOf(bounds)).map(([name, value]) =>
      value === 'true' ? `--${name}` : `--${name} ${value}`,
    ),
    !bounds.reduce && '--no-reduce',
    limit !== undefined && limit !== 'checker' && limit !== 'ticks' ? `--max-states ${states}` : end,
  ]);
}
