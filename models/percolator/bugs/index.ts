import type { Model } from '../../../src/modelling';
import { observerBugs } from '../observers/bugs';
import { cleanupBugs } from './cleanup';
import { committingBugs } from './committing';
import { lockingBugs } from './locking';
import { readingBugs } from './reading';
import { timestampBugs } from './timestamps';

export const percolatorBugs: readonly Model[] = [
  ...readingBugs,
  ...lockingBugs,
  ...committingBugs,
  ...cleanupBugs,
  ...timestampBugs,
  ...observerBugs,
];
