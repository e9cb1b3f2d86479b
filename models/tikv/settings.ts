import type { Random, Setting } from '../../src/modelling';
import { reelection } from '../percolator/oracle';
import { MODES, STYLES } from './modes';

const MIX_DIGITS = 7;
/** Wider than any run of ordinary size. */
const WIDE_WINDOW = 1_000_000;

/** A few styles at a time, so that each pair of features meets often in some seeds. */
function drawMix(random: Random): number {
  const palette = Array.from({ length: random.pick([1, 2, 3, 5, 7]) }, () => random.between(1, STYLES.length));
  return Number(Array.from({ length: MIX_DIGITS }, () => random.pick(palette)).join(''));
}

/** A feature that is off unless it is set, and on in this share of seeds. */
function feature(name: string, summary: string, share: number): Setting {
  return {
    name,
    summary,
    default: 'off',
    choices: ['off', 'on'],
    draw: (random) => (random.chance(share) ? 'on' : 'off'),
  };
}

export const settings: readonly Setting[] = [
  { name: 'mode', summary: 'how transactions lock and commit', default: 'mixed', choices: MODES },
  {
    name: 'mix',
    summary:
      'in mixed mode, a digit each for T1, T2 and so on, repeating: 1 optimistic, 2 pessimistic, 3 pipelined, plus 3 for async commit or 6 for one-phase',
    default: 16,
    range: [1, 999_999_999],
    draw: drawMix,
  },
  {
    name: 'lockTtl',
    summary: 'milliseconds that a lock lives without a heartbeat',
    default: 200,
    range: [1, 3_600_000],
    draw: (random) => random.pick([100, 200, 400]),
  },
  {
    name: 'heartbeats',
    summary: 'whether a slow transaction extends the life of its primary lock',
    default: 'off',
    choices: ['off', 'on'],
    draw: (random) => (random.chance(0.8) ? 'on' : 'off'),
  },
  {
    name: 'lockWait',
    summary:
      'milliseconds that a blocked lock request waits at the store; with 0 it polls, and no deadlock is detected',
    default: 0,
    range: [0, 300],
    draw: (random) => random.pick([0, 30, 60, 60, 60, 120]),
  },
  {
    name: 'replication',
    summary: 'milliseconds that a write takes to replicate; 0 applies it at once',
    default: 0,
    range: [0, 100],
    draw: (random) => random.pick([0, 0, 2, 8]),
  },
  {
    name: 'resends',
    summary: 'times that an unanswered prewrite, commit or lock request is sent again',
    default: 1,
    range: [0, 100],
    draw: (random) => random.pick([0, 1, 2, 3]),
  },
  {
    name: 'commitWindow',
    summary: 'timestamps by which an async commit may be pushed before it falls back to two phases',
    default: WIDE_WINDOW,
    range: [0, WIDE_WINDOW],
    draw: (random) => random.pick([0, 2, 8, WIDE_WINDOW, WIDE_WINDOW, WIDE_WINDOW, WIDE_WINDOW, WIDE_WINDOW]),
  },
  {
    name: 'gcInterval',
    summary: 'milliseconds between rounds of garbage collection, and that versions are retained; 0 is no collection',
    default: 0,
    range: [0, 3_600_000],
    draw: (random) => random.pick([0, 0, 0, 100, 400, 800]),
  },
  {
    name: 'gcBatch',
    summary: 'records that one gc command removes from a key',
    default: 1,
    range: [1, 1_000_000],
    draw: (random) => random.pick([1, 2, 100]),
  },
  {
    name: 'oracleRange',
    summary: 'timestamps that the oracle persists at a time',
    default: 100,
    range: [1, 1_000_000],
    draw: (random) => random.pick([1, 4, 100, 100]),
  },
  reelection,
  feature(
    'unlockedKeys',
    'whether the second half of the keys are written under the locks of the first half, as index entries are',
    0.25,
  ),
  feature('fairLocking', 'whether a statement that locks one key is granted the lock even over a newer commit', 0.65),
  feature('advancingReads', 'whether a locking read first reads at its for_update_ts, and then locks', 0.6),
  feature('latestReads', 'whether a transaction that is one read takes no timestamp, and reads at the maximum', 0.5),
  {
    name: 'mergeInterval',
    summary: 'milliseconds after which a store that is in use merges two regions; with 0 none ever merge',
    default: 0,
    range: [0, 3_600_000],
    draw: (random) => random.pick([0, 0, 0, 100, 200, 200]),
  },
  {
    name: 'resolver',
    summary: 'upstream also caches outcomes, reads through decided locks, and is more careful of pessimistic locks',
    default: 'simple',
    choices: ['simple', 'upstream'],
    draw: (random) => (random.chance(0.7) ? 'upstream' : 'simple'),
  },
  {
    name: 'onePhaseCleanup',
    summary: 'whether a refused one-phase commit is rolled back or, as upstream, leaves no record',
    default: 'rollback',
    choices: ['rollback', 'upstream'],
    draw: (random) => (random.chance(0.8) ? 'upstream' : 'rollback'),
  },
  {
    name: 'collection',
    summary: 'whether stores refuse transactions that collection has overtaken or, as upstream, the collector waits',
    default: 'refusing',
    choices: ['refusing', 'upstream'],
  },
];
