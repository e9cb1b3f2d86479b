import { holdsLease, reserve, updateClock } from '../percolator/oracle';
import { chooseSafePoint, collect, keysLeftToScan, removeGarbage, resolveOldLocks } from './client/collector';
import * as commit from './client/commit';
import * as locking from './client/locking';
import { rememberFate } from './client/outcomes';
import * as prewrite from './client/prewrite';
import { snapshotAt, snapshotRead } from './client/read';
import * as resolver from './client/resolver';
import { timestamp } from './client/timestamp';
import * as commands from './commands';
import { resyncMaxTs } from './store/max-ts';

type Rules = typeof import('./client/timestamp') &
  typeof import('./client/read') &
  typeof locking &
  typeof prewrite &
  typeof commit &
  typeof resolver &
  Pick<typeof import('./client/outcomes'), 'rememberFate'> &
  Omit<typeof import('./client/collector'), 'runCollector'> &
  // An editor shows no comment for a re-exported name.
  Pick<typeof import('./commands/check-secondary-locks'), 'checkSecondaryLocks'> &
  Omit<typeof commands, 'checkSecondaryLocks'> &
  Pick<typeof import('./store/max-ts'), 'resyncMaxTs'> &
  Pick<typeof import('../percolator/oracle'), 'holdsLease' | 'reserve' | 'updateClock'>;

export interface TikvRules extends Rules {}

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules: TikvRules = {
  timestamp,
  snapshotRead,
  snapshotAt,
  ...locking,
  ...prewrite,
  ...commit,
  ...resolver,
  rememberFate,
  chooseSafePoint,
  collect,
  resolveOldLocks,
  keysLeftToScan,
  removeGarbage,
  ...commands,
  resyncMaxTs,
  holdsLease,
  reserve,
  updateClock,
};
