import type { Cell } from './cell-log';
import type { RunIndex } from './run-index';

const CELLS_OF_A_COLUMN = 2;
const MOST_ROWS = 2;

/** What a step changed on its server or, if it changed no row, what the rows that it took held. */
export function describeEffect(index: RunIndex, step: number): string {
  const { added = [], removed = [], line } = index.cells.edits.get(step) ?? {};
  const changed = index.cells.keysChangedAt(step);
  const sentences = changed.slice(0, MOST_ROWS).map((key) => {
    const [gains, loses] = [added, removed].map((cells) => listed(cells.filter((cell) => cell.key === key)));
    return `Row ${key} ${[loses && `loses ${loses}`, gains && `gains ${gains}`].filter(Boolean).join(', and ')}.`;
  });
  if (changed.length > MOST_ROWS) sentences.push(`So do ${changed.length - MOST_ROWS} more.`);
  const taken = index.entry(step).message ? index.keysAt(step) : [];
  if (changed.length === 0 && taken.length <= MOST_ROWS) {
    for (const key of taken) {
      const held = listed(index.cells.heldAt(key, step, index.entry(step).node));
      sentences.push(held ? `Row ${key} keeps ${held}.` : `Row ${key} stays empty.`);
    }
  }
  // Beside a changed row, a timestamp or a check after the run, the server's own state is only noise.
  if (line && changed.length === 0 && step <= index.run.entries.length && !index.issuesTimestamps(step)) {
    const node = index.entry(step).node;
    const { before, after } = line;
    sentences.push(
      before && after
        ? `On ${node}, "${before}" becomes "${after}".`
        : `On ${node}, "${before || after}" ${before ? 'ends' : 'begins'}.`,
    );
  }
  return sentences.join(' ');
}

/** Such as `data "3: 11", lock "3: T1"`: the newest cells of each column. */
function listed(cells: readonly Cell[]): string {
  const newestFirst = cells.toSorted((a, b) => b.addedAt - a.addedAt);
  return [...new Set(cells.map(({ column }) => column))]
    .map((column) => {
      const texts = newestFirst.filter((cell) => cell.column === column).map(({ text }) => `"${text}"`);
      const older = texts.length - CELLS_OF_A_COLUMN;
      return `${column} ${texts.slice(0, CELLS_OF_A_COLUMN).join(' ')}${older > 0 ? ` (and ${older} older)` : ''}`;
    })
    .join(', ');
}
