import type { Atom } from '../../history/observed';
import { type Dependencies, RW, WW } from './dependencies';
import { NONE } from './digraph';
import type { KeyLog } from './keys';
import { KeyVersions, type Version, type Write } from './versions';

/** Draws the dependencies on one list, and reports its flaws. */
export function traceList(log: KeyLog, dependencies: Dependencies): void {
  const list = new ListVersions(log, dependencies);
  const last = list.traceLongestRead();
  list.traceReads();
  const unread: Version[] = [];
  for (const version of list.versions) {
    if (!version.tookEffect || version.shown > version.lastWrite!.rank) continue;
    // An append that nobody read comes after every append that somebody read.
    dependencies.add(last.writer, version.writer, WW, log.index);
    if (version.shown === 0) unread.push(version);
  }
  if (list.isSound) list.order(last, unread);
}

/** The longest read of a list gives the order of its appends. Every other read must be a prefix of it. */
class ListVersions extends KeyVersions {
  /** False if the longest read is flawed, so that it says nothing reliable about who missed which append. */
  isSound = true;
  private readonly longest = this.log.longest ?? { values: [], reader: NONE };
  /** The append behind each element of the longest read. */
  private readonly appends: (Write | undefined)[] = [];

  /** Returns the last version that the longest read shows. */
  traceLongestRead(): Version {
    const { dependencies, log } = this;
    const { values, reader } = this.longest;
    let last = this.initial;
    let aborted: Write | undefined;
    for (let position = 0; position < values.length; position++) {
      const value = values[position];
      const write = this.writes.get(value);
      this.appends.push(write);
      if (write === undefined || write.position !== NONE) {
        this.report(write === undefined ? 'garbage-read' : 'duplicate-elements', [reader], value);
        this.isSound = false;
        continue;
      }
      write.position = position;
      const { version } = write;
      if (!version.tookEffect) {
        this.reportIfAborted(write, reader);
        aborted = write;
        this.isSound = false;
        continue;
      }
      if (aborted !== undefined) {
        this.report('dirty-update', [version.writer, aborted.version.writer, reader], value, aborted.value);
        aborted = undefined;
      }
      if (write.rank !== version.shown++ && this.isSound) this.reportSkippedAppend(write);
      dependencies.add(last.writer, version.writer, WW, log.index);
      last = version;
    }
    return last;
  }

  traceReads(): void {
    const { operations, owners } = this.log;
    let transaction = NONE;
    /** The transaction's previous read, and where in the log its appends since then begin. */
    let previous: readonly Atom[] | undefined;
    let since = 0;
    let hasAppended = false;
    let lengthRead = 0;
    for (let i = 0; i < operations.length; i++) {
      const operation = operations[i];
      if (owners[i] !== transaction) {
        transaction = owners[i];
        previous = undefined;
        since = i;
        hasAppended = false;
        lengthRead = 0;
      }
      if (operation.kind !== 'read-list') {
        hasAppended = true;
        if (lengthRead > 0) this.checkNotForeseen(operation.value!, transaction, lengthRead);
        continue;
      }
      const { values } = operation;
      if (!this.continues(values, previous, since, i)) {
        const appended = operations.slice(since, i).flatMap((own) => (own.kind === 'append' ? [own.value] : []));
        // With no earlier read, all that is known is how the list must end.
        this.report('internal', [transaction], values, [...(previous ?? ['…']), ...appended]);
      }
      if (startsWith(this.longest.values, values)) {
        this.tracePrefix(values, transaction, hasAppended);
        lengthRead = Math.max(lengthRead, values.length);
      } else this.traceOtherOrder(values, transaction);
      previous = values;
      since = i + 1;
    }
  }

  private checkNotForeseen(value: Atom, transaction: number, lengthRead: number): void {
    const { position } = this.writes.get(value)!;
    if (position !== NONE && position < lengthRead) this.report('future-read', [transaction], value);
  }

  /** Whether a read is the previous one, if any, followed by the appends at `from` up to `to` in the log. */
  private continues(values: readonly Atom[], previous: readonly Atom[] | undefined, from: number, to: number): boolean {
    const base = values.length - (to - from);
    if (base < 0) return false;
    for (let i = from; i < to; i++) {
      const own = this.log.operations[i];
      if (own.kind === 'append' && own.value !== values[base + i - from]) return false;
    }
    return previous === undefined || (previous.length === base && startsWith(values, previous));
  }

  private tracePrefix(values: readonly Atom[], reader: number, hasAppended: boolean): void {
    const { length } = values;
    let version = this.initial;
    if (length > 0) {
      const write = this.appends[length - 1];
      // A value that nobody wrote, or a repeat, has been reported and marks no version.
      if (write?.position !== length - 1) return;
      if (write.version.writer === reader || !this.readFrom(write, reader)) return;
      version = write.version;
    }
    if (hasAppended) return;
    this.observe(version, reader, this.writtenBy(reader), values);
    const next = length < this.appends.length ? this.appends[length] : undefined;
    if (next?.version.tookEffect && next.position === length) {
      this.dependencies.add(reader, next.version.writer, RW, this.log.index);
    }
  }

  private traceOtherOrder(values: readonly Atom[], reader: number): void {
    this.report('incompatible-order', [reader, this.longest.reader], values, this.longest.values);
    const seen = new Set<Atom>();
    for (const value of values) {
      const write = this.writes.get(value);
      if (write === undefined) this.report('garbage-read', [reader], value);
      else if (seen.has(value)) this.report('duplicate-elements', [reader], value);
      else this.reportIfAborted(write, reader);
      seen.add(value);
    }
  }

  private reportSkippedAppend({ version, value }: Write): void {
    this.isSound = false;
    for (const skipped of this.writes.values()) {
      if (skipped.version !== version || skipped.position !== NONE) continue;
      this.report('incompatible-order', [this.longest.reader, version.writer], value, skipped.value);
      return;
    }
  }
}

function startsWith(list: readonly Atom[], prefix: readonly Atom[]): boolean {
  if (prefix === list) return true;
  if (prefix.length > list.length) return false;
  for (let i = 0; i < prefix.length; i++) if (list[i] !== prefix[i]) return false;
  return true;
}
