import { type Host, type ModelInvariant, neverFalls, rowInvariant } from '../../src/modelling';
import { boundNeverFalls } from '../percolator/oracle';
import type { TikvRules } from './rules';
import { recordedFate } from './store/records';
import type { Cluster, Row, Store } from './types';

/**
 * Each transaction has one fate, on every key: one commit timestamp, no rollback beside a commit, and no prewritten
 * lock beside its own record. This invariant finds a lost write even where a later one has covered it before anybody
 * read it.
 */
function checkRecordsAgree(cluster: Cluster, hostOf: (server: string) => Host): string | undefined {
  const commits = new Map<number, { key: string; ts: number }>();
  const rollbacks = new Map<number, string>();
  let safePoint = 0;
  for (const { address, keys } of cluster.stores) {
    const store = hostOf(address) as Store;
    safePoint = Math.max(safePoint, store.durable.safePoint);
    for (const key of keys) {
      const row = store.peek(key);
      if (row.lock?.mutation && recordedFate(row, row.lock.startTs))
        return `${key} has both a lock and a record of ${row.lock.owner}.`;
      for (const { ts, startTs, kind, overlapsRollback } of row.writes) {
        if (kind === 'rollback' || overlapsRollback) rollbacks.set(ts, key);
        if (kind === 'rollback') continue;
        const other = commits.get(startTs) ?? { key, ts };
        if (other.ts !== ts)
          return `The transaction that started at ${startTs} committed ${other.key} at ${other.ts}, and ${key} at ${ts}.`;
        commits.set(startTs, other);
      }
    }
  }
  for (const [startTs, key] of rollbacks) {
    const commit = commits.get(startTs);
    // Where a commit record has been collected, a late status check leaves a rollback that does no harm.
    if (commit && commit.ts > safePoint)
      return `The transaction that started at ${startTs} committed ${commit.key} at ${commit.ts}, and was rolled back on ${key}.`;
  }
  return undefined;
}

/** A transaction that has ended on a key cannot be prewritten there again. */
function checkLockIsUndecided(key: string, row: Row): string | undefined {
  const fate = row.lock?.mutation && recordedFate(row, row.lock.startTs);
  return fate ? `${row.lock!.owner} has a lock on ${key}, where it is already ${fate.status}.` : undefined;
}

/**
 * No lock lies below the safe point, where the record that decides it may have been collected. Upstream's collector
 * relies on the commit window instead.
 */
function checkLockIsAboveSafePoint(key: string, { lock }: Row, { cluster, durable }: Store): string | undefined {
  if (!lock?.mutation || lock.startTs >= durable.safePoint || cluster.hasUpstreamCollection) return undefined;
  return `${lock.owner} has a lock on ${key} from ${lock.startTs}, below the safe point of ${durable.safePoint}.`;
}

/** A store that may compute commit timestamps has not forgotten a read. */
const maxTsCoversReads: ModelInvariant<TikvRules, Cluster, number> = {
  name: 'max-ts-covers-reads',
  always: true,
  keep: (server, role) => (role === 'store' ? (server as Store).volatile.maxTs : 0),
  check(_cluster, hostOf, _history, { server, before }) {
    if (before === 0) return undefined;
    const { maxTs, isMaxTsSynced } = (hostOf(server) as Store).volatile;
    return isMaxTsSynced && maxTs < before
      ? `${server} trusts a max_ts of ${maxTs}, after a read at ${before}.`
      : undefined;
  },
};

export const invariants: readonly ModelInvariant<TikvRules, Cluster>[] = [
  { name: 'records-agree', check: checkRecordsAgree },
  rowInvariant<Store>('locks-are-undecided', checkLockIsUndecided),
  rowInvariant('locks-lie-above-safe-point', checkLockIsAboveSafePoint),
  neverFalls('safe-point-never-falls', 'store', (store: Store) => store.durable.safePoint),
  maxTsCoversReads,
  boundNeverFalls(),
];
