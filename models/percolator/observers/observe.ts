import {
  again,
  call,
  type JobTransaction,
  type Process,
  retry,
  type Transact,
  type Value,
} from '../../../src/modelling';
import { ackKey, type Observer, purposeOf, type WatchedCell, type Worker } from './types';

export function isSpent({ memory }: Worker, maxRuns: number): boolean {
  return (memory.runs ?? 0) >= maxRuns;
}

/** Runs a notified cell's observers, each in a transaction of its own. Clears the hint if all of them committed. */
export function* observeCell(worker: Worker, transact: Transact, cell: WatchedCell, maxRuns: number): Process<boolean> {
  const { memory } = worker;
  let observedAt = Number.POSITIVE_INFINITY;
  for (const observer of cell.observers) {
    if (isSpent(worker, maxRuns)) return false;
    memory.runs = (memory.runs ?? 0) + 1;
    const outcome = yield* transact(memory.runs, (transaction) => {
      observedAt = Math.min(observedAt, transaction.startTs!);
      return runIfChanged(worker, transaction, cell, observer);
    });
    const unsent = memory.toNotify;
    memory.toNotify = undefined;
    if (outcome === 'aborted') worker.probe('observer transaction aborted');
    if (outcome !== 'committed') return false;
    // A transaction that wrote nothing has no commit to send them with.
    if (unsent && !(yield* worker.rules.sendWeakNotifications(worker, unsent, yield* worker.rules.timestamp(worker)))) {
      return false;
    }
  }
  yield* call(cell.tablet, { type: 'clear-notify', key: cell.key, observedAt });
  return true;
}

function* runIfChanged(
  worker: Worker,
  transaction: JobTransaction,
  cell: WatchedCell,
  observer: Observer,
): Process<void> {
  const { key } = cell;
  const { store } = transaction;
  const startTs = transaction.startTs!;
  let value: Value | null = null;
  if (cell.weak) {
    worker.probe('weak observer ran');
  } else {
    const ack = Number((yield* store.read(ackKey(key, observer))) ?? worker.cluster.loadedAt);
    // Reading the cell waits out its lock, so that every write record below the snapshot is there to be counted.
    value = yield* store.read(key);
    const changes = yield* changesBetween(cell, ack, startTs);
    if (changes === 0) return worker.probe('notified cell had nothing new');
    if (changes > 1) worker.probe('changes collapsed into one run');
    yield* worker.rules.acknowledge(store, ackKey(key, observer), startTs);
  }
  transaction.declare(purposeOf(key, observer));
  yield* observer.run(store, {
    key,
    value,
    has: (other) => worker.cluster.keys.has(other),
    notify: (other) => queueWeakNotification(worker, other),
  });
}

function changesBetween({ tablet, key }: WatchedCell, after: number, upTo: number): Process<number> {
  return retry(null, function* () {
    const reply = yield* call(tablet, { type: 'count-changes', key, after, upTo });
    return reply === 'timeout' ? again(null) : reply;
  });
}

function queueWeakNotification({ cluster, memory }: Worker, key: string): void {
  if (!cluster.watchedByKey.get(key)?.weak) throw new Error(`no weak observer watches ${JSON.stringify(key)}`);
  memory.toNotify = [...new Set(memory.toNotify).add(key)];
}
