import * as oracle from './oracle';
import * as read from './read';
import * as storage from './storage';
import { begin, commit, complete, rollBack, settle, writeShadows } from './transaction';

type Rules = Omit<typeof import('./transaction'), 'OmidTransaction'> & typeof read & typeof oracle & typeof storage;

export interface OmidRules extends Rules {}

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules: OmidRules = {
  begin,
  ...read,
  commit,
  settle,
  complete,
  writeShadows,
  rollBack,
  ...oracle,
  ...storage,
};
