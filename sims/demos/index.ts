import type { Demo } from '../../src/scripting';
import { anomalyTable } from './anomaly-table';
import { blockedCoordinator } from './blocked-coordinator';
import { causalReverse } from './causal-reverse';
import { commitWait } from './commit-wait';
import { firstCommitterWins } from './first-committer-wins';
import { incrementalVsBatch } from './incremental-vs-batch';
import { observers } from './observers';
import { protocols } from './protocols';
import { readOnlyAnomaly } from './read-only-anomaly';
import { rollBack } from './roll-back';
import { rollForward } from './roll-forward';
import { transfer } from './transfer';
import { writeSkew } from './write-skew';

/** In teaching order: Percolator's commit and its crashes, its isolation, its observers, then other protocols. */
export const demos: readonly Demo[] = [
  transfer,
  rollForward,
  rollBack,
  blockedCoordinator,
  firstCommitterWins,
  writeSkew,
  readOnlyAnomaly,
  observers,
  incrementalVsBatch,
  commitWait,
  causalReverse,
  anomalyTable,
  protocols,
];
