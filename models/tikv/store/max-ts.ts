import { call, type Process } from '../../../src/modelling';
import { MAX_TIMESTAMP, type StoreProtocol } from '../messages';
import type { Store, TikvClient } from '../types';
import { placementOf } from './regions';

/** A commit timestamp that a store computes must lie above every read that its keys have served. */

export function raiseMaxTs({ cluster, volatile }: Store, ts: number): void {
  if (cluster.tracksMaxTs && ts > volatile.maxTs && ts !== MAX_TIMESTAMP) volatile.maxTs = ts;
}

/**
 * Called when a store restarts, changes its leader or merges regions. Holds up async commits until `maxTs` is above all
 * earlier reads. A new leader, or a region that has absorbed another, has missed reads. A fresh timestamp is above all
 * those reads.
 */
export function resyncMaxTs(store: Store): void {
  if (!store.cluster.tracksMaxTs) return;
  store.volatile.isMaxTsSynced = false;
  const { term, merges } = store.durable;
  store.spawn('max_ts refresh', fetchMaxTs, { key: placementOf(store).keys[0], term, merges });
}

function* fetchMaxTs(
  client: TikvClient,
  { key, ...epoch }: { key: string; term: number; merges: number },
): Process<void> {
  const ts = yield* client.rules.timestamp(client);
  yield* call(client.cluster.storeOf(key).address, { type: 'sync_max_ts', ts, ...epoch });
}

/** A timestamp fetched in an earlier term, or before a merge, may be below reads served since. */
export function syncMaxTs(
  store: Store,
  { ts, term, merges = store.durable.merges }: StoreProtocol['sync_max_ts']['request'],
): void {
  if (term !== store.durable.term || merges !== store.durable.merges) return;
  raiseMaxTs(store, ts);
  store.volatile.isMaxTsSynced = true;
}
