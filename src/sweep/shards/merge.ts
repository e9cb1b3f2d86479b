import { localSpec } from '../../load/paths';
import { InputError } from '../../support/input-error';
import { benchFingerprint, fingerprint } from '../fingerprint';
import type { SeedRange } from '../range';
import { emptyTally, mergeTally } from '../tally';
import type { ShardResult } from './result-file';
import { seedsOfShard } from './shards';

type FiledResult = ShardResult & { readonly file: string };

/** Seeds that nobody ran, and the shard whose share they were. */
export type Gap = SeedRange & { readonly shard: number };

/** What the shards of one sweep have in common. */
const COMMON: Readonly<Record<string, (result: ShardResult) => string>> = {
  scenarios: ({ scenario }) => JSON.stringify(scenario),
  seeds: ({ range, endless }) => `${range.first}..${endless ? '' : range.last}`,
  'numbers of shards': ({ shard }) => String(shard.count),
};

/** Gives the tally that one sweep of all the seeds would have given, so it too ends at a failure that stopped a shard. */
export function mergeResults(results: readonly FiledResult[]) {
  const byIndex = indexShards(results);
  const [{ scenario, range, endless, shard }] = results;
  const spec = localSpec(scenario);
  const bench = benchFingerprint();
  const ours = results.find((result) => result.bench === bench);
  // Failing seeds are run again here, to be shrunk and told.
  const codeHere = ours && fingerprint(spec);
  if (ours && ours.code !== codeHere) {
    throw new InputError(
      `${ours.file} comes from different code (${ours.code}) than is here (${codeHere}); merge with the code that ran`,
    );
  }
  const tally = emptyTally();
  const ran: SeedRange[] = [];
  const missing: Gap[] = [];
  for (let index = 1, isOver = false; index <= shard.count && !isOver; index++) {
    const { first, last } = seedsOfShard(range, { index, count: shard.count });
    const part = byIndex.get(index)?.tally ?? emptyTally();
    mergeTally(tally, part);
    isOver = part.stopped && !part.error;
    ran.push({ first, last: first + part.seeds - 1 });
    const isEnough = first + part.seeds > last || part.stopped || (endless && part.seeds > 0);
    if (!isEnough) missing.push({ shard: index, first: first + part.seeds, last });
  }
  // A result is foreign if another release of percolab wrote it.
  return { spec, tally, ran, missing, foreign: results.find((result) => result.bench !== bench) };
}

function checkAlike(one: FiledResult, other: FiledResult, what: string, show: (result: ShardResult) => string): void {
  if (show(one) === show(other)) return;
  throw new InputError(`${one.file} and ${other.file} come from different ${what}: ${show(one)} and ${show(other)}`);
}

function indexShards(results: readonly FiledResult[]): Map<number, FiledResult> {
  const byIndex = new Map<number, FiledResult>();
  for (const result of results) {
    for (const [what, show] of Object.entries(COMMON)) checkAlike(results[0], result, what, show);
    checkAlike(results.find(({ bench }) => bench === result.bench)!, result, 'code', ({ code }) => code);
    const { index, count } = result.shard;
    const twin = byIndex.get(index);
    if (twin) throw new InputError(`${twin.file} and ${result.file} are both shard ${index}/${count}; give only one`);
    byIndex.set(index, result);
  }
  return byIndex;
}
