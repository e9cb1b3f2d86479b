import type { FaultKind } from '../model/faults';
import { CallCounter, type RuleCalls } from '../model/rules';
import type { Settings } from '../model/settings';
import type { Scenario, Setup } from '../run/scenario';
import { applicableProbes, scopeOf } from '../run/scope';
import { watchInput } from '../run/watchdog/watchdog';
import { addBasis, sortedBasis } from '../support/basis';
import { type Exploration, type ExploreOptions, Explorer, tablesFor } from './explore';
import type { TableCache } from './meaning/tables';
import type { Limits } from './search/limits';
import { type Family, familiesOf } from './small-setups';
import { varied } from './variations';

/** Some of a scenario's families of setups, by their numbers, under one variation of its settings. */
export interface Part {
  readonly variation: Settings;
  readonly first: number;
  readonly count: number;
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
}

export interface Survey extends Exploration {
  /** How many setups were searched to the end. */
  readonly setups: number;
  readonly last: Setup;
  readonly rules: RuleCalls;
  /** With `vary`: the changes to the settings that were to be tried, those not searched to the end, and the last. */
  readonly variations?: { readonly all: Settings[]; readonly unfinished: Settings[]; readonly last: Settings };
  /** Probes that apply and that no run reaches. Known only if the survey is complete. */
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
    const explorer = new Explorer({ ...this.options, ...limits }, this.cache, isFirst);
    const calls = new CallCounter(this.scenario.model.rules);
    let isAtEnd = false;
    calls.count(() => {
      for (let number = part.first; number < part.first + part.count && !isAtEnd; number++) {
        const family = this.familyAt(part.variation, number);
        isAtEnd = family === undefined;
        if (family && !explorer.explore(family.setup, family.renamings)) break;
      }
    });
    const rules = calls.totals();
    for (const name of Object.keys(rules)) rules[name] = Math.min(1, rules[name]);
    return { ...explorer.result(), finished: explorer.finished, last: explorer.last, rules, isAtEnd };
  }

  /** Runs the last checks on all that the searches have remembered, and forgets it. Gives the failure if one hangs. */
  finish(): Exploration['failure'] {
    return new Explorer(this.options, this.cache).finish().failure;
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

/** The findings of one part after those of others. It takes over the list of setups. */
export function joined(earlier: Findings | undefined, later: Findings): Findings {
  if (earlier === undefined) return later;
  const { finished } = earlier;
  for (const setup of later.finished) finished.push(setup);
  const hasRun = ([name, calls]: [string, number]): [string, number] => [name, calls || earlier.rules[name]];
  return {
    ...(later.last ? later : earlier),
    states: earlier.states + later.states,
    probes: [...new Set([...earlier.probes, ...later.probes])].sort(),
    wroteAndCommitted: earlier.wroteAndCommitted || later.wroteAndCommitted,
    basis: sortedBasis(addBasis(earlier.basis, later.basis)),
    rules: Object.fromEntries(Object.entries(later.rules).map(hasRun)),
    finished,
    isAtEnd: later.isAtEnd,
  };
}

function faultsWithin({ crashes, drops, duplicates }: ExploreOptions): FaultKind[] {
  const kinds: FaultKind[] = ['delay', 'reordering', 'stall', 'lease-expiry', 'clock-skew'];
  if (crashes) kinds.push('client-crash', 'server-crash', 'disturbance');
  if (drops) kinds.push('lost-request', 'lost-reply');
  if (duplicates) kinds.push('duplicate');
  return kinds;
}

/** `hang` is what `finish` gave. */
export function surveyOf(
  { model }: Scenario,
  options: ExploreOptions,
  { finished, last, isAtEnd: _, ...result }: Findings,
  hang: Exploration['failure'],
): Survey {
  const complete = result.complete && hang === undefined;
  const applicable = complete ? applicableProbes(model, scopeOf(finished, faultsWithin(options))) : [];
  const unreachableProbes = applicable.filter((probe) => !result.probes.includes(probe));
  return {
    ...result,
    complete,
    failure: hang ?? result.failure,
    last: last!,
    setups: finished.length,
    unreachableProbes,
  };
}

/** Explores the whole of a scenario on this thread. */
export function survey(scenario: Scenario, options: ExploreOptions): Survey {
  const search = new ScenarioSearch(scenario, options);
  const findings = search.search(WHOLE, {});
  return surveyOf(scenario, options, findings, findings.failure?.violation.hang ? undefined : search.finish());
}
