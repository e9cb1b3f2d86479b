import type { Process } from '../../src/modelling';
import { holdsLease, ORACLE, requestTimestamps, reserve } from '../percolator/oracle';
import { collect, removeGarbage, resolveOldLocks } from './client/collector';
import * as commit from './client/commit';
import * as locking from './client/locking';
import * as prewrite from './client/prewrite';
import { snapshotRead } from './client/read';
import * as resolver from './client/resolver';
import * as commands from './commands';
import { resyncMaxTs } from './store/max-ts';
import type { TikvClient } from './types';

function timestamp(client: TikvClient): Process<number> {
  return requestTimestamps(client, ORACLE, 1);
}

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules = {
  timestamp,
  snapshotRead,
  ...locking,
  ...prewrite,
  ...commit,
  ...resolver,
  collect,
  resolveOldLocks,
  removeGarbage,
  ...commands,
  resyncMaxTs,
  holdsLease,
  reserve,
};

type Rules = typeof rules;

export interface TikvRules extends Rules {}
