import { type Ask, DONE, type Done } from '../messages';
import type { Draft } from '../store/draft';
import { ownLock } from '../store/records';
import type { Store } from '../types';

/** Applies an outcome, which it trusts, to whichever of these keys the transaction still has locked. */
export function resolveLock(store: Store, draft: Draft, { keys, startTs, commitTs }: Ask<'resolve_lock'>): Done {
  for (const key of keys) {
    const row = draft.row(key);
    const lock = ownLock(row, startTs);
    if (lock === null) continue;
    store.probe(commitTs > 0 ? 'rolled forward' : 'rolled back');
    if (commitTs > 0) store.rules.commitKey(store, draft, key, row, commitTs);
    else store.rules.rollBackKey(store, row, startTs, lock.primary === key);
  }
  return DONE;
}
