import { completedBy, deepeningTracks, type Track } from '../../explore/deepening';
import type { ExploreOptions } from '../../explore/explore';
import { type Findings, joined, type Survey, surveyOf, WHOLE } from '../../explore/survey';
import { variationsOf } from '../../explore/variations';
import type { Scenario, ScenarioSpec } from '../../run/scenario';
import { watchInput } from '../../run/watchdog/watchdog';
import { type Rounds, type Shares, searchInRounds } from './rounds';
import { Searches } from './searches';

/** Parts grow until one takes about this long: long enough to hide the hand-over, short enough to end together. */
const PART_MILLISECONDS = 150;
const SHARES: Record<'vary' | 'deepen', Shares> = { vary: [5_000, 10], deepen: [1_000, 2] };

export interface SharedSurveyOptions extends ExploreOptions {
  readonly jobs?: number;
  readonly vary?: boolean;
  /** Raises the size of the workloads, the counts of faults that are not given, and the settings, until a limit is reached. */
  readonly deepen?: boolean;
  /** @internal How long this thread works alone before it starts others. */
  readonly aloneMilliseconds?: number;
}

/** Explores a scenario on several threads, with the result that one would give. */
export async function sharedSurvey(
  scenario: Scenario,
  spec: ScenarioSpec | undefined,
  { jobs = 1, vary, deepen, aloneMilliseconds, ...options }: SharedSurveyOptions,
): Promise<Survey> {
  // The states left for a part are known only once all before it are done.
  const isShared = spec !== undefined && options.maxStates === undefined && (vary || deepen || !scenario.transactions);
  const searches = new Searches(scenario, spec, options, isShared ? jobs : 1, aloneMilliseconds);
  try {
    const tracks = watchInput(() => {
      if (deepen) return deepeningTracks(scenario, options, vary);
      return vary ? variationsOf(scenario).map((variation): Track => ({ variation, weight: 1 })) : [];
    });
    const { findings, last, finished }: Rounds =
      tracks.length > 0
        ? await searchInRounds(searches, tracks, SHARES[deepen ? 'deepen' : 'vary'], options.maxStates)
        : { findings: await searchFamilies(searches, options.maxStates, isShared && jobs > 1) };
    const { failure, limit, complete } = findings;
    const completed = deepen ? completedBy(failure || limit === 'interruption' ? [] : tracks) : undefined;
    // A search that was stopped, and claims nothing, needs no last checks.
    const isStopped = failure?.violation.hang || limit === 'time' || limit === 'interruption';
    const hang = isStopped && !completed?.length ? undefined : await searches.finish();
    const survey = surveyOf(scenario, completed ?? (complete ? [options] : []), findings, hang);
    if (deepen) {
      const stoppedIn = { ...last!.faults!, variation: last!.variation };
      return { ...survey, completed: hang ? [] : completed, stoppedIn };
    }
    const unfinished = tracks.filter((track) => !finished!.has(track)).map(({ variation }) => variation);
    return {
      ...survey,
      variations: last && { all: tracks.map(({ variation }) => variation), unfinished, last: last.variation },
    };
  } finally {
    await searches.close();
  }
}

async function searchFamilies(searches: Searches, maxStates: number | undefined, isSplit: boolean): Promise<Findings> {
  let found: Findings | undefined;
  let [first, count] = [0, isSplit ? 1 : WHOLE.count];
  await searches.work({
    next() {
      const part = { variation: {}, first, count };
      first += count;
      return { part, maxStates };
    },
    done(_findings, _share, milliseconds) {
      count = milliseconds < PART_MILLISECONDS ? Math.ceil(count * 1.5) : Math.ceil(count / 2);
    },
    accept(findings) {
      found = joined(found, findings);
      return found.complete && !found.isAtEnd;
    },
  });
  return found!;
}
