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
import { settingsOf, showVariation } from '../report/survey';
import { ENDLESS_WORK } from '../run/execution';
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

export async function exploreProtocol(request: ExploreRequest, io: Io) {
  const spec = specOf(request);
  const scenario = resolveScenario(spec);
  if (spec.faults !== undefined && scenario.faults.name !== 'none') {
    io.warn('explore takes its faults from --crashes, --drops and --duplicates, not from --faults');
  }
  const { crashes = 0, drops = 0, duplicates = 0, reduce = true, jobs = 1, vary } = request;
  if (jobs > 1 && !isNamed(spec))
    throw new InputError('explore: an object cannot go to another thread; name its file, or use one job');
  const bounds = { crashes, drops, duplicates, reduce, ...(vary && { vary }) };
  const subject = aboutToJudge(scenario, spec, io);
  const options = { ...bounds, ...limitsOf(request, io), ticks: request.ticks, jobs };
  const result = await sharedSurvey(scenario, isNamed(spec) ? spec : undefined, options);
  if (request.ticks !== undefined && result.clocks === undefined)
    io.warn('--ticks has no effect on a model without clocks');
  return publishSurvey({ spec, scenario, subject, bounds }, unlessDueToBounds(result), io);
}

interface Question {
  readonly spec: GivenScenario;
  readonly scenario: Scenario;
  readonly subject: ReturnType<typeof aboutToJudge>;
  readonly bounds: FaultBudget & { readonly reduce: boolean };
}

function publishSurvey(question: Question, result: Survey, io: Io) {
  const { spec, scenario, subject, bounds } = question;
  const { states, complete, limit, widest, setups, probes, unreachableProbes, rules, variations } = result;
  const { basis } = result;
  const unshrunk = new UnshrunkCases(io);
  const failed = result.failure && confirm(scenario, result, unshrunk.handling(spec, bounds.reduce));
  const reasons = misspellingsOf(scenario.model, failed?.violation?.hang ? [] : [result.last]);
  if (complete)
    reasons.push(...idleCode(scenario, rules, result.wroteAndCommitted, basis), ...idleBudgets(bounds, basis));
  else if (!failed) reasons.push(shortfallOf(result));
  const unreachable = unreachableProbes.map((probe) => `no run within these bounds reaches the probe "${probe}"`);
  const outcome = judge([failed ?? PASS, ...reasons.map(unknown)], unreachable);
  const { verdict, warnings } = outcome;
  const published = failed ? [publishFailure(failed, spec, io)] : [];
  unshrunk.discard();
  const ticks = result.clocks?.ticks;
  const caveats = caveatsOfSearch(scenario, result, bounds);
  const document = {
    verdict,
    states,
    complete,
    limit,
    widest,
    setups,
    variations,
    bounds: {
      workloads: describeSetups(scenario),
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
  const under = variations ? `, with ${showVariation(variations.last)}` : '';
  const sentence = {
    pass: `${scenario.model.name} keeps ${levelAsChecked(scenario.level, basis)} and never gets stuck, in all ${plural(states, 'state')} within these bounds${basis.bounds
      .toSorted()
      .map((bound) => `; ${bound}`)
      .join('')}.`,
    fail: `found after ${plural(states, 'state')}${under}${reasons.length > 0 ? ` (${reasons.join('; ')})` : ''}.`,
    inconclusive: sentenceOf(reasons),
  }[verdict];
  const found = { ...document, properties: propertiesChecked(scenario, basis), sentence, totals: { states, setups } };
  const settings = settingsOf(scenario, result, ignoredSettings(scenario));
  const paged = subject && publishSearch(subject, settings, found, io);
  return {
    ...outcome,
    caveats,
    document: { ...document, ...paged },
    sentence,
    published,
    settings,
    scenario,
    survey: result,
  };
}

/**
 * A failure may come of the search's bounds. A run that polls looks stuck once the ticks are spent or its loop is cut,
 * and the search's audit goes without endless background work. In a real run, all these go on.
 */
function unlessDueToBounds(result: Survey): Survey {
  const { clocks, failure, last, basis } = result;
  if (failure === undefined || failure.violation.hang) return result;
  const isStuck = failure.violation.property === 'progress';
  if (!isStuck && !basis.bounds.includes(ENDLESS_WORK)) return result;
  const real = replay(last, failure.steps);
  const bounds = [...new Set([...basis.bounds, ...real.basis.bounds])];
  if (real.verdict !== 'pass' || (bounds.length === 0 && !clocks)) return result;
  const reason = `it fails within the search's bounds, but not in a real run: ${bounds.join('; ')}`;
  return { ...result, failure: undefined, ...(isStuck && clocks ? { limit: 'ticks' } : { limit: 'checker', reason }) };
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
