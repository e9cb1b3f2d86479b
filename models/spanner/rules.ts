import * as twoPhaseCommit from './commit';
import * as leader from './leader';
import { acquire, contend, holdsReadLock, isOlder, release, wound } from './locks';
import * as read from './read';
import { chooseReadTs, commit } from './transaction';

const locks = { acquire, contend, isOlder, wound, holdsReadLock, release };

type Rules = Pick<typeof import('./transaction'), 'chooseReadTs' | 'commit'> &
  typeof read &
  Omit<typeof import('./locks'), 'holderOf'> &
  typeof twoPhaseCommit &
  typeof leader;

export interface SpannerRules extends Rules {}

/** Every rule that a variant can replace. Rules call each other through `.rules`, so a replacement holds everywhere. */
export const rules: SpannerRules = { chooseReadTs, commit, ...read, ...locks, ...twoPhaseCommit, ...leader };
