import type { Atom, ObservedOperation, ObservedTransaction } from '../observed';
import type { Edn } from './edn';
import type { OperationReader } from './operations';

/** An operation such as `{:f :init, :value {:x 0}}`, which gives keys their values. */
export interface SetUp {
  /** The operation as a transaction that does nothing yet. */
  readonly transaction: ObservedTransaction;
  /** Keys and values alternate. */
  readonly entries: readonly Edn[];
  /** Where the operation completes: among the records, and in the file. */
  readonly at: number;
  readonly line: number;
  readonly invocationLine: number;
}

export function isSetUp(name: string): boolean {
  return /^(?:init|set-?up|seed|load|populate|prepare|create)/i.test(name);
}

/**
 * The values at which set-up operations leave registers before anything touches them. Whatever else they write is
 * returned as a transaction of its own: a list's elements, a key that is in use already, or what may not have happened.
 * `startOf` gives the place of a transaction's first record. `idleLine` is that of the first set-up which gives
 * a key in use nil, or a value that it was given before, and is taken to leave it alone.
 */
export function settleSetUps(
  setUps: readonly SetUp[],
  transactions: readonly ObservedTransaction[],
  startOf: (index: number) => number,
  reader: OperationReader,
): { initial: Map<Atom, Atom | null>; writers: SetUp[]; idleLine: number | undefined } {
  const initial = new Map<Atom, Atom | null>();
  const writers: SetUp[] = [];
  const firstUses = new Map<Atom, number>();
  for (const [index, { operations }] of setUps.length > 0 ? transactions.entries() : []) {
    for (const { key } of operations) firstUses.set(key, Math.min(firstUses.get(key) ?? Infinity, startOf(index)));
  }
  const written = new Set<string>();
  let idleLine: number | undefined;
  for (const setUp of setUps) {
    const operations: ObservedOperation[] = [];
    const write = (kind: 'write' | 'append', key: Atom, value: Atom): void => {
      // Each client may run the same set-up.
      if (written.size < written.add(JSON.stringify([key, value])).size) operations.push({ kind, key, value });
      else if (firstUses.get(key)! <= setUp.at) idleLine ??= setUp.line;
    };
    for (let i = 0; i < setUp.entries.length; i += 2) {
      const [name, given] = [setUp.entries[i], setUp.entries[i + 1]];
      // JSON has only strings for the keys of a map.
      const asNumber = typeof name === 'string' && /^-?\d+$/.test(name) ? [Number(name)] : [];
      const key = [reader.atom(name), ...asNumber].find((each) => firstUses.has(each));
      if (key === undefined) continue;
      if (reader.workload === 'list-append') {
        if (Array.isArray(given)) for (const element of given) write('append', key, reader.atom(element));
        continue;
      }
      const value = given === null || Array.isArray(given) ? null : reader.atom(given);
      if (firstUses.get(key)! > setUp.at && setUp.transaction.outcome === 'committed') initial.set(key, value);
      else if (value !== null && value !== initial.get(key)) write('write', key, value);
      else if (firstUses.get(key)! <= setUp.at) idleLine ??= setUp.line;
    }
    if (operations.length > 0) writers.push({ ...setUp, transaction: { ...setUp.transaction, operations } });
  }
  return { initial, writers, idleLine };
}

/** Tells each committed read what its register started as. Refuses a read that could be of that or of a write. */
export function markInitialValues(
  transactions: ObservedTransaction[],
  initialOf: (key: Atom) => Atom | null,
  refuse: (cause: string, transaction: number) => never,
): void {
  const readers = new Map<Atom, number>();
  const writers = new Map<Atom, number>();
  for (const [index, transaction] of transactions.entries()) {
    const operations = transaction.operations.map((operation) => {
      const initial = initialOf(operation.key);
      if (initial === null || operation.kind === 'read-list') return operation;
      const { kind, key, value } = operation;
      if (value === initial) (kind === 'read' ? readers : writers).set(key, index);
      return kind === 'read' ? { kind, key, value, initial } : operation;
    });
    transactions[index] = { ...transaction, operations };
  }
  for (const [key, writer] of writers) {
    if (!readers.has(key)) continue;
    const cause = `the value ${initialOf(key)} is written to key ${key}, which also starts at it, so a read of it cannot be traced`;
    refuse(cause, writer);
  }
}
