import { observeLists } from '../check/appends';
import { observe } from '../check/as-registers';
import { RunOrder } from '../check/run-order';
import { WriteIndex } from '../check/writes';
import type { ObservedTransaction } from '../history/observed';
import type { TracedRun } from '../replay/replay';

/**
 * A run as a Jepsen history: list-append if it holds only appends and reads, and otherwise registers whose values are
 * the tags. The read that an append makes is kept, since it is what shows a lost update.
 */
export function exportedHistory({ setup, history }: Pick<TracedRun, 'setup' | 'history'>): ObservedTransaction[] {
  const operations = setup.transactions.flatMap((transaction) => transaction.operations);
  const isListAppend =
    setup.initial.size === 0 &&
    operations.every(({ op }) => op === 'append' || op === 'r' || op === 's' || op === 'abort');
  const all = isListAppend
    ? observeLists(history)
    : observe(history, new RunOrder(history, new WriteIndex(history)).sources());
  return all.filter((transaction) => transaction.operations.length > 0);
}
