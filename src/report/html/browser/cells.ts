import type { Change, RowView } from '../../../replay/store-changes';
import { partsOf, separatorAfter } from '../../cause/line-parts';
import { type Child, legend, panel, type Tag, table, tableRow, titled, wide } from '../tags';
import type { RunView } from '../view';
import type { Cursor } from './cursor';
import { clamp, classes, counted, fill, h } from './dom';

const MOST_ROWS = 12;
const MOST_CELLS = 5;

interface Cell {
  readonly text: string;
  /** 0 for a cell that was there at the start. */
  readonly writtenAt: number;
}

/** The servers' state at any step, reached by applying or undoing the changes on the way. */
class Store {
  readonly slots: Cell[][];
  /** For each change that has been applied, the cells that it replaced. */
  private readonly replaced = new Map<Change, Cell[]>();
  private step = 0;

  constructor(private readonly run: RunView) {
    this.slots = run.store.initial.map((texts) => texts.map((text) => ({ text, writtenAt: 0 })));
  }

  seek(step: number): void {
    while (this.step < step) {
      for (const change of this.run.steps[this.step++].changes ?? []) {
        const { slot, at, removed, added } = change;
        const old = this.slots[slot].splice(at, removed.length);
        // A splice takes out and puts back whatever lies between two changes.
        const now = added.map((text) => old.find((cell) => cell.text === text) ?? { text, writtenAt: this.step });
        this.slots[slot].splice(at, 0, ...now);
        this.replaced.set(change, old);
      }
    }
    while (this.step > step) {
      for (const change of this.run.steps[--this.step].changes ?? []) {
        this.slots[change.slot].splice(change.at, change.added.length, ...this.replaced.get(change)!);
      }
    }
  }
}

/** Each key's columns after the selected step, with what that step added and removed. */
export function cells(run: RunView, cursor: Cursor): Tag {
  const { rows, servers } = run.store;
  const store = new Store(run);
  const body = h('div');
  const filter = h('input', {
    type: 'search',
    placeholder: 'Find a key',
    'aria-label': 'Find a key',
    input: () => draw(),
  });
  let anchor = 0;

  const draw = (): void => {
    store.seek(cursor.step);
    const step = run.steps[cursor.step - 1];
    const changes = new Map(step?.changes?.map((change) => [change.slot, change]));
    const isTouched = ({ key, columns }: RowView): boolean =>
      step?.keys?.includes(key) || columns.some(({ slot }) => changes.has(slot));
    const matching = rows.filter(({ key }) => key.toLowerCase().includes(filter.value.trim().toLowerCase()));
    const touched = matching.findIndex(isTouched);
    if (touched >= 0 && (touched < anchor || touched >= anchor + MOST_ROWS)) anchor = touched - MOST_ROWS / 2;
    anchor = clamp(anchor, 0, matching.length - MOST_ROWS);
    const shown = matching.filter((row, index) => (index >= anchor && index < anchor + MOST_ROWS) || isTouched(row));
    const names = [...new Set(shown.flatMap(({ columns }) => columns.map(({ name }) => name)))];
    const down = (server: string): Child => {
      const outages = run.lanes.find(({ name }) => name === server)?.outages ?? [];
      const isDown = outages.some(({ from, to = Number.POSITIVE_INFINITY }) => from <= cursor.step && cursor.step < to);
      return isDown && h('span', { class: 'mark bad' }, '✕ down');
    };
    const line = (row: RowView): Tag => {
      const columns = names.map((name) => {
        const slot = row.columns.find((column) => column.name === name)?.slot;
        const held = slot !== undefined && column(store.slots[slot], changes.get(slot), cursor);
        return h('td', { 'data-column': name }, held);
      });
      return tableRow([h('b', {}, row.key), ' ', h('small', {}, row.server), down(row.server)], columns, {
        class: classes(isTouched(row) && 'touched', row.key === run.finding?.key && 'suspect'),
        'data-key': row.key,
      });
    };
    // Servers that say the same share a line, unless one has just changed or is down.
    const said = Map.groupBy(
      servers.filter(({ name, slot }) => store.slots[slot][0]?.text || changes.has(slot) || down(name)),
      ({ name, slot }) => (changes.has(slot) || down(name) ? slot : store.slots[slot][0]?.text),
    );
    fill(
      body,
      shown.length > 0 &&
        h('div', { style: `min-width:${68 + 84 * names.length}px` }, table(['key', ...names], shown.map(line))),
      rows.length + servers.length === 0 && h('p', { class: 'note' }, 'No state was recorded for this run.'),
      shown.length < rows.length && h('p', { class: 'note' }, `${shown.length} of ${counted(rows.length)} rows`),
      [...said.values()].map(([{ name, slot }, ...alike]) =>
        h(
          'p',
          { class: 'server-line' },
          h(
            'b',
            {},
            name,
            alike.map((other) => `, ${other.name}`),
          ),
          down(name),
          ' ',
          serverLine(store.slots[slot][0]?.text ?? '', changes.get(slot)),
        ),
      ),
    );
    bringIntoView(body.closest('.wide')!);
  };
  cursor.onMove(draw);
  return panel(
    'cells',
    [titled('Cells', 'after this step; choose one to see it written'), rows.length > MOST_ROWS && filter],
    wide(body),
    legend([
      [h('ins', {}, '+ cell'), 'added by this step'],
      [h('del', {}, 'cell'), 'removed by this step'],
      [h('span', { class: 'touched' }, 'row'), 'read or written by this step'],
      run.finding?.key !== undefined && [h('span', { class: 'suspect' }, h('b', {}, 'key')), 'the key at fault'],
      ...run.notation.columns,
    ]),
  );
}

/** Scrolls the cells, and not the page, to what the step changed or else to the row that it read. */
function bringIntoView(frame: Element): void {
  const target =
    frame.querySelector('td :is(ins, del)') ?? frame.querySelector('.touched th') ?? frame.querySelector('ins, del');
  if (!target) return;
  const [box, view] = [target.getBoundingClientRect(), frame.getBoundingClientRect()];
  const top = view.top + (frame.querySelector('thead')?.clientHeight ?? 0);
  if (box.top < top || box.bottom > view.bottom) frame.scrollTop += box.top - top - 8;
  if (!target.closest('td')) return;
  const left = view.left + frame.querySelector('th')!.clientWidth;
  if (box.left < left || box.right > view.right) frame.scrollLeft += box.left - left - 8;
}

/** What the step took out of the line is struck out, before what it put in. */
function serverLine(line: string, change: Change | undefined): Child {
  const [now, before] = [partsOf(line), partsOf(change ? (change.removed[0] ?? '') : line)];
  const drawn = now.map((part) => h(before.includes(part) ? 'span' : 'ins', {}, part) as HTMLElement);
  const firstNew = now.findIndex((part) => !before.includes(part));
  const gone = before.filter((part) => !now.includes(part)).map((part) => h('del', {}, part));
  drawn.splice(firstNew < 0 ? now.length : firstNew, 0, ...gone);
  return drawn.map((part, index) => [index > 0 && separatorAfter(drawn[index - 1].textContent!), part]);
}

/** Each cell links to the step that wrote it. Old cells fold away, but never one that has just changed. */
function column(cells: readonly Cell[], change: Change | undefined, cursor: Cursor): Child {
  const { at = 0, added = [], removed = [] } = change ?? {};
  const drawn = cells.map(({ text, writtenAt }): HTMLElement => {
    if (writtenAt === 0) return h('div', {}, text);
    const link = cursor.link(writtenAt, { title: `Written at step ${writtenAt}` }, text);
    return h(writtenAt === cursor.step ? 'ins' : 'div', {}, link);
  });
  const gone = removed.filter((text) => !added.includes(text));
  drawn.splice(at + added.length, 0, ...gone.map((text) => h('del', {}, text)));
  const open = Math.max(MOST_CELLS, at + added.length + removed.length);
  if (drawn.length <= open + 1) return drawn;
  return [
    drawn.slice(0, open),
    h('details', {}, h('summary', {}, `${counted(drawn.length - open)} older`), drawn.slice(open)),
  ];
}
