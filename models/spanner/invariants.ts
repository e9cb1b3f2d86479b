import { type ModelInvariant, neverFalls, rowInvariant } from '../../src/modelling';
import type { SpannerRules } from './rules';
import type { Cluster, Group, Row } from './types';

/** The paper's monotonicity invariant: within a group, timestamps rise, even across leaders. */
function checkTimestampsRise(key: string, { cells }: Row): string | undefined {
  const { ts } = cells.at(-1)!;
  const previous = cells.at(-2)?.ts ?? -1;
  return ts <= previous ? `${key} was written at ${ts}, after it had been written at ${previous}.` : undefined;
}

function checkMaxTsCoversWrites(key: string, { cells }: Row, { durable }: Group): string | undefined {
  const { ts } = cells.at(-1)!;
  return ts > durable.maxTs ? `${key} was written at ${ts}, yet its group may assign ${durable.maxTs + 1}.` : undefined;
}

function checkLocksExclude(key: string, { writer, readers }: Row): string | undefined {
  const reader = writer && readers.find((each) => each !== writer);
  return reader ? `${writer} has a write lock on ${key}, while ${reader} has a read lock.` : undefined;
}

/** A logged transaction may have committed, so nothing can take its locks. */
function checkRecordsHoldLocks(key: string, { writer }: Row, { durable }: Group): string | undefined {
  for (const { owner, record } of durable.holders) {
    if (owner !== writer && record?.writes.some((write) => write.key === key))
      return `${owner} has logged a write of ${key}, but does not hold its lock.`;
  }
  return undefined;
}

export const invariants: readonly ModelInvariant<SpannerRules, Cluster>[] = [
  rowInvariant<Group>('timestamps-rise', checkTimestampsRise),
  rowInvariant('max-timestamp-covers-writes', checkMaxTsCoversWrites),
  neverFalls('max-timestamp-never-falls', 'group', (group: Group) => group.durable.maxTs),
  rowInvariant<Group>('locks-exclude', checkLocksExclude),
  rowInvariant('records-hold-locks', checkRecordsHoldLocks),
];
