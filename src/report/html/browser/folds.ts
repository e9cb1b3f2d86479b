import type { Lane, RunView } from '../view';
import { starredSteps } from './landmarks';

/** A run with more steps than this opens folded. */
const MOST_STEPS_UNFOLDED = 40;
const SHORTEST_FOLD = 3;

/** A row of the diagram. `first` and `last` are the steps that it stands for or, for a remark, comes after. */
export interface Row {
  readonly kind: 'step' | 'fold' | 'end of run' | 'for ever';
  readonly first: number;
  readonly last: number;
}

/** Which steps have rows of their own. In a long failure, the stretches between those that led to it are folded. */
export class Folds {
  rows: Row[] = [];
  private folds: Row[] = [];

  constructor(private readonly run: RunView) {
    if (run.steps.length > MOST_STEPS_UNFOLDED) this.foldAll();
    else this.unfoldAll();
  }

  get isFolded(): boolean {
    return this.folds.length > 0;
  }

  /** `kept` is a further step to leave out in the open. */
  foldAll(kept = 0): void {
    const starred = starredSteps(this.run);
    const end = this.run.loop?.first ?? this.run.steps.length + 1;
    const open = [0, kept, ...starred, end].filter((step) => step <= end).sort((a, b) => a - b);
    const gaps = open.slice(1).map((next, index): Row => ({ kind: 'fold', first: open[index] + 1, last: next - 1 }));
    this.arrange(starred.length === 0 ? [] : gaps.filter(({ first, last }) => last - first + 1 >= SHORTEST_FOLD));
  }

  unfoldAll(): void {
    this.arrange([]);
  }

  /** Opens the fold that hides this step, and says whether there was one. */
  unfold(step: number): boolean {
    const others = this.folds.filter(({ first, last }) => step < first || step > last);
    if (others.length === this.folds.length) return false;
    this.arrange(others);
    return true;
  }

  /** The place of the row that shows or hides this step. */
  rowOf(step: number): number {
    return this.rows.findIndex(({ last }) => last >= step);
  }

  /** The places of the first row in which a node is down, and of the row after the last. */
  rowsOf({ from, to }: Lane['outages'][number]): [number, number] {
    return [this.rowOf(from) + 1, to === undefined ? this.rows.length : this.rowOf(to) + 1];
  }

  private arrange(folds: Row[]): void {
    const { steps, lastOwnStep, loop } = this.run;
    this.folds = folds;
    this.rows = [];
    for (let step = 1; step <= steps.length; step = this.rows.at(-1)!.last + 1) {
      const row = folds.find(({ first }) => first === step) ?? { kind: 'step', first: step, last: step };
      this.rows.push(row);
      if (row.first <= lastOwnStep && lastOwnStep <= row.last && lastOwnStep < steps.length) {
        this.rows.push({ ...row, kind: 'end of run' });
      }
    }
    if (loop) this.rows.push({ kind: 'for ever', first: steps.length, last: steps.length });
  }
}
