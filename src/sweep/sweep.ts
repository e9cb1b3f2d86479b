import type { ScenarioSpec } from '../run/scenario';
import { isInterrupted } from '../support/interruption';
import { Pool } from './pool/pool';
import type { SeedRange } from './range';
import { emptyTally, mergeTally, type Tally } from './tally';
import { type RangeTask, runTask } from './worker';

export interface SweepOptions {
  readonly seeds: SeedRange;
  /** Worker threads. With one, seeds run on this thread. */
  readonly jobs?: number;
  readonly bail?: boolean;
  /** Stop after this many milliseconds. */
  readonly time?: number;
  readonly counted?: RangeTask['counted'];
  onProgress?(tally: Tally): void;
}

/** Ranges grow until one takes about this long: long enough to hide the hand-over, short enough to stop promptly. */
const RANGE_MILLISECONDS = 120;
/** A sweep that is over this soon is over before a worker thread would have started. */
const ALONE_MILLISECONDS = 100;
/** Most failures come sooner than this, and the compiler is using another core until then. */
const ALONE_TO_BAIL_MILLISECONDS = 1000;
/** When time is up, the seeds under way get this long to end. */
const OVERTIME_MILLISECONDS = 1000;

/** Runs seeds in order. The tally always covers an unbroken range from the first, whatever the number of jobs. */
export async function sweep(spec: ScenarioSpec, options: SweepOptions): Promise<Tally> {
  const { seeds, jobs = 1, bail, counted, time = Number.POSITIVE_INFINITY, onProgress } = options;
  const end = Date.now() + time;
  const total = emptyTally();
  let [next, size, hasStopped] = [seeds.first, 1, false];
  const pool = new Pool<RangeTask, Tally>({
    jobs,
    module: require.resolve('./worker'),
    here: { perform: runTask, milliseconds: bail ? ALONE_TO_BAIL_MILLISECONDS : ALONE_MILLISECONDS, staysOn: true },
    // A mistake must not cost the sweep what it has found.
    onMistake: (message, tally = emptyTally()) => ({ ...tally, error: tally.error ?? { message }, stopped: true }),
  });
  await pool
    .work({
      next() {
        if (next > seeds.last || hasStopped || isInterrupted() || (next > seeds.first && Date.now() >= end))
          return undefined;
        const range = { first: next, last: Math.min(seeds.last, next + size - 1) };
        next = range.last + 1;
        return { spec, range, bail, counted, alsoRerun: seeds.first, until: end + OVERTIME_MILLISECONDS };
      },
      done(tally, _task, milliseconds) {
        size = Math.ceil(size * (milliseconds < RANGE_MILLISECONDS ? 1.5 : 0.8));
        hasStopped ||= tally.stopped;
      },
      accept(tally, { range }) {
        mergeTally(total, tally);
        onProgress?.(total);
        return !tally.stopped && range.first + tally.seeds > range.last;
      },
    })
    .finally(() => pool.close());
  return total;
}
