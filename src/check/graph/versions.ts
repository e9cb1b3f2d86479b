import { HistoryError } from '../../history/jepsen/error';
import { type Atom, isWrite } from '../../history/observed';
import { sortBy } from '../../support/collections';
import type { Flaw, FlawType } from './anomaly';
import { ASSUMED, type Chain, type Dependencies, RW, WR, WW } from './dependencies';
import { NONE } from './digraph';
import { type KeyLog, tookEffect } from './keys';

/** The state in which one transaction leaves one key. */
export class Version {
  lastWrite: Write | undefined = undefined;
  /** Who read this version, before writing the key themselves. */
  readers: number[] | undefined = undefined;
  /** The version whose writer read this one, and so must come straight after it. */
  successor: Version | undefined = undefined;
  isSuccessor = false;
  /** For a list: how many of its appends the longest read shows. */
  shown = 0;

  /** `writer` is NONE for the state before any write. */
  constructor(
    readonly writer: number,
    readonly tookEffect: boolean,
  ) {}
}

export interface Write {
  readonly value: Atom;
  readonly version: Version;
  /** How many writes to the key the same transaction made earlier. */
  readonly rank: number;
  /** For a list: the element's place in the longest read, or NONE. */
  position: number;
}

const NOBODY: readonly number[] = [];
/** What no dirty read explains. See `withoutDirtyElements`. */
const FLAWS_OF_WRITES: readonly FlawType[] = ['garbage-read', 'duplicate-elements', 'incompatible-order'];

/** The writes to one key, and the dependencies that lists and registers draw from them in the same way. */
export class KeyVersions {
  readonly initial = new Version(NONE, true);
  /** In the order of the log. */
  readonly versions: Version[] = [];
  readonly writes = new Map<Atom, Write>();
  private cursor = 0;

  constructor(
    readonly log: KeyLog,
    readonly dependencies: Dependencies,
  ) {
    const { operations, owners } = log;
    let version = this.initial;
    for (let i = 0; i < operations.length; i++) {
      const operation = operations[i];
      if (!isWrite(operation)) continue;
      if (version.writer !== owners[i]) {
        version = new Version(owners[i], tookEffect(dependencies.history, owners[i]));
        this.versions.push(version);
      }
      const { value } = operation;
      const earlier = this.writes.get(value);
      if (earlier !== undefined) {
        const message = `the value ${value} is written twice to key ${log.key}, so a read of it cannot be traced`;
        throw new HistoryError(message, [earlier.version.writer, version.writer]);
      }
      const rank = version.lastWrite === undefined ? 0 : version.lastWrite.rank + 1;
      version.lastWrite = { value, version, rank, position: NONE };
      this.writes.set(value, version.lastWrite);
    }
  }

  /** The version that a transaction writes, if any. Ask in the order of the log. */
  writtenBy(transaction: number): Version | undefined {
    const { versions } = this;
    while (this.cursor < versions.length && versions[this.cursor].writer < transaction) this.cursor++;
    const next = versions.at(this.cursor);
    return next?.writer === transaction ? next : undefined;
  }

  /** Draws the wr edge for a read of another transaction's write. False if nobody should have seen that write. */
  readFrom(write: Write, reader: number): boolean {
    const { dependencies, log } = this;
    const { version, value } = write;
    if (!version.tookEffect) {
      this.reportIfAborted(write, reader);
      return false;
    }
    dependencies.add(version.writer, reader, WR, log.index);
    if (write === version.lastWrite) return true;
    this.report('G1b', [reader, version.writer], value, version.lastWrite!.value);
    return false;
  }

  reportIfAborted({ version: { writer }, value }: Write, reader: number): void {
    if (this.dependencies.history.transactions[writer].outcome === 'aborted')
      this.report('G1a', [reader, writer], value);
  }

  /** Keeps the first flaw of each type that the rules forbid. */
  report(type: FlawType, transactions: readonly number[], value: Flaw['value'], other?: Flaw['other']): void {
    const { rules, hasSnapshots, flaws } = this.dependencies;
    if (rules.reads === 'writes' && !FLAWS_OF_WRITES.includes(type)) return;
    if (!hasSnapshots && (type === 'internal' || type === 'lost-update')) return;
    if (!flaws.some((flaw) => flaw.type === type)) flaws.push({ type, transactions, key: this.log.key, value, other });
  }

  /** Notes that `reader` saw `version` in its snapshot, and went on to write `own`, if given. */
  observe(version: Version, reader: number, own: Version | undefined, value: Atom | null | readonly Atom[]): void {
    if (version.readers === undefined) version.readers = [reader];
    else if (version.readers[version.readers.length - 1] !== reader) version.readers.push(reader);
    if (own === undefined || own.isSuccessor) return;
    own.isSuccessor = true;
    if (version.successor === undefined) {
      version.successor = own;
      return;
    }
    const rival = version.successor.writer;
    this.report('lost-update', [rival, reader], value);
    this.dependencies.add(rival, reader, RW, this.log.index);
  }

  /** Draws what follows from `open`, versions in no known order, all coming after `known`. */
  order(known: Version, open: Version[]): void {
    const { dependencies } = this;
    if (!dependencies.hasSnapshots || open.length === 0) return;
    const { openOrders } = dependencies;
    if (typeof openOrders === 'function') {
      sortBy(open, (version) => openOrders(version.writer));
      this.assumeOrder(known, open);
      return;
    }
    for (const { successor, readers } of [known, ...open]) {
      if (successor) for (const reader of readers!) dependencies.add(reader, successor.writer, RW, this.log.index);
    }
    const heads = open.filter(({ isSuccessor }) => !isSuccessor);
    if (heads.length === 0) return;
    const headWriters = heads.map(({ writer }) => writer);
    dependencies.addOverwrites(known.readers ?? NOBODY, headWriters, this.log.index);
    if (openOrders === 'search' && dependencies.flaws.length === 0) this.gatherChains(known, heads, headWriters);
  }

  private assumeOrder(known: Version, ordered: readonly Version[]): void {
    const { dependencies } = this;
    const key = this.log.index;
    let previous = known;
    for (const version of ordered) {
      const flags = previous === known || previous.successor === version ? 0 : ASSUMED;
      dependencies.add(previous.writer, version.writer, WW, key, flags);
      for (const reader of previous.readers ?? NOBODY) dependencies.add(reader, version.writer, RW, key, flags);
      previous = version;
    }
  }

  private gatherChains(known: Version, heads: readonly Version[], headWriters: readonly number[]): void {
    const { dependencies } = this;
    if (known.successor !== undefined) {
      const { lastWriter, readers } = chainFrom(known);
      for (const writer of headWriters) dependencies.add(lastWriter, writer, WW, this.log.index);
      dependencies.addOverwrites(readers, headWriters, this.log.index);
    }
    if (heads.length < 2) return;
    // In a serial order, writes that nobody read fit wherever they fall. With snapshots they must not overlap.
    if (dependencies.split === 0 && heads.every(({ readers }) => readers === undefined)) return;
    dependencies.unordered.push(heads.map(chainFrom));
  }
}

function chainFrom(head: Version): Chain {
  let last = head;
  while (last.successor !== undefined) last = last.successor;
  return { firstWriter: head.writer, lastWriter: last.writer, readers: last.readers ?? NOBODY };
}
