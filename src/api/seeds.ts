import { randomInt } from 'node:crypto';
import type { SeedRange } from '../sweep/range';
import type { SweepOptions } from './types';

export { MAX_SHARDS } from '../sweep/shards/shards';

export const MAX_SEED = 10 ** 15;
export const MAX_JOBS = 256;
export const DEFAULT_SEED_COUNT = 1000;

/** What the commands that run many seeds share. */
export interface SeedsRequest {
  readonly seeds?: SeedRange;
  /** Worker threads. */
  readonly jobs?: number;
  /** Milliseconds, for the whole command. */
  readonly time?: number;
}

/** Given a `time` and no last seed, the seeds have no end. */
export function rangeOf(seeds: SweepOptions['seeds'], time?: number): SeedRange {
  if (typeof seeds === 'object') return seeds;
  if (typeof seeds === 'number') return { first: 1, last: seeds };
  // Among so many seeds, two random sweeps are most unlikely to share any.
  const first = seeds === 'random' ? randomInt(1, 10 ** 14) : 1;
  return { first, last: time === undefined ? first + DEFAULT_SEED_COUNT - 1 : MAX_SEED };
}

/** For a sweep that starts now: the share that is done after so many seeds, by their number or by the time. */
export function progressMeter({ first, last }: SeedRange, time = Number.POSITIVE_INFINITY): (seeds: number) => number {
  const start = performance.now();
  return (seeds) => Math.min(1, Math.max(seeds / (last - first + 1), (performance.now() - start) / time));
}
