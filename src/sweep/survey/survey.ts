import type { ExploreOptions } from '../../explore/explore';
import { type Findings, joined, type Survey, surveyOf, WHOLE } from '../../explore/survey';
import { variationsOf } from '../../explore/variations';
import type { Settings } from '../../model/settings';
import type { Scenario, ScenarioSpec } from '../../run/scenario';
import { watchInput } from '../../run/watchdog/watchdog';
import { Searches } from './searches';

/** Parts grow until one takes about this long: long enough to hide the hand-over, short enough to end together. */
const PART_MILLISECONDS = 150;
/** The states that each variation gets in the first round, and the factor from round to round. */
const [FIRST_SHARE, SHARE_GROWTH] = [5_000, 10];

export interface SharedSurveyOptions extends ExploreOptions {
  readonly jobs?: number;
  readonly vary?: boolean;
  /** @internal How long this thread works alone before it starts others. */
  readonly aloneMilliseconds?: number;
}

/** Explores a scenario on several threads, with the result that one would give. */
export async function sharedSurvey(
  scenario: Scenario,
  spec: ScenarioSpec | undefined,
  { jobs = 1, vary, aloneMilliseconds, ...options }: SharedSurveyOptions,
): Promise<Survey> {
  // The states left for a part are known only once all before it are done.
  const isShared = spec && options.maxStates === undefined && (vary || !scenario.transactions);
  const searches = new Searches(scenario, spec, options, isShared ? jobs : 1, aloneMilliseconds);
  try {
    const { findings, variations } = vary
      ? await searchVariations(
          searches,
          watchInput(() => variationsOf(scenario)),
          options.maxStates,
        )
      : { findings: await searchFamilies(searches, options.maxStates, isShared && jobs > 1), variations: undefined };
    // A search that was stopped claims nothing, and so needs no last checks.
    const hang =
      findings.failure?.violation.hang || findings.limit === 'time' || findings.limit === 'interruption'
        ? undefined
        : await searches.finish();
    return { ...surveyOf(scenario, options, findings, hang), variations };
  } finally {
    await searches.close();
  }
}

async function searchFamilies(
  searches: Searches,
  maxStates: number | undefined,
  isSplit: boolean | undefined,
): Promise<Findings> {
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

/** In rounds with ever more states for each, so that a large or endless search does not hide a bug in a later one. */
async function searchVariations(
  searches: Searches,
  all: Settings[],
  maxStates = Number.POSITIVE_INFINITY,
): Promise<{ findings: Findings; variations: Survey['variations'] }> {
  let found: Findings | undefined;
  const unfinished = new Set(all);
  let [last, isOver] = [all[0], false];
  for (let share = FIRST_SHARE; unfinished.size > 0 && !isOver; share *= SHARE_GROWTH) {
    const queue = [...unfinished];
    const most = queue.length === 1 ? Number.POSITIVE_INFINITY : share;
    await searches.work({
      next() {
        const variation = queue.shift();
        return (
          variation && { part: { ...WHOLE, variation }, maxStates: Math.min(most, maxStates - (found?.states ?? 0)) }
        );
      },
      accept(findings, { part: { variation } }) {
        const isPutOff = findings.limit === 'states' && findings.states === most;
        found = joined(found, isPutOff ? { ...findings, finished: [] } : findings);
        last = variation;
        if (findings.complete) unfinished.delete(variation);
        isOver = !findings.complete && !isPutOff;
        return !isOver;
      },
    });
  }
  return { findings: found!, variations: { all, unfinished: [...unfinished], last } };
}
