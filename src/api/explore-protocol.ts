import type { FaultBudget } from '../explore/meaning/budget';
import { divergence } from '../explore/search-setup';
import { describeSetups } from '../explore/small-setups';
import type { Survey } from '../explore/survey';
import { Trace } from '../kernel/trace';
import { misspellingsOf } from '../load/misspellings';
import { type GivenScenario, resolveScenario } from '../load/resolve';
import { hungRun, replay, type TracedRun } from '../replay/replay';
import { shrink } from '../replay/shrink/shrink';
import { levelAsChecked } from '../report/evidence';
import { settingsOf, showBounds, showVariation } from '../report/survey';
import { propertiesChecked } from '../run/properties';
import type { Scenario } from '../run/scenario';
import { InputError } from '../support/input-error';
import { judge, PASS, sentenceOf, unknown } from '../support/verdict';
import { plural } from '../support/words';
import { ignoredSettings } from '../sweep/evidence';
import type { Handling } from '../sweep/investigate';
import { sharedSurvey } from '../sweep/survey/survey';
import { caveatsOfSearch } from './caveats';
import { aboutToJudge, publishSearch } from './evidence';
import { type ExploreRequest, limitsOf, shortfallOf } from './explore-limits';
import { publishFailure, UnshrunkCases } from './failures';
import type { Io } from './io';
import { isNamed, specOf } from './scenario';
import { idleBudgets, idleCode } from './untested';

const NO_FAULTS = { crashes: 0, drops: 0, duplicates: 0 };

export async function exploreProtocol(request: ExploreRequest, io: Io) {
  const { crashes, drops, duplicates, reduce = true, jobs = 1, vary, deepen, time, maxStates } = request;
  if (deepen && time === undefined && maxStates === undefined)
    throw new InputError('--deepen goes on until it is stopped, so give it a --time, such as 60s, or --max-states');
  const spec = specOf(request);
  const scenario = resolveScenario(spec);
  if (!deepen && spec.faults !== undefined && scenario.faults.name !== 'none') {
    io.warn('explore takes its faults from --crashes, --drops and --duplicates, not from --faults');
  }
  if (jobs > 1 && !isNamed(spec))
    throw new InputError('explore: an object cannot go to another thread; name its file, or use one job');
  const given = Object.entries({ crashes, drops, duplicates }).filter(([, count]) => count !== undefined);
  const bounds = {
    ...(deepen ? { deepen, ...(typeof spec.faults === 'string' && { faults: spec.faults }) } : NO_FAULTS),
    ...Object.fromEntries(given),
    reduce,
    ...(vary && { vary }),
  };
  const subject = aboutToJudge(scenario, spec, io);
  const options = { ...bounds, ...limitsOf(request, io), ticks: request.ticks, jobs };
  const result = await sharedSurvey(scenario, isNamed(spec) ? spec : undefined, options);
  if (request.ticks !== undefined && result.clocks === undefined)
    io.warn('--ticks has no effect on a model without clocks');
  return publishSurvey({ spec, scenario, subject, bounds, request }, result, io);
}

interface Question {
  readonly spec: GivenScenario;
  readonly scenario: Scenario;
  readonly subject: ReturnType<typeof aboutToJudge>;
  readonly bounds: Partial<FaultBudget> & { readonly reduce: boolean };
  readonly request: ExploreRequest;
}

function publishSurvey(question: Question, result: Survey, io: Io) {
  const { spec, scenario, subject, bounds, request } = question;
  const { states, complete, limit, widest, setups, probes, unreachableProbes, rules, variations } = result;
  const { basis, completed, stoppedIn } = result;
  const budget = { ...NO_FAULTS, ...bounds };
  const unshrunk = new UnshrunkCases(io);
  const failed = result.failure && confirm(scenario, result, unshrunk.handling(spec, bounds.reduce));
  const reasons = misspellingsOf(scenario.model, failed?.violation?.hang ? [] : [result.last]);
  if (complete || completed?.length)
    reasons.push(...idleCode(scenario, rules, result.wroteAndCommitted, basis), ...idleBudgets(budget, basis));
  else if (!failed) reasons.push(shortfallOf(result));
  const unreachable = unreachableProbes.map((probe) => `no run within these bounds reaches the probe "${probe}"`);
  const leftOut =
    completed?.length && result.reason
      ? [`some bounds were given up, for a run that could not be judged (${result.reason})`]
      : [];
  const outcome = judge([failed ?? PASS, ...reasons.map(unknown)], [...leftOut, ...unreachable]);
  const { verdict, warnings } = outcome;
  const published = failed ? [publishFailure(failed, spec, io)] : [];
  unshrunk.discard();
  const ticks = result.clocks?.ticks;
  const withCrashes = completed?.find(({ crashes, drops }) => crashes > 0 && drops === 0);
  const caveats = caveatsOfSearch(scenario, result, withCrashes ?? budget);
  const document = {
    verdict,
    states,
    complete,
    limit,
    widest,
    setups,
    variations,
    completed,
    stoppedIn,
    bounds: {
      workloads: `${completed ? 'some of these: ' : ''}${describeSetups(scenario)}`,
      level: scenario.level,
      ...bounds,
      ...(ticks !== undefined && { ticks }),
    },
    reachedProbes: probes,
    unreachableProbes,
    rules,
    failures: published.map(({ failure }) => failure),
    warnings,
    caveats,
  };
  const tried = stoppedIn ? showBounds(stoppedIn) : variations && showVariation(variations.last);
  const under = tried === undefined ? '' : `, with ${tried}`;
  const extent = completed
    ? `within the completed bounds, after ${plural(states, 'state')}`
    : `in all ${plural(states, 'state')} within these bounds`;
  const sentence = {
    pass: `${scenario.model.name} keeps ${levelAsChecked(scenario.level, basis)} and never gets stuck, ${[extent, ...basis.bounds.toSorted()].join('; ')}.`,
    fail: `found after ${plural(states, 'state')}${under}${reasons.length > 0 ? ` (${reasons.join('; ')})` : ''}.`,
    inconclusive: sentenceOf(reasons),
  }[verdict];
  const found = { ...document, properties: propertiesChecked(scenario, basis), sentence, totals: { states, setups } };
  const settings = settingsOf(scenario, result, ignoredSettings(scenario));
  const paged =
    subject && publishSearch(subject, settings, { ...found, ...(completed && { end: endOf(request) }) }, io);
  return {
    ...outcome,
    caveats,
    document: { ...document, ...paged },
    sentence,
    published,
    settings,
    budget,
    scenario,
    survey: result,
  };
}

/** The option that would have ended a deepening search. */
function endOf({ time, maxStates }: ExploreRequest): string {
  return maxStates === undefined ? `--time ${time! / 1_000}s` : `--max-states ${maxStates}`;
}

/** A counterexample counts only once a real run has followed it. */
function confirm({ transactions }: Scenario, { last, failure }: Survey, handling: Handling): TracedRun {
  if (failure!.violation.hang) return hungRun(last, new Trace(), failure!);
  const run = replay(last, failure!.steps);
  if (run.violation === undefined) throw divergence(failure!.violation);
  if (!handling.shrink) return run;
  handling.keep?.(run);
  return shrink(run, { keepsKeys: transactions !== undefined });
}
