import type { ExploreOptions } from '../../explore/explore';
import type { Limits, Progress } from '../../explore/search/limits';
import { type Findings, type Part, ScenarioSearch } from '../../explore/survey';
import { resolveScenario } from '../../load/resolve';
import type { Scenario, ScenarioSpec, Setup } from '../../run/scenario';
import type { Performer } from '../pool/serve';

/** A task without a part asks for the last checks on all that the searches have remembered. */
export interface SearchTask extends Pick<Limits, 'maxStates' | 'maxMilliseconds'> {
  readonly part?: Part;
}

export type SentSetup = Omit<Setup, 'model' | 'workload'> & { readonly hasWorkload: boolean };

export interface SearchAnswer {
  readonly findings?: Findings<SentSetup>;
  readonly hang?: Findings['failure'];
}

export type Searcher = Performer<SearchTask, SearchAnswer, Progress>;

export function searcherOf(scenario: Scenario, options: ExploreOptions): Searcher {
  const search = new ScenarioSearch(scenario, options);
  const sendable = ({ model: _, workload, ...setup }: Setup): SentSetup => ({
    ...setup,
    hasWorkload: workload !== undefined,
  });
  return ({ part, ...limits }, onProgress) => {
    if (part === undefined) return { hang: search.finish() };
    const findings = search.search(part, { ...limits, onProgress });
    const { finished, last } = findings;
    return { findings: { ...findings, finished: finished.map(sendable), last: last && sendable(last) } };
  };
}

/** @public For the pool. */
export function performer(setup: { spec: ScenarioSpec; options: ExploreOptions }): Searcher {
  return searcherOf(resolveScenario(setup.spec), setup.options);
}
