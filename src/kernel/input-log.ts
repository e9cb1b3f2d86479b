import { removeAt } from '../support/collections';

/**
 * The inputs of a process that still matter: with its body and its arguments, they fix its state. The answer of
 * `overdue` is an input too, and so are a choice and a reading of the clock.
 */
export class InputLog<Entry = unknown> {
  readonly entries: Entry[] = [];
  /** How many entries there have been, including those that were folded away. */
  count = 0;
  /** The branch of the process that is running, as a path such as `0.1.`. */
  branch = '';
  private readonly sources: { readonly number: number; readonly branch: string }[] = [];

  /** `entryOf` gives equal entries for equal data. */
  constructor(public entryOf: (data: unknown) => Entry) {}

  add(kind: 'input' | 'overdue' | 'decided', data: unknown): void {
    this.push([this.branch + kind, data]);
  }

  /** Puts all that a `retry` keeps in the place of its branch's entries, from the one numbered `start` on. */
  fold(start: number, kind: 'attempt' | 'pause' | 'result', data: unknown, memory: unknown): void {
    const { entries, sources, branch } = this;
    for (let at = sources.length - 1; at >= 0 && sources[at].number >= start; at--) {
      if (branch !== '' && !sources[at].branch.startsWith(branch)) continue;
      removeAt(entries, at);
      removeAt(sources, at);
    }
    this.push([branch + kind, data, memory]);
  }

  private push(data: unknown): void {
    this.entries.push(this.entryOf(data));
    this.sources.push({ number: this.count++, branch: this.branch });
  }
}
