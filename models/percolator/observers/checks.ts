import { type Breach, nameOf, type RunHistory, type TransactionRecord } from '../../../src/modelling';
import { recordOf } from '../columns';
import { type ObservedCluster, type ObservedRow, type ObservedTablet, type Observer, purposeOf } from './types';
import { MAX_RELIEF_PASSES } from './worker';

/** The promises of observers, judged before the audit, whose reads would roll a lost change forward. */

type HostOf = (server: string) => unknown;

/** What took effect on one cell, for one of its observers. Both lists are oldest first. */
interface WatchedCell {
  readonly key: string;
  readonly observer: Observer;
  readonly changes: readonly TransactionRecord[];
  readonly runs: readonly TransactionRecord[];
}

function rowOf(cluster: ObservedCluster, hostOf: HostOf, key: string): Readonly<ObservedRow> {
  return (hostOf(cluster.tabletOf(key)) as ObservedTablet).peek(key);
}

/** If a transaction's client never learnt the outcome, a write record on any of its keys shows that it committed. */
function tookEffect(
  cluster: ObservedCluster,
  hostOf: HostOf,
  { outcome, accesses, startTs }: TransactionRecord,
): boolean {
  if (outcome !== 'unknown') return outcome === 'committed';
  return accesses.some(({ kind, key }) => kind === 'write' && recordOf(rowOf(cluster, hostOf, key), startTs!));
}

function watchedCells(cluster: ObservedCluster, hostOf: HostOf, { transactions }: RunHistory): WatchedCell[] {
  const changes = new Map(cluster.watched.map(({ key }) => [key, new Set<TransactionRecord>()]));
  const runs = new Map<string | undefined, TransactionRecord[]>();
  for (const transaction of transactions) {
    if (!tookEffect(cluster, hostOf, transaction)) continue;
    for (const { kind, key } of transaction.accesses) if (kind === 'write') changes.get(key)?.add(transaction);
    if (!runs.has(transaction.purpose)) runs.set(transaction.purpose, []);
    runs.get(transaction.purpose)!.push(transaction);
  }
  return cluster.watched.flatMap(({ key, observers, weak }) =>
    (weak ? [] : observers).map((observer) => ({
      key,
      observer,
      changes: [...changes.get(key)!].sort((a, b) => a.commitTs! - b.commitTs!),
      runs: (runs.get(purposeOf(key, observer)) ?? []).sort((a, b) => a.startTs! - b.startTs!),
    })),
  );
}

/** Each committed run must see a change that the run before it did not. */
export function checkAtMostOnce(cluster: ObservedCluster, hostOf: HostOf, history: RunHistory): Breach | undefined {
  for (const { key, observer, changes, runs } of watchedCells(cluster, hostOf, history)) {
    let seen = 0;
    for (const [index, run] of runs.entries()) {
      const seenBefore = seen;
      while (seen < changes.length && changes[seen].commitTs! <= run.startTs!) seen++;
      if (seen > seenBefore) continue;
      if (seen === 0) {
        const message = `${nameOf(run.id)} ran ${observer.name} and committed, although ${key} had not changed.`;
        return { message, transactions: [run.id], key };
      }
      const [change, earlier] = [changes[seen - 1], runs[index - 1]];
      const message = `${nameOf(earlier.id)} and ${nameOf(run.id)} both ran ${observer.name} for ${nameOf(change.id)}'s change to ${key}, and both committed.`;
      return { message, transactions: [change.id, earlier.id, run.id], key };
    }
  }
  return undefined;
}

export function checkComeToRest(cluster: ObservedCluster, hostOf: HostOf): Breach | undefined {
  const cell = cluster.watched.find(({ key }) => rowOf(cluster, hostOf, key).notify !== null);
  if (cell === undefined) return undefined;
  const message = `With the faults over and no more changes coming in, ${cell.key} was still notified after a fresh worker had made up to ${MAX_RELIEF_PASSES} passes.`;
  return { message, transactions: [], key: cell.key };
}

/** The last change to each cell must lie within the snapshot of a committed run. */
export function checkCompleteness(cluster: ObservedCluster, hostOf: HostOf, history: RunHistory): Breach | undefined {
  for (const { key, observer, changes, runs } of watchedCells(cluster, hostOf, history)) {
    const change = changes.at(-1);
    if (change === undefined || change.commitTs! <= (runs.at(-1)?.startTs ?? 0)) continue;
    const message = `${nameOf(change.id)} committed a change to ${key} at ${change.commitTs}, but no notification is left and ${observer.name} never ran for it.`;
    return { message, transactions: [change.id], key };
  }
  return undefined;
}
