import type { Host } from '../../src/modelling';
import { recordedFate } from './store/records';
import type { Cluster, Store } from './types';

/** Each transaction has one fate, on every key: one commit timestamp, and no prewritten lock beside its own record. */
export function checkRecordsAgree(cluster: Cluster, hostOf: (server: string) => Host): string | undefined {
  const commits = new Map<number, { key: string; ts: number }>();
  for (const { address, keys } of cluster.stores) {
    const store = hostOf(address) as Store;
    for (const key of keys) {
      const row = store.peek(key);
      if (row.lock?.mutation && recordedFate(row, row.lock.startTs))
        return `${key} has both a lock and a record of ${row.lock.owner}.`;
      for (const { ts, startTs, kind } of row.writes) {
        if (kind === 'rollback') continue;
        const other = commits.get(startTs) ?? { key, ts };
        if (other.ts !== ts)
          return `The transaction that started at ${startTs} committed ${other.key} at ${other.ts}, and ${key} at ${ts}.`;
        commits.set(startTs, other);
      }
    }
  }
  return undefined;
}
