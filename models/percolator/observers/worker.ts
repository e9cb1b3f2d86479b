import { again, call, type Process, retry, sleep, type Transact } from '../../../src/modelling';
import { ADVISORY_LOCKS } from './advisory-locks';
import { isSpent, observeCell } from './observe';
import type { WatchedCell, Worker } from './types';

const PAUSE_MILLISECONDS = 20;
const MAX_PAUSE_DOUBLINGS = 5;
/** Each pass takes every chain at least one observer further, so this bounds a chain's length. */
export const MAX_RELIEF_PASSES = 100;

/** How a pass has gone. */
interface Tally {
  notified: boolean;
  committed: boolean;
  metAnother: boolean;
}

/**
 * Scans for notifications from random positions. A real worker never stops; this one does, after a number of
 * transactions or of fruitless passes in a row, so that a run ends and a search is finite.
 */
export function* work(worker: Worker, transact: Transact, number: number): Process<void> {
  const { watched, workers } = worker.cluster;
  yield* sleep(PAUSE_MILLISECONDS);
  yield* retry({ pass: 0, fruitless: 0 }, function* ({ pass, fruitless }) {
    const start = randomPosition(workers.scanSeed, number, pass) % watched.length;
    const { committed, metAnother } = yield* scanOnce(worker, transact, start, workers.runs);
    if (isSpent(worker, workers.runs) || (!committed && fruitless === workers.patience)) return undefined;
    // Staying behind another worker would find only clean cells, and bunch the workers on one tablet.
    if (metAnother) worker.probe('worker met another and jumped');
    else if (!committed) yield* sleep(PAUSE_MILLISECONDS << Math.min(fruitless, MAX_PAUSE_DOUBLINGS));
    return again({ pass: pass + 1, fruitless: committed ? 0 : fruitless + 1 });
  });
}

/** The worker that replaces all those that have crashed or stopped, and scans until no notification is left. */
export function* relieve(worker: Worker, transact: Transact): Process<void> {
  for (let pass = 0; pass < MAX_RELIEF_PASSES; pass++) {
    if (!(yield* scanOnce(worker, transact, 0, Number.POSITIVE_INFINITY)).notified) return;
    if (pass === 0) worker.probe('relief worker found work left');
  }
}

/** Goes once round the watched cells from `start`, unless it meets another worker. */
function scanOnce(worker: Worker, transact: Transact, start: number, maxRuns: number): Process<Tally> {
  const { watched, watchedByKey, tabletEnds } = worker.cluster;
  const first = { passed: 0, tally: { notified: false, committed: false, metAnother: false } };
  return retry(first, function* ({ passed, tally }) {
    if (passed === watched.length || tally.metAnother || isSpent(worker, maxRuns)) return tally;
    const { key, position, tablet } = watched[(start + passed) % watched.length];
    const end = Math.min(tabletEnds.get(tablet)!, position + watched.length - passed);
    const found = yield* call(tablet, { type: 'notify-scan', key, to: watched[end - 1].key });
    const cell = found === null || found === 'timeout' ? undefined : watchedByKey.get(found.key);
    if (cell === undefined) return again({ passed: passed + end - position, tally });
    const visit = yield* visitCell(worker, transact, cell, maxRuns);
    return again({
      passed: passed + cell.position + 1 - position,
      tally: { notified: true, committed: tally.committed || visit === 'observed', metAnother: visit === 'taken' },
    });
  });
}

function* visitCell(
  worker: Worker,
  transact: Transact,
  cell: WatchedCell,
  maxRuns: number,
): Process<'observed' | 'failed' | 'taken'> {
  const lock = { key: cell.key, worker: worker.name };
  // Safety never rests on the lock, so a claim that got no answer is as good as granted.
  if ((yield* call(ADVISORY_LOCKS, { type: 'claim', ...lock })) === 'taken') return 'taken';
  const observed = yield* retry(null, () => observeCell(worker, transact, cell, maxRuns));
  yield* call(ADVISORY_LOCKS, { type: 'release', ...lock });
  return observed ? 'observed' : 'failed';
}

/** A model has no randomness of its own, so positions are a hash of a setting. Seed 0 always starts at the top. */
function randomPosition(seed: number, worker: number, pass: number): number {
  if (seed === 0) return 0;
  let hash = seed;
  for (const part of [worker, pass, 0]) {
    hash = Math.imul(hash ^ part, 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash >>> 0;
}
