import type { Atom, ObservedOperation, ObservedTransaction } from '../../history/observed';

/**
 * The history with uncommitted appends left out of its reads. Where dirty reads are allowed, seeing an append does not
 * prove that it committed, and what remains still shows the order of those that did. An element that a read has twice
 * stays, since no level allows that.
 */
export function withoutDirtyElements(transactions: readonly ObservedTransaction[]): readonly ObservedTransaction[] {
  const uncommitted = new Map<Atom, Set<Atom>>();
  for (const { outcome, operations } of transactions) {
    if (outcome === 'committed') continue;
    for (const operation of operations) {
      if (operation.kind !== 'append') continue;
      uncommitted.set(operation.key, (uncommitted.get(operation.key) ?? new Set()).add(operation.value));
    }
  }
  const cleaned = (operation: ObservedOperation): ObservedOperation => {
    const dirty = uncommitted.get(operation.key);
    if (operation.kind !== 'read-list' || dirty === undefined) return operation;
    const values = operation.values.filter((value) => !dirty.has(value));
    if (values.length === operation.values.length) return operation;
    const seen = new Set<Atom>();
    const repeated = operation.values.find((value) => dirty.has(value) && seen.size === seen.add(value).size);
    return { ...operation, values: repeated === undefined ? values : [...values, repeated, repeated] };
  };
  return transactions.map((transaction) => {
    const operations = transaction.operations.map(cleaned);
    return operations.every((one, i) => one === transaction.operations[i])
      ? transaction
      : { ...transaction, operations };
  });
}
