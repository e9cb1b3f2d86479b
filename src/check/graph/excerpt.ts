import type { Atom, ObservedOperation, ObservedTransaction } from '../../history/observed';
import { type IndexedHistory, indexByKey, type KeyLog, longestRead } from './keys';

/** Cuts small histories out of a large one. */
export class Excerpts {
  private readonly logs = new Map<Atom, KeyLog>();
  private readonly writers = new Map<Atom, Map<Atom | null, number>>();
  private readonly longestReaders = new Map<Atom, number | undefined>();

  constructor(private readonly history: IndexedHistory) {
    for (const log of history.logs) this.logs.set(log.key, log);
  }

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
    return members.map((member) => {
      const transaction = this.history.transactions[member];
      const operations = transaction.operations.flatMap((operation): ObservedOperation[] => {
        const { key } = operation;
        if (operation.kind === 'read') return survives(key, operation.value) ? [operation] : [];
        if (operation.kind !== 'read-list') return [operation];
        return [{ kind: 'read-list', key, values: operation.values.filter((value) => survives(key, value)) }];
      });
      return { ...transaction, operations };
    });
  }

  /** `members`, then the transactions that an excerpt needs in order to show the dependencies between them. */
  withEvidence(members: readonly number[], values: readonly (readonly [key: Atom, value: Atom])[] = []): number[] {
    const all = new Set<number | undefined>(members);
    for (const [key, value] of values) all.add(this.writerOf(key, value));
    for (const member of members) {
      for (const operation of this.history.transactions[member].operations) {
        if (operation.kind === 'read') all.add(this.writerOf(operation.key, operation.value));
        else if (operation.kind === 'append') all.add(this.longestReaderOf(operation.key));
        else if (operation.kind === 'read-list') all.add(this.writerOf(operation.key, operation.values.at(-1) ?? null));
      }
    }
    for (const member of all) if (member !== undefined) all.add(this.history.provenBy.get(member));
    return [...all].filter((member) => member !== undefined);
  }

  private longestReaderOf(key: Atom): number | undefined {
    const log = this.logs.get(key)!;
    if (!this.longestReaders.has(key)) this.longestReaders.set(key, log.owners[longestRead(log)]);
    return this.longestReaders.get(key);
  }

  private writerOf(key: Atom, value: Atom | null): number | undefined {
    let writers = this.writers.get(key);
    if (writers === undefined) {
      writers = new Map();
      this.writers.set(key, writers);
      const { operations = [], owners = [] } = this.logs.get(key) ?? {};
      for (const [i, operation] of operations.entries()) {
        if (operation.kind === 'append' || operation.kind === 'write') writers.set(operation.value, owners[i]);
      }
    }
    return writers.get(value);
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
