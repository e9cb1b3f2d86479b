import { join, relative, sep } from 'node:path';
import type { Exploration } from '../explore/explore';
import type { Machine } from '../explore/machine';
import { hash, hashOfText } from '../load/hash';
import { type GivenScenario, PROGRAM } from '../load/resolve';
import { filesNamedIn, isBuiltIn, modelFiles, PACKAGE_ROOT, usersFiles } from '../load/source/files';
import { FAULT_KINDS } from '../model/faults';
import type { RuleCalls } from '../model/rules';
import type { Settings } from '../model/settings';
import type { Evidence, Facts } from '../report/evidence';
import { type SearchReport, searchPage } from '../report/html/search-page';
import { propertiesChecked } from '../run/properties';
import type { Scenario, ScenarioSpec } from '../run/scenario';
import { faultsAssumedAway } from '../run/scope';
import { effectiveSpec, sweptSettings } from '../sweep/evidence';
import type { SeedRange } from '../sweep/range';
import type { Tally } from '../sweep/tally';
import { type Io, save } from './io';
import { commandFor, describeSpec, isNamed } from './scenario';
import type { SweepOptions } from './types';

const { version } = require('../../../package.json') as { version: string };

/** What is about to be judged. */
export interface Subject {
  readonly scenario: Scenario;
  /** Without the settings that have no effect. */
  readonly spec: ScenarioSpec;
  readonly judged: Pick<Evidence, 'version' | 'model' | 'files' | 'hash' | 'assumptions'>;
}

/** Call this before the work, since files may be edited meanwhile. Only a command has a page to put evidence on. */
export function aboutToJudge(scenario: Scenario, spec: GivenScenario, io: Io): Subject | undefined {
  if (!io.writesFiles || !isNamed(spec)) return undefined;
  const { name: model, assumptions = [] } = scenario.model;
  const files = spec.model === PROGRAM ? [] : hashedFiles(spec);
  const ofAll = files.length > 0 ? hash(files.map(({ sha256 }) => sha256).join(), 16) : undefined;
  const judged = { version, model, files, hash: ofAll, assumptions };
  return { scenario, spec: effectiveSpec([scenario], spec), judged };
}

/** The place of the checkout makes no difference. */
function hashedFiles(spec: ScenarioSpec): Evidence['files'] {
  const sources = [...modelFiles(spec), ...usersFiles(filesNamedIn(spec))];
  return [...new Map(sources.map((source) => [source.module, source])).values()].map((source) => ({
    file: isBuiltIn(source) ? `percolab/${relative(PACKAGE_ROOT, source.file).replaceAll(sep, '/')}` : source.file,
    sha256: hashOfText(source.text),
  }));
}

function neverReached(counts: Readonly<RuleCalls>): string[] {
  return Object.keys(counts).filter((name) => counts[name] === 0);
}

interface JudgedSeeds
  extends Pick<Tally, 'basis' | 'rules' | 'probes'>,
    Pick<SweepOptions, 'shrink' | 'requireProbes'> {
  readonly ran: readonly SeedRange[];
  readonly caveats: Evidence['caveats'];
}

export function sweepEvidence({ scenario, spec, judged }: Subject, sweep: JudgedSeeds): Evidence {
  const { basis, caveats } = sweep;
  const { level, workloads, faults } = scenario;
  const ranges = joined(sweep.ran).map(({ first, last }) => `${first}..${last}`);
  const flags = [sweep.shrink === false && '--no-shrink', sweep.requireProbes && '--require-probes'];
  const injected = FAULT_KINDS.filter((kind) => basis.struck.includes(kind));
  const spared = faultsAssumedAway(scenario);
  const names = [...new Set(workloads.map(({ name }) => name))];
  return {
    ...judged,
    properties: propertiesChecked(scenario, basis),
    caveats,
    settings: sweptSettings(scenario),
    bounds: {
      seeds: ranges.join(', ') || 'none',
      level,
      workloads: spec.txn?.map((text) => `'${text}'`).join(', ') || names.join(', '),
      faults: injected.length > 0 ? `${faults.name}: ${injected.join(', ')}` : 'none',
      ...(spared.length > 0 && { 'faults assumed away': spared.join(', ') }),
    },
    unreached: { rules: neverReached(sweep.rules), probes: neverReached(sweep.probes) },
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
  return { spec, judged: { version, model: name, files: [], assumptions: [] } };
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
  const command = searchCommand(spec, search);
  const evidence = { ...judged, properties, caveats, settings, bounds, unreached, command };
  const name = describeSpec({ ...spec, faults: undefined, set: { ...spec.set, ...budgetsOf(bounds) } });
  const page = { ...search, name, evidence, failure: failures[0] };
  const path = join(io.out, `explore-${hash(name, 6)}.html`);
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
