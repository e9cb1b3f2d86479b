import type { Atom, ObservedOperation, ObservedTransaction } from '../../history/observed';
import { type IndexedHistory, indexByKey, writersIn } from './keys';

/** Cuts small histories out of a large one. */
export class Excerpts {
  private readonly writers = new Map<Atom, Map<Atom | null, number>>();

  constructor(readonly history: IndexedHistory) {}

  /**
   * The history as if only `members` had run: what the others wrote is left out of lists, and reads of it out of
   * transactions. If the whole keeps an isolation level so does every excerpt, so a failing excerpt is a proof.
   */
  of(members: readonly number[]): ObservedTransaction[] {
    const kept = new Set(members);
    const survives = (key: Atom, value: Atom | null): boolean => {
      const writer = this.writerOf(key, value);
      return writer === undefined || kept.has(writer);
    };
    const pruned = (one: ObservedOperation): ObservedOperation =>
      one.kind === 'read-list' ? { ...one, values: one.values.filter((value) => survives(one.key, value)) } : one;
    return members.map((member) => {
      const transaction = this.history.transactions[member];
      const operations = transaction.operations.filter((one) => one.kind !== 'read' || survives(one.key, one.value));
      return { ...transaction, operations: operations.map(pruned) };
    });
  }

  indexed(members: readonly number[]): IndexedHistory {
    return indexByKey(this.of(members));
  }

  /** `members`, then the transactions that an excerpt needs in order to show the dependencies between them. */
  withEvidence(members: readonly number[], values: readonly (readonly [key: Atom, value: Atom])[] = []): number[] {
    const all = new Set<number | undefined>(members);
    for (const [key, value] of values) all.add(this.writerOf(key, value));
    for (const member of members) {
      for (const operation of this.history.transactions[member].operations) {
        if (operation.kind === 'read') all.add(this.writerOf(operation.key, operation.value));
        else if (operation.kind === 'append') all.add(this.history.logOf.get(operation.key)!.longest?.reader);
        else if (operation.kind === 'read-list') all.add(this.writerOf(operation.key, operation.values.at(-1) ?? null));
      }
    }
    for (const member of all) if (member !== undefined) all.add(this.history.provenBy.get(member));
    return [...all].filter((member) => member !== undefined);
  }

  private writerOf(key: Atom, value: Atom | null): number | undefined {
    const log = !this.writers.has(key) && this.history.logOf.get(key);
    if (log) this.writers.set(key, writersIn(log));
    return this.writers.get(key)?.get(value);
  }
}

/** For each set of members, a history of only those transactions. See `Excerpts.of`. */
export function excerptsOf(
  transactions: readonly ObservedTransaction[],
  memberSets: readonly (readonly number[])[],
): ObservedTransaction[][] {
  if (memberSets.length === 0) return [];
  const excerpts = new Excerpts(indexByKey(transactions));
  return memberSets.map((members) => excerpts.of(members));
}
