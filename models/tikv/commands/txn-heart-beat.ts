import { type Ask, DONE, type Done } from '../messages';
import type { Draft } from '../store/draft';
import { freshTtl, ownLock } from '../store/records';
import type { Store } from '../types';

/** Called by `runCommand`. Renews the transaction's lock, if the key still has it. */
export function txnHeartBeat(store: Store, draft: Draft, { key, startTs }: Ask<'txn_heart_beat'>): Done {
  const row = draft.row(key);
  const lock = ownLock(row, startTs);
  if (lock === null) return DONE;
  store.probe('heartbeat extended a lock');
  row.lock = { ...lock, ttl: freshTtl(store, lock.owner, key) };
  return DONE;
}
