import * as cleanup from './cleanup';
import * as commit from './commit';
import * as observers from './observers/rules';
import { holdsLease, reserve, updateClock } from './oracle';
import { get, listKeys } from './read';
import * as tablet from './tablet';
import { timestamp } from './transaction';

type Rules = Pick<typeof import('./transaction'), 'timestamp'> &
  typeof import('./read') &
  typeof commit &
  typeof cleanup &
  typeof tablet &
  Pick<typeof import('./oracle'), 'holdsLease' | 'reserve' | 'updateClock'> &
  typeof observers;

export interface PercolatorRules extends Rules {}

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules: PercolatorRules = {
  timestamp,
  get,
  listKeys,
  ...commit,
  ...cleanup,
  ...tablet,
  holdsLease,
  reserve,
  updateClock,
  ...observers,
};
