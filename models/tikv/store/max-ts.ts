import { call, type Process } from '../../../src/modelling';
import type { Store, TikvClient } from '../types';
import { placementOf } from './regions';

/** A commit timestamp that a store computes must lie above every read that its keys have served. */

export function raiseMaxTs({ cluster, volatile }: Store, ts: number): void {
  if (cluster.tracksMaxTs && ts > volatile.maxTs) volatile.maxTs = ts;
}

/** A new leader has not seen the old one's reads, but a fresh timestamp is above them all. */
export function resyncMaxTs(store: Store): void {
  if (!store.cluster.tracksMaxTs) return;
  store.volatile.isMaxTsSynced = false;
  store.spawn('max_ts refresh', fetchMaxTs, { key: placementOf(store).keys[0], term: store.durable.term });
}

function* fetchMaxTs(client: TikvClient, { key, term }: { key: string; term: number }): Process<void> {
  const ts = yield* client.rules.timestamp(client);
  yield* call(client.cluster.storeOf(key).address, { type: 'sync_max_ts', ts, term });
}

/** A timestamp fetched in an earlier term may be below reads served since. */
export function syncMaxTs(store: Store, ts: number, term: number): void {
  if (term !== store.durable.term) return;
  raiseMaxTs(store, ts);
  store.volatile.isMaxTsSynced = true;
}
