import { hlcNow, hlcUpdate } from './clock';
import type { LatestRead, Range, Timestamp } from './types';

/** What a leaseholder remembers of reads, so that no write lands beneath one. */

/**
 * Called by `noteRead`, `uncertainRead` and `writeTimestamp`. Gives a timestamp no lower than any read of the key, and
 * who read there.
 */
export function latestRead({ volatile }: Range, key: string): LatestRead {
  return volatile.reads[`/${key}`] ?? { ts: volatile.lowWater, txn: null };
}

/**
 * Called by `get`, `noteRefresh` and `preventWrite`. Records a read, so that only `txn` can still write the key at
 * `ts`, and nobody below.
 */
export function noteRead(range: Range, key: string, ts: Timestamp, txn: string | null): void {
  const latest = range.rules.latestRead(range, key);
  hlcUpdate(range.durable, ts);
  if (ts > latest.ts) range.volatile.reads[`/${key}`] = { ts, txn };
  else if (ts === latest.ts && txn !== latest.txn) range.volatile.reads[`/${key}`] = { ts, txn: null };
}

/**
 * Called by `checkUnchanged`. Records the refresh. A transaction that has refreshed stands as if it had read at the new
 * timestamp.
 */
export function noteRefresh(range: Range, key: string, ts: Timestamp, txn: string): void {
  range.rules.noteRead(range, key, ts, txn);
}

/**
 * Called by `queryIntent` for a missing intent. Keeps the intent from landing at `ts` or below, by noting a read with
 * no owner. Such a read raises even the owner's write, which then cannot complete the commit at `ts`.
 */
export function preventWrite(range: Range, key: string, ts: Timestamp): void {
  range.rules.noteRead(range, key, ts, null);
}

/**
 * Called when a range restarts, and by the fault `lease-transfer`. Starts a new timestamp cache. A new leaseholder does
 * not know what was read, only that it all lies below the start of its lease.
 */
export function takeLease(range: Range): void {
  range.volatile = { lowWater: hlcNow(range.durable, range.now()), reads: {} };
}
