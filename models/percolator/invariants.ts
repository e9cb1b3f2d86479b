import { type Host, type ModelInvariant, rowInvariant } from '../../src/modelling';
import { boundNeverFalls } from './oracle';
import type { PercolatorRules } from './rules';
import type { Cluster, Row, Tablet } from './types';

function checkRecordsHaveData(cluster: Cluster, hostOf: (server: string) => Host): string | undefined {
  for (const { address, keys } of cluster.tablets) {
    for (const key of keys) {
      const { data, write } = (hostOf(address) as Tablet).peek(key);
      if (write.every(({ startTs }, at) => data[at]?.startTs === startTs)) continue;
      const versions = new Set(data.map(({ startTs }) => startTs));
      const dangling = write.find(({ startTs }) => !versions.has(startTs));
      if (dangling)
        return `The write record of ${key} at ${dangling.commitTs} names data at ${dangling.startTs}, but there is none.`;
    }
  }
  return undefined;
}

/** Writers of one key do not overlap: each began after the one before it had committed. */
function checkWritersTakeTurns(key: string, { lock, write }: Readonly<Row>): string | undefined {
  const next = lock ?? write.at(-1);
  const previous = write.at(lock ? -1 : -2);
  if (next === undefined || previous === undefined || next.startTs > previous.commitTs) return undefined;
  return `The transaction that started at ${next.startTs} has written ${key}, over a commit at ${previous.commitTs}.`;
}

/** Whoever finds a lock may have to roll it forward. */
function checkLockHasData(key: string, { lock, data }: Readonly<Row>): string | undefined {
  if (lock === null || data.findLast(({ startTs }) => startTs === lock.startTs)) return undefined;
  return `${lock.owner} has a lock on ${key}, but no data there.`;
}

export const invariants: readonly ModelInvariant<PercolatorRules, Cluster>[] = [
  { name: 'records-have-data', check: checkRecordsHaveData },
  rowInvariant<Tablet>('writers-take-turns', checkWritersTakeTurns),
  rowInvariant<Tablet>('locks-have-data', checkLockHasData),
  boundNeverFalls(),
];
