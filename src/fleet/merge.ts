import { InputError } from '../kernel/input-error';
import { localSpec } from '../project/paths';
import type { SeedRange } from '../sweep/range';
import { emptyTally, mergeTally, type Tally } from '../sweep/tally';
import { fingerprint } from './fingerprint';
import type { ShardResult } from './result-file';
import type { TravellingSpec } from './schemas';
import { seedsOfShard } from './shards';

export type FiledResult = ShardResult & { readonly file: string };

/** Seeds that nobody ran, and the shard whose share they were. */
export type Gap = SeedRange & { readonly shard: number };

export interface Merged {
  /** With files named from the working directory. */
  readonly spec: TravellingSpec;
  readonly tally: Tally;
  readonly missing: readonly Gap[];
}

/** What the shards of one sweep have in common. */
const COMMON: Readonly<Record<string, (result: ShardResult) => string>> = {
  scenarios: ({ scenario }) => JSON.stringify(scenario),
  code: ({ code }) => code,
  seeds: ({ range, endless }) => `${range.first}..${endless ? '' : range.last}`,
  'numbers of shards': ({ shard }) => String(shard.count),
};

/** Gives the tally that one sweep of all the seeds would have given, so it too ends at a seed that stopped a shard. */
export function mergeResults(results: readonly FiledResult[]): Merged {
  const byIndex = indexShards(results);
  const [{ file, scenario, code, range, endless, shard }] = results;
  const spec = localSpec(scenario);
  // Failing seeds are run again here, to be shrunk and told.
  const codeHere = fingerprint(spec);
  if (codeHere !== code) {
    throw new InputError(
      `${file} comes from different code (${code}) than is here (${codeHere}); merge with the code that ran`,
    );
  }
  const tally = emptyTally();
  const missing: Gap[] = [];
  for (let index = 1; index <= shard.count && !tally.stopped; index++) {
    const { first, last } = seedsOfShard(range, { index, count: shard.count });
    const part = byIndex.get(index)?.tally ?? emptyTally();
    mergeTally(tally, part);
    const isEnough = first + part.seeds > last || part.stopped || (endless && part.seeds > 0);
    if (!isEnough) missing.push({ shard: index, first: first + part.seeds, last });
  }
  return { spec, tally, missing };
}

function indexShards(results: readonly FiledResult[]): Map<number, FiledResult> {
  const [first] = results;
  const byIndex = new Map<number, FiledResult>();
  for (const result of results) {
    for (const [what, show] of Object.entries(COMMON)) {
      if (show(result) === show(first)) continue;
      throw new InputError(
        `${first.file} and ${result.file} come from different ${what}: ${show(first)} and ${show(result)}`,
      );
    }
    const { index, count } = result.shard;
    const twin = byIndex.get(index);
    if (twin) throw new InputError(`${twin.file} and ${result.file} are both shard ${index}/${count}; give only one`);
    byIndex.set(index, result);
  }
  return byIndex;
}
