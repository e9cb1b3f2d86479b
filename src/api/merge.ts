import { PROGRAM, resolveScenario, unlessRefused } from '../load/resolve';
import { InputError } from '../support/input-error';
import { type Gap, mergeResults } from '../sweep/shards/merge';
import { findResults, findSetAside, readResult } from '../sweep/shards/result-file';
import { SAME_ELSEWHERE } from './caveats';
import { aboutToJudge } from './evidence';
import type { Io } from './io';
import { refuseProgram } from './scenario';
import { type PublishedSweep, publishSweep } from './sweep-publication';

const GAPS_SHOWN = 5;
const OTHER_RELEASE =
  'was written by another release of percolab, so other code earned its passes; run the sweep again';

interface MergeRequest {
  readonly shrink?: boolean;
  readonly requireProbes?: boolean;
  readonly program?: string;
}

/** The `merge` command: judges the results of a sweep's shards as one sweep. */
export function merge(paths: readonly string[], request: MergeRequest, io: Io): PublishedSweep {
  const { shrink, program } = request;
  const results = paths.flatMap(findResults).map((file) => ({ ...readResult(file), file }));
  if (results.length === 0) throw new InputError(`there is no shard-I-of-N.json in ${paths.join(', ')}`);
  const { spec: stored, tally, ran, missing, foreign } = mergeResults(results);
  if (stored.model !== PROGRAM) refuseProgram(request, `these shards swept ${stored.model}`);
  const spec = program === undefined ? stored : { ...stored, program };
  // Another release's scenario may name a bug or a setting that this one lacks.
  const scenario = foreign ? unlessRefused(() => resolveScenario(spec)) : resolveScenario(spec);
  const subject = foreign ? undefined : aboutToJudge(scenario!, spec, io);
  const requireProbes = [request, ...results].some((each) => each.requireProbes);
  const shortfall = [describeGaps(missing), foreign && `${foreign.file} ${OTHER_RELEASE}`].filter(Boolean).join('; ');
  for (const file of paths.flatMap(findSetAside)) io.warn(`${file} is the result of another sweep, and was left out`);
  const uncounted = results.find((result) => result.tally.seeds > 0 && result.tally.coverage === undefined);
  if (tally.coverage && uncounted) io.warn(`${uncounted.file} was swept without --coverage, so none is reported`);
  // The instrumenter is slow to load.
  const instrumenter = (): typeof import('../sweep/coverage/instrument') => require('../sweep/coverage/instrument');
  const isCounted = tally.coverage && !uncounted && !foreign;
  const reached = isCounted ? instrumenter().instrumentForCoverage(spec).coverageOf(tally) : undefined;
  const asked = { spec, scenario, isOfOtherRelease: foreign !== undefined, subject, shrink, requireProbes };
  return publishSweep({ ...asked, tally, ran, shortfall, reached, fields: { missing }, note: SAME_ELSEWHERE }, io);
}

function describeGaps(gaps: readonly Gap[]): string | undefined {
  if (gaps.length === 0) return undefined;
  const shown = gaps.slice(0, GAPS_SHOWN).map(({ first, last, shard }) => `${first}..${last} (shard ${shard})`);
  const rest = gaps.length > GAPS_SHOWN ? ` and those of ${gaps.length - GAPS_SHOWN} more shards` : '';
  return `seeds ${shown.join(', ')}${rest} are missing`;
}
