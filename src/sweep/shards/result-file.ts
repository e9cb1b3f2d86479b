import { statSync } from 'node:fs';
import { z } from 'zod';
import { filesIn } from '../../load/paths';
import { readStored } from '../../replay/stored-json';
import type { NamedSpec } from '../../run/scenario';
import { InputError } from '../../support/input-error';
import { benchFingerprint, fingerprint } from '../fingerprint';
import { rangeSchema, specSchema, tallySchema, travellingSpec } from '../schemas';
import { hasFailure } from '../tally';
import { MAX_SHARDS, seedsOfShard } from './shards';

const FORMAT = 'percolab-sweep';
const VERSION = 3;
const FILE_NAME = /^shard-\d+-of-\d+\.json$/i;
const SET_ASIDE = /^shard-\d+-of-\d+\.earlier-\w+\.json$/i;

/**
 * What one shard of a sweep came to. docs/ci.md describes the fields. The schema is not strict, because what a shard
 * prints under `--json` holds these fields among others, and is as good.
 */
const resultSchema = z.object({
  format: z.literal(FORMAT),
  version: z.literal([1, 2, VERSION]),
  /** The part of `code` that is percolab's own. Version 1 lacks it. */
  bench: z.string().optional(),
  requireProbes: z.boolean().optional(),
  code: z.string().regex(/^[\da-f]+$/),
  scenario: specSchema,
  /** The seeds of the whole sweep. */
  range: rangeSchema,
  /** Set if the sweep had a time and no last seed, so that a shard need not finish its share. */
  endless: z.boolean(),
  shard: z
    .object({ index: z.int().min(1), count: z.int().max(MAX_SHARDS) })
    .refine(({ index, count }) => index <= count),
  tally: tallySchema,
});

export type ShardResult = z.output<typeof resultSchema>;

/** Call this before the sweep, so that a file that is edited meanwhile is not taken for the code that ran. */
export function headingOf(spec: NamedSpec): Pick<ShardResult, 'format' | 'version' | 'code' | 'bench' | 'scenario'> {
  const code = fingerprint(spec);
  return { format: FORMAT, version: VERSION, code, bench: benchFingerprint(), scenario: travellingSpec(spec) };
}

/** Which sweep the text of a result belongs to. */
export function sweepOf(text: string): string | undefined {
  try {
    const { scenario, range } = JSON.parse(text);
    return scenario && JSON.stringify([scenario, range]);
  } catch {
    return undefined;
  }
}

/** A file stands for itself, and a folder for the results in it, at any depth. */
export function findResults(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new InputError(`${path}: there is no such file or folder`);
  return stats.isDirectory() ? filesIn(path, FILE_NAME) : [path];
}

export function findSetAside(path: string): string[] {
  return filesIn(path, SET_ASIDE);
}

export function readResult(file: string): ShardResult {
  return readStored(file, {
    noun: 'result of `sweep --shard`',
    format: FORMAT,
    version: VERSION,
    maxMegabytes: 64,
    schema: resultSchema,
    findContradiction,
  });
}

function findContradiction({ range, shard, tally }: ShardResult): string | undefined {
  const { first, last } = seedsOfShard(range, shard);
  if (first + tally.seeds - 1 > last) return 'it counts more seeds than its shard has';
  if (tally.stopped && !tally.error && !hasFailure(tally)) return 'it stopped, but at no failure';
  return undefined;
}
