import { keysBetween, type ReplyOf, type RequestOf } from '../../src/modelling';
import { addRecord, dataAt, eraseData, lockedBy, newestRecord, recordOf } from './columns';
import type { Decided, Fate, Lock, Row, Tablet, TabletProtocol } from './types';

/** The single-row transactions that clients run on a tablet. */

type Request<Type extends keyof TabletProtocol> = RequestOf<TabletProtocol, Type>;
type Reply<Type extends keyof TabletProtocol> = ReplyOf<TabletProtocol, Type>;

/** Called for each request to a tablet. Passes it to its rule, and gives the reply. */
export function handleTabletRequest(tablet: Tablet, request: RequestOf<TabletProtocol>): unknown {
  const { rules } = tablet;
  const row = tablet.row(request.key);
  switch (request.type) {
    case 'get':
      return rules.readRow(tablet, row, request.startTs);
    case 'prewrite':
      return rules.prewriteConflict(tablet, row, request.startTs) ?? rules.lockRow(tablet, row, request);
    case 'commit':
      return rules.commitPrimaryRow(tablet, row, request);
    case 'secondary-commit':
    case 'roll-forward':
      rules.commitRow(tablet, row, request.startTs, request.commitTs);
      return 'done';
    case 'roll-back':
      rules.rollBackRow(tablet, row, request.startTs);
      return 'done';
    case 'status-check':
      return rules.primaryFate(tablet, row, request);
    case 'refresh':
      rules.refreshRow(tablet, row, request.startTs);
      return 'done';
    case 'scan': {
      const { keys } = tablet.cluster.tablets.find(({ address }) => address === tablet.name)!;
      return keysBetween(keys, request.key, request.to).filter((key) => rules.isListed(tablet.peek(key)));
    }
  }
}

/**
 * Called for a `get` request. Gives the version in the snapshot, or the lock that is in the way. A lock comes first,
 * even on a cell with no write record: its owner may commit below this snapshot.
 */
export function readRow(_tablet: Tablet, row: Row, startTs: number): Reply<'get'> {
  if (row.lock !== null && row.lock.startTs <= startTs) return lockedBy(row.lock);
  const record = newestRecord(row, startTs);
  return { status: 'read', version: record ? dataAt(row, record.startTs) : null };
}

/** Called for each row of a `scan` request. Says whether the scan has to read the row. */
export function isListed(row: Row): boolean {
  return row.lock !== null || row.write.length > 0;
}

/** Called first for a `prewrite` request. Gives the refusal, or `undefined` if the row may be locked. */
export function prewriteConflict(tablet: Tablet, row: Row, startTs: number): Reply<'prewrite'> | undefined {
  const newest = newestRecord(row, Number.POSITIVE_INFINITY);
  if (newest !== undefined && newest.commitTs >= startTs) {
    tablet.probe('write conflict');
    return { status: 'write-conflict', commitTs: newest.commitTs };
  }
  if (row.lock === null) return undefined;
  tablet.probe('prewrite met a lock');
  return lockedBy(row.lock);
}

/** Called for a `prewrite` request that has no conflict. Stores the data and the lock, and gives the reply. */
export function lockRow(tablet: Tablet, row: Row, request: Request<'prewrite'>): Reply<'prewrite'> {
  const { key, owner, startTs, primary, version } = request;
  row.data.push({ startTs, version });
  const wallTime = key === primary ? tablet.lease(owner, 'lock', tablet.cluster.lockTtl) : null;
  row.lock = { owner, startTs, primary, wallTime };
  return { status: 'prewritten' };
}

/**
 * Called for a `commit` request. Commits the row if it still has the transaction's lock, and says which. Committer and
 * cleaner both have to change the primary lock, so only one of them can win.
 */
export function commitPrimaryRow(tablet: Tablet, row: Row, { startTs, commitTs }: Request<'commit'>): Reply<'commit'> {
  if (row.lock?.startTs !== startTs) return 'lock-gone';
  tablet.commitPoint(row.lock.owner);
  tablet.rules.commitRow(tablet, row, startTs, commitTs);
  return 'committed';
}

/**
 * Called by `commitPrimaryRow`, and for a `secondary-commit` or `roll-forward` request. Adds the write record, and
 * unlocks. Only this transaction's lock goes: a late request must not erase a successor's.
 */
export function commitRow(_tablet: Tablet, row: Row, startTs: number, commitTs: number): void {
  addRecord(row, startTs, commitTs);
  if (row.lock?.startTs === startTs) row.lock = null;
}

/**
 * Called by `rollBackPrimary`, and for a `roll-back` request. Erases the transaction's lock and data, if the row has
 * that lock.
 */
export function rollBackRow(_tablet: Tablet, row: Row, startTs: number): void {
  if (row.lock?.startTs !== startTs) return;
  row.lock = null;
  eraseData(row, startTs);
}

/** Called for a `status-check` request. Gives the transaction's fate, after rolling it back if it is abandoned. */
export function primaryFate(tablet: Tablet, row: Row, { startTs, ownerIsDead }: Request<'status-check'>): Fate {
  const { rules } = tablet;
  const lock = rules.undecidedLock(row, startTs);
  if (lock === null) return rules.decidedFate(row, startTs);
  if (!rules.isAbandoned(tablet, lock, ownerIsDead)) return { status: 'undecided' };
  rules.rollBackPrimary(tablet, row, lock);
  return { status: 'rolled-back' };
}

/**
 * Called by `primaryFate`. Gives the transaction's own lock, or `null`. Other transactions' locks on the primary say
 * nothing about this one.
 */
export function undecidedLock(row: Row, startTs: number): Lock | null {
  return row.lock?.startTs === startTs ? row.lock : null;
}

/** Called by `primaryFate`. Gives the fate of a transaction whose primary lock is gone. */
export function decidedFate(row: Row, startTs: number): Decided {
  const record = recordOf(row, startTs);
  return record ? { status: 'committed', commitTs: record.commitTs } : { status: 'rolled-back' };
}

/**
 * Called by `primaryFate`. Says whether the lock's owner may be rolled back. A wrong suspicion costs an abort, never
 * safety.
 */
export function isAbandoned(tablet: Tablet, lock: Lock, ownerIsDead: boolean): boolean {
  const isStale = !ownerIsDead && lock.wallTime !== null && tablet.expired(lock.wallTime);
  if (ownerIsDead) tablet.probe('lock cleaned because its session ended');
  if (isStale) tablet.probe('lock cleaned because its wall time was old');
  return ownerIsDead || isStale;
}

/** Called by `primaryFate` for an abandoned lock. Ensures that the lock's owner can no longer commit. */
export function rollBackPrimary(tablet: Tablet, row: Row, lock: Lock): void {
  tablet.rules.rollBackRow(tablet, row, lock.startTs);
}

/** Called for a `refresh` request. Renews the wall time of the transaction's lock, if the row still has it. */
export function refreshRow(tablet: Tablet, row: Row, startTs: number): void {
  if (row.lock?.startTs !== startTs) return;
  row.lock.wallTime = tablet.lease(row.lock.owner, 'lock', tablet.cluster.lockTtl);
  tablet.probe('slow committer refreshed its lock');
}
