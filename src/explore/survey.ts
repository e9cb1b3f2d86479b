import type { FaultKind } from '../model/faults';
import { CallCounter, type RuleCalls } from '../model/rules';
import type { Settings } from '../model/settings';
import type { Scenario, Setup } from '../run/scenario';
import { applicableProbes, scopeOf } from '../run/scope';
import { watchInput } from '../run/watchdog/watchdog';
import { addBasis, sortedBasis } from '../support/basis';
import { type Exploration, type ExploreOptions, Explorer, tablesFor } from './explore';
import type { FaultBudget } from './meaning/budget';
import type { TableCache } from './meaning/tables';
import type { Limits } from './search/limits';
import { type Family, familiesOf } from './small-setups';
import { varied } from './variations';

/** Some of a scenario's families of setups, by their numbers, under one variation of its settings. */
export interface Part {
  readonly variation: Settings;
  readonly first: number;
  readonly count: number;
  /** In place of the survey's own budget. */
  readonly faults?: FaultBudget;
}

export const WHOLE: Part = { variation: {}, first: 0, count: Number.POSITIVE_INFINITY };

/** What the search of one part, or of several in a row, has found. */
export interface Findings<Searched = Setup> extends Exploration {
  /** The setups that were searched to the end. */
  readonly finished: Searched[];
  /** The setup in which the search ended. A part beyond the last family has none. */
  readonly last: Searched | undefined;
  /** A search remembers what a piece of code did, so a rule counts 1 if it ever ran. */
  readonly rules: RuleCalls;
  /** Whether no family follows. */
  readonly isAtEnd: boolean;
  /** The first family that was not searched to the end. */
  readonly next: number;
  /** The last size whose end the part reached, and how many families there are up to that end. */
  readonly covered: { readonly size: string; readonly families: number } | undefined;
}

/** Bounds within which a deepening search tried everything. */
export interface Completed extends FaultBudget {
  readonly workloads: string;
  /** Each is a set of changes to the default settings. */
  readonly variations: Settings[];
}

export interface Survey extends Exploration {
  /** How many setups were searched to the end. */
  readonly setups: number;
  readonly last: Setup;
  readonly rules: RuleCalls;
  /** With `vary`: the changes to the settings that were to be tried, those not searched to the end, and the last. */
  readonly variations?: { readonly all: Settings[]; readonly unfinished: Settings[]; readonly last: Settings };
  /** With `deepen`: all that the survey may claim. */
  readonly completed?: readonly Completed[];
  /** With `deepen`: the bounds of the last search. */
  readonly stoppedIn?: FaultBudget & { readonly variation: Settings };
  /** Probes that apply and that no run reaches. Known only if some search is complete. */
  readonly unreachableProbes: readonly string[];
}

/** Searches parts of one scenario. What a part finds does not depend on those before it, which only make it quicker. */
export class ScenarioSearch {
  private readonly cache: TableCache;
  private families: { readonly variation: string; readonly rest: Iterator<Family>; next: number } | undefined;

  constructor(
    private readonly scenario: Scenario,
    private readonly options: ExploreOptions,
  ) {
    this.cache = tablesFor(options);
  }

  /** Explores each setup in turn, until one fails or a limit is reached. */
  search(part: Part, limits: Limits): Findings {
    const isFirst = part.first === 0 && Object.keys(part.variation).length === 0;
    const explorer = new Explorer({ ...this.options, ...part.faults, ...limits }, this.cache, isFirst);
    const calls = new CallCounter(this.scenario.model.rules);
    let [next, isAtEnd] = [part.first, false];
    let covered: Findings['covered'];
    /** A family that is cut short is searched again from its start, so none of its setups count. */
    let counted = 0;
    calls.count(() => {
      for (let size: string | undefined; next < part.first + part.count; next++) {
        const family = this.familyAt(part.variation, next);
        if (size !== undefined && size !== family?.size) covered = { size, families: next };
        size = family?.size;
        isAtEnd = family === undefined;
        if (!family || !explorer.explore(family.setup, family.renamings)) break;
        counted = explorer.finished.length;
      }
    });
    const rules = calls.totals();
    for (const name of Object.keys(rules)) rules[name] = Math.min(1, rules[name]);
    const finished = explorer.finished.slice(0, counted);
    return { ...explorer.result(), finished, last: explorer.last, rules, isAtEnd, next, covered };
  }

  /** Runs the last checks on all that the searches have remembered, and forgets it. Gives the failure if one hangs. */
  finish(): Exploration['failure'] {
    return new Explorer({}, this.cache).finish().failure;
  }

  /** The small workloads can be too many to list. */
  private familyAt(variation: Settings, number: number): Family | undefined {
    const name = JSON.stringify(variation);
    const scenario = varied(this.scenario, variation);
    if (this.families?.variation !== name || this.families.next > number) {
      // Drawing a workload runs its code.
      const all = scenario.workloads.length === 1 ? watchInput(() => [...familiesOf(scenario)]) : familiesOf(scenario);
      this.families = { variation: name, rest: all[Symbol.iterator](), next: 0 };
    }
    const { families } = this;
    for (; families.next < number; families.next++) families.rest.next();
    families.next++;
    return families.rest.next().value;
  }
}

/** The findings of one part after those of others. The earlier list of setups is reused. */
export function joined(earlier: Findings | undefined, later: Findings): Findings {
  if (earlier === undefined) return later;
  const { finished } = earlier;
  for (const setup of later.finished) finished.push(setup);
  const hasRun = ([name, calls]: [string, number]): [string, number] => [name, calls || earlier.rules[name]];
  return {
    ...(later.last ? later : earlier),
    states: earlier.states + later.states,
    clocks: earlier.clocks ?? later.clocks,
    probes: [...new Set([...earlier.probes, ...later.probes])].sort(),
    wroteAndCommitted: earlier.wroteAndCommitted || later.wroteAndCommitted,
    basis: sortedBasis(addBasis(earlier.basis, later.basis)),
    rules: Object.fromEntries(Object.entries(later.rules).map(hasRun)),
    finished,
    isAtEnd: later.isAtEnd,
  };
}

/** The kinds of fault that each budget stands for. */
export const BUDGETED: readonly (readonly [keyof FaultBudget, readonly FaultKind[]])[] = [
  ['crashes', ['client-crash', 'server-crash', 'disturbance']],
  ['drops', ['lost-request', 'lost-reply']],
  ['duplicates', ['duplicate']],
];

function faultsWithin(budgets: readonly Partial<FaultBudget>[]): FaultKind[] {
  const budgeted = BUDGETED.flatMap(([name, kinds]) => (budgets.some((budget) => budget[name]) ? kinds : []));
  return ['delay', 'reordering', 'stall', 'lease-expiry', 'clock-skew', ...budgeted];
}

/** `budgets` are those under which a search was completed. `hang` is what `finish` gave. */
export function surveyOf(
  { model }: Scenario,
  budgets: readonly Partial<FaultBudget>[],
  { finished, last, isAtEnd: _isAtEnd, next: _next, covered: _covered, ...result }: Findings,
  hang: Exploration['failure'],
): Survey {
  const complete = result.complete && hang === undefined;
  const scope = budgets.length > 0 && !hang && scopeOf(finished, faultsWithin(budgets));
  const applicable = scope ? applicableProbes(model, scope) : [];
  const unreachableProbes = applicable.filter((probe) => !result.probes.includes(probe));
  const failure = hang ?? result.failure;
  return { ...result, complete, failure, last: last!, setups: finished.length, unreachableProbes };
}

/** Explores the whole of a scenario on this thread. */
export function survey(scenario: Scenario, options: ExploreOptions): Survey {
  const search = new ScenarioSearch(scenario, options);
  const findings = search.search(WHOLE, {});
  const hang = findings.failure?.violation.hang ? undefined : search.finish();
  return surveyOf(scenario, findings.complete ? [options] : [], findings, hang);
}
