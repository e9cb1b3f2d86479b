import type { ExploreOptions } from '../../explore/explore';
import type { Limits, Progress } from '../../explore/search/limits';
import { type Findings, type Part, ScenarioSearch } from '../../explore/survey';
import { resolveScenario } from '../../load/resolve';
import type { Scenario, ScenarioSpec, Setup } from '../../run/scenario';
import type { Performer } from '../pool/serve';

/** Without a part, it asks for the last checks on all that the searches have remembered. */
export interface SearchTask {
  readonly part?: Part;
  readonly limits?: Limits;
}

export type SentSetup = Omit<Setup, 'model' | 'workload'> & { readonly hasWorkload: boolean };

export interface SearchAnswer {
  readonly findings?: Findings<SentSetup>;
  readonly hang?: Findings['failure'];
}

export function searcherOf(scenario: Scenario, options: ExploreOptions): Performer<SearchTask, SearchAnswer, Progress> {
  const search = new ScenarioSearch(scenario, options);
  const sendable = ({ model: _, workload, ...setup }: Setup): SentSetup => ({
    ...setup,
    hasWorkload: workload !== undefined,
  });
  return ({ part, limits }, onProgress) => {
    if (part === undefined) return { hang: search.finish() };
    const findings = search.search(part, { ...limits, onProgress });
    return {
      findings: {
        ...findings,
        finished: findings.finished.map(sendable),
        last: findings.last && sendable(findings.last),
      },
    };
  };
}

/** @public For the pool. */
export function performer({
  spec,
  options,
}: {
  spec: ScenarioSpec;
  options: ExploreOptions;
}): ReturnType<typeof searcherOf> {
  return searcherOf(resolveScenario(spec), options);
}
