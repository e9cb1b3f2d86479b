import { includesSomeRealTime, isSerializable, type Level } from '../history/levels';
import { type Access, INITIAL_TAG, nameOf } from '../history/run';
import { partitionPoint } from '../support/collections';
import { writersBefore } from './graph/absences';
import type { Dependencies } from './graph/dependencies';
import { tookEffect } from './graph/keys';
import type { OpenRead, RunOrder } from './run-order';
import { badRead, forbiddenAt, type Violation } from './violation';
import { lastWrite } from './writes';

/**
 * Blames the first read of nothing that no order explains. The earlier ones are put down to the deletes that some order
 * gives them, and this one to its likeliest delete, which closes a cycle to show.
 */
export function unexplainedAbsence(order: RunOrder, level: Level): Violation {
  const { open } = order;
  const isExplained = (at: number): boolean => order.verdict({ level, open: open.slice(0, at + 1) }) !== 'fail';
  const count = partitionPoint(open.length - 1, isExplained);
  const [earlier, culprit] = [open.slice(0, count), open[count]];
  const reader = order.history.transactions[culprit.reader];
  const sorted = order.find({ level, open: earlier });
  if (sorted !== undefined) {
    const likeliest = sourcesIn(order, sorted, [culprit]);
    const assumed = sourcesIn(order, sorted, earlier);
    // A delete that only real time rules out makes for a milder anomaly.
    const untimed = isSerializable(level) ? 'serializable' : 'snapshot-isolation';
    const looser = includesSomeRealTime(level) && order.find({ level: untimed, open: [culprit], assumed });
    for (const [read, tag] of looser ? sourcesIn(order, looser, [culprit]) : likeliest) assumed.set(read, tag);
    const anomaly = order.anomaly(level, order.withUntimedAudit(), order.sources(assumed));
    if (anomaly?.transactions.includes(reader.id))
      return forbiddenAt(level, anomaly, `${anomaly.message} No other delete explains what was found absent.`);
  }
  const rest = `, but in no order that ${level} allows is ${culprit.read.key} absent for ${nameOf(reader.id)}.`;
  return badRead(level, reader, culprit.read, rest);
}

/** For each read, the tag of the newest delete before it in an order, or else that of the initial state if it will do. */
function sourcesIn(order: RunOrder, sorted: Dependencies, reads: readonly OpenRead[]): Map<Access, number> {
  const { transactions, initial } = order.history;
  const byKey = new Map<string, ReturnType<typeof writersBefore>>();
  const sources = new Map<Access, number>();
  for (const { reader, read } of reads) {
    const { key } = read;
    const deleters = (): number[] => order.writersOf(key).deleters.filter((at) => tookEffect(sorted.history, at));
    if (!byKey.has(key)) byKey.set(key, writersBefore(sorted, { setters: [], deleters: deleters() }));
    const [newest] = byKey.get(key)!(reader);
    if (newest !== undefined) sources.set(read, lastWrite(transactions[newest.writer], key)!.tag);
    else if (!initial.has(key)) sources.set(read, INITIAL_TAG);
  }
  return sources;
}
