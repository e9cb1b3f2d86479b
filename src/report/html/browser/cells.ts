import type { Change, RowView } from '../../../replay/store-changes';
import { partsOf, separatorAfter } from '../../cause/line-parts';
import { notationIn } from '../../notation';
import { type Child, legend, panel, type Tag, table, tableRow, titled, wide } from '../tags';
import type { RunView } from '../view';
import type { Cursor } from './cursor';
import { clamp, classes, counted, fill, h } from './dom';
import { isNamedIn, sceneEndingAt } from './landmarks';

const MOST_ROWS = 12;
const MOST_CELLS = 5;

interface Cell {
  readonly text: string;
  /** 0 for a cell that was there at the start. */
  readonly writtenAt: number;
}

const textOf = ({ text }: Cell): string => text;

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

/** Each key's columns after the selected step, with what that step, or the scene that it ends, added and removed. */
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
  filter.addEventListener('keydown', ({ key }) => {
    if (key !== 'Escape') return;
    filter.value = '';
    draw();
  });
  const subtitle = h('span');
  let anchor = 0;

  const draw = (): void => {
    const scene = sceneEndingAt(run, cursor.step);
    const since = Math.max(0, (scene?.step ?? cursor.step) - 1);
    const steps = run.steps.slice(since, cursor.step);
    store.seek(since);
    // What each slot that has changed held before.
    const before = new Map(
      steps.flatMap(({ changes = [] }) => changes.map(({ slot }) => [slot, store.slots[slot].map(textOf)] as const)),
    );
    store.seek(cursor.step);
    const isTouched = ({ key, columns }: RowView): boolean =>
      steps.some(({ keys }) => keys?.includes(key)) || columns.some(({ slot }) => before.has(slot));
    const matching = rows.filter(({ key }) => key.toLowerCase().includes(filter.value.trim().toLowerCase()));
    const touched = matching.findIndex(isTouched);
    if (touched >= 0 && (touched < anchor || touched >= anchor + MOST_ROWS)) anchor = touched - MOST_ROWS / 2;
    anchor = clamp(anchor, 0, matching.length - MOST_ROWS);
    const shown = matching.filter(
      (row, index) => (index >= anchor && index < anchor + MOST_ROWS) || isTouched(row) || isNamedIn(scene, row.key),
    );
    const names = [...new Set(shown.flatMap(({ columns }) => columns.map(({ name }) => name)))];
    const down = (server: string): Child => {
      const outages = run.lanes.find(({ name }) => name === server)?.outages ?? [];
      const isDown = outages.some(({ from, to = Number.POSITIVE_INFINITY }) => from <= cursor.step && cursor.step < to);
      return isDown && h('span', { class: 'mark bad' }, '✕ down');
    };
    const line = (row: RowView): Tag => {
      const columns = names.map((name) => {
        const slot = row.columns.find((column) => column.name === name)?.slot;
        const held = slot !== undefined && column(store.slots[slot], before.get(slot), cursor);
        return h('td', { 'data-column': name }, held);
      });
      return tableRow([h('b', {}, row.key), ' ', h('small', {}, row.server), down(row.server)], columns, {
        class: classes(
          isTouched(row) && 'touched',
          isNamedIn(scene, row.key) && 'named',
          row.key === run.finding?.key && 'suspect',
        ),
        'data-key': row.key,
      });
    };
    // Servers that say the same share a line, unless one has just changed or is down.
    const said = Map.groupBy(
      servers.filter(({ name, slot }) => store.slots[slot][0]?.text || before.has(slot) || down(name)),
      ({ name, slot }) => (before.has(slot) || down(name) ? slot : store.slots[slot][0]?.text),
    );
    fill(subtitle, `after this ${scene ? 'scene' : 'step'}`);
    fill(
      body,
      shown.length > 0 &&
        h('div', { style: `min-width:${3.75 * (1 + names.length)}rem` }, table(['key', ...names], shown.map(line))),
      rows.length + servers.length === 0 && h('p', { class: 'note' }, 'No state was recorded for this run.'),
      shown.length < rows.length && h('p', { class: 'note' }, `${shown.length} of ${counted(rows.length)} rows`),
      [...said.values()].map(([{ name, slot }, ...alike]) =>
        h(
          'p',
          { class: 'server-line' },
          h('b', {}, [name, ...alike.map((other) => other.name)].join(', ')),
          down(name),
          ' ',
          serverLine(store.slots[slot][0]?.text ?? '', before.get(slot)),
        ),
      ),
    );
    bringIntoView(body.closest('.wide')!);
  };
  cursor.onMove(draw);
  const cause = run.captions.length > 0 ? 'this step, or by the scene that it ends' : 'this step';
  const added = run.steps.flatMap(({ changes = [] }) => changes.flatMap((change) => change.added));
  return panel(
    'cells',
    [titled('Cells', [subtitle, '; choose one to see it written']), rows.length > MOST_ROWS && filter],
    wide(body),
    legend([
      [h('ins', {}, '+ cell'), `added by ${cause}`],
      [h('del', {}, 'cell'), `removed by ${cause}`],
      [h('span', { class: 'touched' }, 'row'), `read or written by ${cause}`],
      run.finding?.key !== undefined && [h('span', { class: 'suspect' }, h('b', {}, 'key')), 'the key at fault'],
      ...run.notation.columns,
      ...notationIn([...run.store.initial.flat(), ...added].join('\n')),
    ]),
  );
}

/** Scrolls the cells, and not the page. Where not all fits, a row that the caption names wins, and then a changed cell. */
function bringIntoView(frame: Element): void {
  const view = frame.getBoundingClientRect();
  const top = view.top + (frame.querySelector('thead')?.clientHeight ?? 0);
  const left = view.left + (frame.querySelector('th')?.clientWidth ?? 0);
  const nearest = (start: number, end: number): number => Math.min(start, Math.max(0, end));
  for (const selector of ['.server-line :is(ins, del)', 'tr.touched', 'td :is(ins, del)', 'tr.named']) {
    for (const target of [...frame.querySelectorAll(selector)].reverse()) {
      const box = target.getBoundingClientRect();
      frame.scrollTop += nearest(box.top - top - 1, box.bottom + 1 - view.top - frame.clientHeight);
      if (target.closest('td')) frame.scrollLeft += nearest(box.left - left, box.right - view.left - frame.clientWidth);
    }
  }
}

/** What was taken out of the line is struck out, before what was put in. */
function serverLine(line: string, earlier: readonly string[] = [line]): Child {
  const [now, before] = [partsOf(line), partsOf(earlier[0] ?? '')];
  const drawn = now.map((part) => h(before.includes(part) ? 'span' : 'ins', {}, part) as HTMLElement);
  const firstNew = now.findIndex((part) => !before.includes(part));
  const gone = before.filter((part) => !now.includes(part)).map((part) => h('del', {}, part));
  drawn.splice(firstNew < 0 ? now.length : firstNew, 0, ...gone);
  return drawn.map((part, index) => [index > 0 && separatorAfter(drawn[index - 1].textContent!), part]);
}

/** Each cell links to the step that wrote it. Old cells fold away, but never one that has just changed. */
function column(cells: readonly Cell[], before: readonly string[] | undefined, cursor: Cursor): Child {
  const [now, old] = [cells.map(textOf), new Set(before)];
  const drawn = cells.map(({ text, writtenAt }): HTMLElement => {
    if (writtenAt === 0) return h('div', {}, text);
    const link = cursor.link(writtenAt, { title: `Written at step ${writtenAt}` }, text);
    return h(before && !old.has(text) ? 'ins' : 'div', {}, link);
  });
  // A cell that has gone stands before the next of its neighbours that remains.
  let place = now.length;
  for (const text of before?.toReversed() ?? []) {
    if (now.includes(text)) place = now.indexOf(text);
    else drawn.splice(place, 0, h('del', {}, text));
  }
  const open = Math.max(MOST_CELLS, drawn.findLastIndex((cell) => cell.matches('ins, del')) + 1);
  if (drawn.length <= open + 1) return drawn;
  return [
    drawn.slice(0, open),
    h('details', {}, h('summary', {}, `${counted(drawn.length - open)} older`), drawn.slice(open)),
  ];
}
