import type { Store } from '../types';

/** The placement driver merges small regions by itself, a while after a store is used. */
export function scheduleMerge(store: Store): void {
  const { cluster, durable, volatile } = store;
  if (cluster.mergeInterval === 0 || volatile.isMergeScheduled || durable.regions.length < 2) return;
  volatile.isMergeScheduled = true;
  store.schedule({ type: 'merge_regions' }, cluster.mergeInterval);
}

/** The first region absorbs the second. The second may have had another leader, so its reads are not known here. */
export function merge(store: Store): void {
  const { durable } = store;
  const [target, source, ...others] = durable.regions;
  if (source === undefined) return;
  store.probe('regions merged');
  durable.regions = [{ first: target.first, version: Math.max(target.version, source.version) + 1 }, ...others];
  durable.merges++;
  store.volatile.maxTs = 0;
  store.rules.resyncMaxTs(store);
}
