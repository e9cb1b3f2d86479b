import { uncertaintyLimit } from './clock';
import * as commit from './commit';
import { outranks, push, recover } from './push';
import * as range from './range';
import * as read from './read';
import { endRecord, pushRecord, recoverRecord, stageRecord } from './records';
import * as timestampCache from './timestamp-cache';
import { begin } from './transaction';

const gateway = { begin, uncertaintyLimit, ...read, ...commit, outranks, push, recover };
const records = { stageRecord, endRecord, pushRecord, recoverRecord };

type Rules = Pick<typeof import('./transaction'), 'begin'> &
  Pick<typeof import('./clock'), 'uncertaintyLimit'> &
  typeof read &
  typeof commit &
  Pick<typeof import('./push'), 'outranks' | 'push' | 'recover'> &
  typeof range &
  typeof timestampCache &
  Omit<typeof import('./records'), 'isDecided'>;

export interface CockroachRules extends Rules {}

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules: CockroachRules = { ...gateway, ...range, ...timestampCache, ...records };
