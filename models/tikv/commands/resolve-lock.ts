import type { Answer, Ask } from '../messages';
import type { Draft } from '../store/draft';
import { ownLock } from '../store/records';
import type { Store } from '../types';

/**
 * Called by `runCommand`. Applies an outcome without checking it, as a full commit or rollback of these keys, locked or
 * not.
 */
export function resolveLock(store: Store, draft: Draft, request: Ask<'resolve_lock'>): Answer<'resolve_lock'> {
  const { keys, startTs, commitTs } = request;
  if (keys.some((key) => ownLock(store.peek(key), startTs)))
    store.probe(commitTs > 0 ? 'rolled forward' : 'rolled back');
  return commitTs > 0
    ? store.rules.commit(store, draft, { ...request, type: 'commit' })
    : store.rules.batchRollback(store, draft, { ...request, type: 'batch_rollback' });
}
