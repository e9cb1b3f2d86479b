import type { Cell } from './cell-log';
import type { RunIndex } from './run-index';

/** One of the few steps that led to a violation. */
export interface Cause {
  readonly step: number;
  readonly text: string;
  readonly consequences: readonly string[];
  /** What it changed or, if nothing, what it saw. */
  readonly effect: string;
  /** Its part in the failure, where the rest does not say. */
  readonly note: string;
}

/** A column with more cells than this is cut to its newest. */
const MOST_CELLS = { usually: 3, ifDecisive: 10 };
const NEWEST_CELLS = 2;
const MOST_ROWS = 2;

/**
 * What a step changed on its server or, if it changed no row, what the rows that it took held. Older cells are left out,
 * unless one of the steps that are `told` made them. A decisive step is told in full, as it may have overlooked any of it.
 */
export function describeEffect(index: RunIndex, step: number, told: readonly number[], isDecisive = false): string {
  const listed = (cells: readonly Cell[]): string =>
    listCells(cells, told, isDecisive ? MOST_CELLS.ifDecisive : MOST_CELLS.usually);
  const { added = [], removed = [], line } = index.cells.edits.get(step) ?? {};
  const changed = index.cells.keysChangedAt(step);
  const sentences = changed.slice(0, MOST_ROWS).map((key) => {
    const [gains, loses] = [added, removed].map((cells) => listed(cells.filter((cell) => cell.key === key)));
    return `Row ${key} ${[loses && `loses ${loses}`, gains && `gains ${gains}`].filter(Boolean).join(', and ')}.`;
  });
  if (changed.length > MOST_ROWS) sentences.push(`So do ${changed.length - MOST_ROWS} more.`);
  const { node, message, step: taken } = index.entry(step);
  if (message && (changed.length === 0 || isDecisive) && index.keysAt(step).length <= MOST_ROWS) {
    for (const key of index.keysAt(step)) {
      const held = listed(index.cells.heldAt(key, step, node).filter(({ addedAt }) => addedAt < step));
      if (held) sentences.push(`Row ${key} keeps ${held}.`);
      else if (!changed.includes(key)) sentences.push(`Row ${key} stays empty.`);
    }
  }
  // Beside a changed row, a timestamp or a check after the run, the server's own state is only noise.
  const isNoise = !isDecisive && (changed.length > 0 || index.issuesTimestamps(step));
  if (line && !isNoise && step <= index.run.entries.length) {
    // What a server would say of itself while it is down means nothing.
    const [before, after] = [taken.do !== 'restart' && line.before, taken.do !== 'crash' && line.after];
    if (before && after) sentences.push(`On ${node}, "${before}" becomes "${after}".`);
    else if (before) sentences.push(`On ${node}, "${before}" ${taken.do === 'crash' ? 'is forgotten' : 'ends'}.`);
    else if (after) sentences.push(`On ${node}, "${after}" begins.`);
  }
  return sentences.join(' ');
}

/** Such as `data "3: 11", lock "3: T1"`, with the newest cells of each column first. */
function listCells(cells: readonly Cell[], told: readonly number[], most: number): string {
  const newestFirst = cells.toSorted((a, b) => b.addedAt - a.addedAt);
  return [...new Set(cells.map(({ column }) => column))]
    .map((column) => {
      const all = newestFirst.filter((cell) => cell.column === column);
      const shown = all.filter(({ addedAt }, at) => all.length <= most || at < NEWEST_CELLS || told.includes(addedAt));
      const others = all.length - shown.length;
      return `${column} ${shown.map(({ text }) => `"${text}"`).join(' ')}${others > 0 ? ` (and ${others} more)` : ''}`;
    })
    .join(', ');
}
