import { isFault } from '../../kernel/steps';
import { type Field, isInRow, overlap, rowPath } from '../../replay/state-watcher';
import { plainly, showField } from '../story';
import type { RunIndex } from './run-index';
import type { Rank, Selection } from './selection';

/** A step that uses more is scanning. */
const MOST_FIELDS = 24;

/** The fields that a step used in its first two rows. A step that takes more is a scan, and no single row explains it. */
export function rowsAt(index: RunIndex, step: number): Pick<Field, 'path'>[] {
  const rows = index.keysAt(step).slice(0, 2).map(rowPath);
  return index.usesAt(step).filter(({ path }) => rows.some((row) => overlap(row, path)));
}

/** Adds the steps that last wrote the fields which a step used. Of a fault that wiped one, it adds what was wiped too. */
export function addSources(
  index: RunIndex,
  step: number | undefined,
  rank: Rank,
  selection: Selection,
  uses: readonly Pick<Field, 'path'>[] = step ? index.usesAt(step) : [],
): void {
  for (const { path } of uses.slice(0, MOST_FIELDS)) {
    const source = index.sourceOf(step!, path);
    // Every timestamp rests on the one before.
    if (!source || (index.issuesTimestamps(source.step) && index.writesAt(source.step).length === 1)) continue;
    // A field is named if the model describes no change at that step, or leaves out a number on which the cause rests.
    const { model } = index;
    const edit = index.cells.edits.get(source.step);
    const isUntold = (write: Field): boolean =>
      rank === 'consequence' &&
      typeof write.value === 'number' &&
      !isInRow(write) &&
      !edit?.line?.after.match(/[\d+]+/g)?.some((text) => text === plainly(write.value, model.notation?.number));
    selection.add(source.step, rank);
    for (const write of source.writes.filter((each) => !edit || isUntold(each)))
      selection.add(source.step, rank, `It sets ${showField(write, model)}.`);
    const { step: taken } = index.entry(source.step);
    if (isFault(taken) || taken.do === 'restart') addSources(index, source.step, rank, selection, [{ path }]);
  }
}

/**
 * Where two transactions both changed a key, the step at which the later one was handed what the earlier had written,
 * and went on: its first change after that or, if it had fetched the row for that change, the fetch.
 */
export function addHandover(
  index: RunIndex,
  names: readonly string[],
  key: string,
  selection: Selection,
): number | undefined {
  const onKey = (name: string): number[] =>
    index.steps((_, step) => index.ownerOf(step) === name && index.keysAt(step).includes(key));
  const isChange = (step: number): boolean => index.cells.keysChangedAt(step).includes(key);
  const [won = 0, lost] = names
    .flatMap((name) => onKey(name).findLast(isChange) ?? [])
    .sort((a, b) => a - b)
    .slice(-2);
  if (lost === undefined) return undefined;
  const [winner, loser] = [won, lost].map((step) => index.ownerOf(step));
  const change = onKey(loser).find((step) => step > won && isChange(step))!;
  const fetch = onKey(loser).findLast((step) => step < change) ?? 0;
  const isFetch = fetch > won && ![...index.accesses.values()].includes(fetch);
  const handed = isFetch ? fetch : change;
  const what = `what ${winner} wrote to ${key} at step ${won}`;
  selection.add(won, 'violation');
  selection.add(change, 'violation');
  const note = isFetch ? `is handed ${what}, and goes on to write at step ${change}` : `writes, despite ${what}`;
  selection.add(handed, 'violation', `${loser} ${note}.`);
  return handed;
}
