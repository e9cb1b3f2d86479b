import { PROGRAM, resolveScenario } from '../load/resolve';
import type { Scenario, ScenarioSpec } from '../run/scenario';
import { InputError } from '../support/input-error';
import { type Gap, mergeResults } from '../sweep/shards/merge';
import { findResults, findSetAside, readResult } from '../sweep/shards/result-file';
import { SAME_ELSEWHERE } from './caveats';
import { instrument } from './coverage';
import { aboutToJudge, sweepEvidence } from './evidence';
import { UnshrunkCases } from './failures';
import type { Io } from './io';
import { refuseProgram } from './scenario';
import { type PublishedSweep, publishSweep } from './sweep-publication';
import { type Demands, judgeSweep } from './sweep-verdict';

const GAPS_SHOWN = 5;
const OTHER_RELEASE =
  'was written by another release of percolab, so other code earned its passes; run the sweep again';

/** The `merge` command: judges the results of a sweep's shards as one sweep. */
export function merge(
  paths: readonly string[],
  request: Demands & { readonly program?: string },
  io: Io,
): PublishedSweep {
  const { shrink, requireProbes, program } = request;
  const results = paths.flatMap(findResults).map((file) => ({ ...readResult(file), file }));
  if (results.length === 0) throw new InputError(`there is no shard-I-of-N.json in ${paths.join(', ')}`);
  const { spec: stored, tally, ran, missing, foreign } = mergeResults(results);
  if (stored.model !== PROGRAM) refuseProgram(request, `these shards swept ${stored.model}`);
  const spec = program === undefined ? stored : { ...stored, program };
  const unshrunk = new UnshrunkCases(io);
  const scenario = foreign ? scenarioIfAny(spec) : resolveScenario(spec);
  const shortfalls = [describeGaps(missing), foreign && `${foreign} ${OTHER_RELEASE}`];
  const demands = {
    ...unshrunk.handling(spec, shrink),
    requireProbes: requireProbes || results.some((result) => result.requireProbes),
    shortfall: shortfalls.filter(Boolean).join('; '),
    isOfOtherRelease: foreign !== undefined,
  };
  const outcome = judgeSweep(scenario, tally, demands);
  const subject = foreign ? undefined : aboutToJudge(scenario!, spec, io);
  const evidence = subject && sweepEvidence(subject, ran, outcome, demands);
  for (const file of paths.flatMap(findSetAside)) io.warn(`${file} is the result of another sweep, and was left out`);
  const uncounted = results.find((result) => result.tally.seeds > 0 && result.tally.coverage === undefined);
  if (tally.coverage && uncounted) io.warn(`${uncounted.file} was swept without --coverage, so none is reported`);
  const counts = uncounted || foreign ? undefined : tally.coverage;
  const reached = counts && instrument(spec).coverageOf(counts, tally.seeds);
  return publishSweep(
    {
      spec,
      shownSpec: subject?.spec,
      tally,
      outcome,
      unshrunk,
      reached,
      firstSeed: results[0].range.first,
      evidence,
      fields: { missing },
      note: SAME_ELSEWHERE,
    },
    io,
  );
}

/** Another release's scenario may name a bug or a setting that this one lacks. */
function scenarioIfAny(spec: ScenarioSpec): Scenario | undefined {
  try {
    return resolveScenario(spec);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function describeGaps(gaps: readonly Gap[]): string | undefined {
  if (gaps.length === 0) return undefined;
  const shown = gaps.slice(0, GAPS_SHOWN).map(({ first, last, shard }) => `${first}..${last} (shard ${shard})`);
  const rest = gaps.length > GAPS_SHOWN ? ` and those of ${gaps.length - GAPS_SHOWN} more shards` : '';
  return `seeds ${shown.join(', ')}${rest} are missing`;
}
