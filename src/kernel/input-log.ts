/**
 * The inputs of a process that still matter: with its body and its arguments, they fix its state. The answer of
 * `overdue` is an input too, and so are a choice and a reading of the clock.
 */
export class InputLog<Entry = unknown> {
  readonly entries: Entry[] = [];

  /** `entryOf` gives equal entries for equal data. */
  constructor(public entryOf: (data: unknown) => Entry) {}

  add(kind: 'input' | 'overdue' | 'decided', data: unknown): void {
    this.entries.push(this.entryOf([kind, data]));
  }

  /** Puts all that a `retry` keeps in the place of the entries from `start` on. */
  fold(start: number, kind: 'attempt' | 'pause' | 'result', data: unknown, memory: unknown): void {
    while (this.entries.length > start) this.entries.pop();
    this.entries.push(this.entryOf([kind, data, memory]));
  }
}
