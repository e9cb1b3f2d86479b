import { type Atom, isWrite, type ObservedOperation, type ObservedTransaction } from '../../history/observed';

/** Every write to one key and every committed read of it. A transaction's operations are adjacent and in order. */
export interface KeyLog {
  readonly key: Atom;
  readonly index: number;
  readonly isList: boolean;
  readonly operations: ObservedOperation[];
  /** The transaction of each operation. */
  readonly owners: number[];
  /** The first of the longest reads of a list, unless all are empty. */
  longest: { readonly values: readonly Atom[]; readonly reader: number } | undefined;
}

export interface IndexedHistory {
  readonly transactions: readonly ObservedTransaction[];
  readonly logs: readonly KeyLog[];
  readonly logOf: ReadonlyMap<Atom, KeyLog>;
  /**
   * For each transaction of unknown outcome that did commit, a reader that proves it. The rest count as aborted,
   * which is safe: leaving out a transaction that nobody saw can only remove dependencies.
   */
  readonly provenBy: ReadonlyMap<number, number>;
  /**
   * What a run demands of the order besides: pairs of which the first commits before the second starts, and reads of
   * nothing that only the order can explain. Both count for the verdict, but make no edges in an anomaly.
   */
  readonly precedences?: readonly (readonly [first: number, second: number])[];
  readonly absences?: readonly AbsentKey[];
  /** A guess that narrows the search: no delete of unknown outcome took effect after its client had given up. */
  readonly hasNoLateDeletes?: true;
}

/** A key in which some transactions found nothing, and those that took effect on it, in order of invocation. */
export interface AbsentKey {
  readonly key: Atom;
  readonly isPresentAtFirst: boolean;
  readonly readers: readonly number[];
  readonly setters: readonly number[];
  readonly deleters: readonly number[];
}

export function indexByKey(transactions: readonly ObservedTransaction[]): IndexedHistory {
  const logOf = new Map<Atom, KeyLog>();
  const withUnknownWrites = new Set<KeyLog>();
  for (let owner = 0; owner < transactions.length; owner++) {
    const { operations, outcome } = transactions[owner];
    for (const operation of operations) {
      if (outcome !== 'committed' && !isWrite(operation)) continue;
      const { kind, key } = operation;
      let log = logOf.get(key);
      if (log === undefined) {
        const isList = kind === 'append' || kind === 'read-list';
        log = { key, index: logOf.size, isList, operations: [], owners: [], longest: undefined };
        logOf.set(key, log);
      }
      log.operations.push(operation);
      log.owners.push(owner);
      if (kind === 'read-list' && operation.values.length > (log.longest?.values.length ?? 0))
        log.longest = { values: operation.values, reader: owner };
      if (outcome === 'unknown') withUnknownWrites.add(log);
    }
  }
  const logs = [...logOf.values()];
  const provenBy = new Map<number, number>();
  for (const log of logs) if (withUnknownWrites.has(log)) proveCommits(transactions, log, provenBy);
  return { transactions, logs, logOf, provenBy };
}

export function tookEffect({ transactions, provenBy }: IndexedHistory, transaction: number): boolean {
  const { outcome } = transactions[transaction];
  return outcome === 'committed' || (outcome === 'unknown' && provenBy.has(transaction));
}

/** The writer of each value of a key, among the transactions that `counts` accepts. */
export function writersIn({ operations, owners }: KeyLog, counts = (_: number) => true): Map<Atom | null, number> {
  const writers = new Map<Atom | null, number>();
  for (let i = 0; i < operations.length; i++) {
    const operation = operations[i];
    if (isWrite(operation) && counts(owners[i])) writers.set(operation.value, owners[i]);
  }
  return writers;
}

function proveCommits(transactions: readonly ObservedTransaction[], log: KeyLog, provenBy: Map<number, number>): void {
  const writers = writersIn(log, (writer) => transactions[writer].outcome === 'unknown');
  const see = (value: Atom | null, reader: number): void => {
    const writer = writers.get(value);
    if (writer !== undefined && !provenBy.has(writer)) provenBy.set(writer, reader);
  };
  // Any other read of a list is a prefix of the longest, or an anomaly in itself.
  for (const value of log.longest?.values ?? []) see(value, log.longest!.reader);
  if (log.isList) return;
  for (const [i, operation] of log.operations.entries())
    if (operation.kind === 'read') see(operation.value, log.owners[i]);
}
