import { all, call, type Process, type Store } from '../../../src/modelling';
import type { ObservedRow, Worker } from './types';

/** The rules of observers, which run only under a workload that registers some. */

/**
 * Called as a row is locked, under a workload with observers. Sets the hint of a watched row. The hint is set with the
 * lock, so that no crash can come between a change and its notification.
 */
export function notifyOnPrewrite(row: ObservedRow, startTs: number): void {
  if (row.notify !== undefined && !row.weak) row.notify = startTs;
}

/**
 * Called when a worker looks into a notified cell. Gives the number of commits above `after`, up to `upTo`. A change
 * counts by its commit timestamp: one that began before the last run may have committed after it.
 */
export function countChanges({ write }: ObservedRow, after: number, upTo: number): number {
  let count = 0;
  for (let index = write.length - 1; index >= 0 && write[index].commitTs > after; index--) {
    if (write[index].commitTs <= upTo) count++;
  }
  return count;
}

/**
 * Called in an observer's transaction, before its code runs. Writes the run's start timestamp to the ack cell. Two runs
 * for one change both write this cell, so the second either sees the first or conflicts with it.
 */
export function acknowledge(store: Store, ackKey: string, startTs: number): Process<void> {
  return store.write(ackKey, startTs);
}

/**
 * Called when a worker has observed a cell. Says whether the cell's hint may go. The hint has to outlive any change
 * that the snapshot `observedAt` missed, whether committed or under way.
 */
export function mayClearNotification(row: ObservedRow, observedAt: number): boolean {
  if (row.weak) return (row.notify ?? 0) <= observedAt;
  return row.lock === null && (row.write.at(-1)?.commitTs ?? 0) <= observedAt;
}

/**
 * Called as an observer's transaction commits, with every lock held and before the commit point. Says whether all the
 * notifications are known to have arrived. Notifications carry the commit timestamp, so only a run that can see the
 * sender's writes may clear them.
 */
export function* sendWeakNotifications(worker: Worker, keys: readonly string[], timestamp: number): Process<boolean> {
  const { watchedByKey } = worker.cluster;
  const calls = keys.map((key) => call(watchedByKey.get(key)!.tablet, { type: 'weak-notify', key, timestamp }));
  return !(yield* all(calls)).includes('timeout');
}
