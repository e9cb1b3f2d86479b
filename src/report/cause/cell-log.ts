import type { StoredRun } from '../../replay/inspect';
import { addTo } from '../../support/collections';
import { changedParts } from './line-parts';

export interface Cell {
  readonly key: string;
  /** Replicas each have a row of the same key. */
  readonly server: string;
  readonly column: string;
  readonly text: string;
  /** 0 for a cell that was there at the start. */
  readonly addedAt: number;
  removedAt?: number;
}

interface Edit {
  readonly added: Cell[];
  readonly removed: Cell[];
  /** The parts of the server's line about itself that changed. */
  line?: { readonly before: string; readonly after: string };
}

/** The life of every cell of a run: the step that added it, and the step that removed it. */
export class CellLog {
  private readonly cellsByKey = new Map<string, Cell[]>();
  /** In the order of their steps. */
  readonly edits = new Map<number, Edit>();

  constructor({ store, footprints }: StoredRun) {
    const places = new Map(
      store.rows.flatMap(({ key, server, columns }) =>
        columns.map(({ name, slot }) => [slot, { key, server, column: name }]),
      ),
    );
    const add = (slot: number, text: string, addedAt: number): Cell => {
      const cell = { ...places.get(slot)!, text, addedAt };
      addTo(this.cellsByKey, cell.key, cell);
      return cell;
    };
    const slots = store.initial.map((texts, slot) => (places.has(slot) ? texts.map((text) => add(slot, text, 0)) : []));
    for (const [index, footprint] of footprints.entries()) {
      if (!footprint?.changes.length) continue;
      const edit: Edit = { added: [], removed: [] };
      this.edits.set(index + 1, edit);
      for (const { slot, at, added, removed } of footprint.changes) {
        if (!places.has(slot)) {
          edit.line = changedParts(removed[0] ?? '', added[0] ?? '');
          continue;
        }
        // A splice takes out and puts back whatever lies between two changes.
        const gone = slots[slot].slice(at, at + removed.length);
        const now = added.map((text) => {
          const kept = gone.findIndex((cell) => cell.text === text);
          return kept >= 0 ? gone.splice(kept, 1)[0] : add(slot, text, index + 1);
        });
        slots[slot].splice(at, removed.length, ...now);
        for (const cell of gone) cell.removedAt = index + 1;
        edit.removed.push(...gone);
        edit.added.push(...now.filter(({ addedAt }) => addedAt === index + 1));
      }
    }
  }

  /** Every cell that the row ever held, oldest first. */
  of(key: string): readonly Cell[] {
    return this.cellsByKey.get(key) ?? [];
  }

  /** What the row holds after a step, on one server or on all, oldest first. */
  heldAt(key: string, step: number, on?: string): Cell[] {
    return this.of(key).filter(
      ({ server, addedAt, removedAt = Number.POSITIVE_INFINITY }) =>
        server === (on ?? server) && addedAt <= step && step < removedAt,
    );
  }

  keysChangedAt(step: number): string[] {
    const { added = [], removed = [] } = this.edits.get(step) ?? {};
    return [...new Set([...added, ...removed].map(({ key }) => key))];
  }
}
