import { partitionPoint, sortBy } from '../../support/collections';
import { type Choice, choiceOf, type Side } from './choices';
import type { Dependencies } from './dependencies';
import { NONE } from './digraph';
import type { Budget } from './dynamic-order';
import type { AbsentKey } from './keys';

/** A read that the order does not explain, and choices of which at least one must hold, likeliest first. */
interface Unexplained {
  readonly reader: number;
  readonly repairs: Iterable<Choice>;
}

type Writer = { readonly writer: number; readonly deletes: boolean };

/** No level lets a transaction see a delete that began after it had ended, nor one that it has yet to make. */
function maySee({ history: { transactions } }: Dependencies, reader: number, deleter: number): boolean {
  const [reading, deleting] = [transactions[reader], transactions[deleter]];
  return deleting.id !== reading.id && deleting.invokedAt < reading.completedAt;
}

/** Gives a function from a reader to the writers of a key that lie before its snapshot in a sorted graph, newest first. */
export function writersBefore(
  sorted: Dependencies,
  { setters, deleters }: Pick<AbsentKey, 'setters' | 'deleters'>,
): (reader: number) => Generator<Writer> {
  const deleting = new Set(deleters);
  const writers = sortBy([...setters, ...deleters], (writer) => sorted.placeOfCommit(writer));
  const places = writers.map((writer) => sorted.placeOfCommit(writer));
  return function* (reader) {
    for (let at = partitionPoint(places.length, (i) => places[i] < sorted.placeOfStart(reader)) - 1; at >= 0; at--) {
      const writer = writers[at];
      const deletes = deleting.has(writer);
      if (sorted.precedes(writer, reader) && (!deletes || maySee(sorted, reader, writer))) yield { writer, deletes };
    }
  };
}

/**
 * A delete leaves nothing to read, so a read that found nothing does not say which delete it saw. What must hold is that
 * each write of a value comes after the read, or else before a delete that comes before the read. These clauses are too
 * many to list, so each is made only when the order breaks it.
 */
export class Absences {
  private readonly writes = new Map<number, Side>();
  private readonly reads = new Map<number, Side>();

  constructor(
    private readonly dependencies: Dependencies,
    private readonly budget: Budget,
  ) {}

  /** The order may change between one and the next. So only a round that gives none shows that all are explained. */
  *unexplained(): Generator<Unexplained> {
    for (const key of this.dependencies.history.absences ?? []) {
      const before = writersBefore(this.dependencies, key);
      this.budget.steps -= key.setters.length + key.deleters.length + key.readers.length;
      for (const reader of key.readers) yield* this.unexplainedOf(key, reader, before(reader));
    }
  }

  private *unexplainedOf(key: AbsentKey, reader: number, writers: Iterable<Writer>): Generator<Unexplained> {
    for (const { writer, deletes } of writers) {
      if (deletes) return;
      yield { reader, repairs: this.repairs(key, reader, writer) };
      // If the read has moved ahead of this write, the one before is next.
      if (this.dependencies.precedes(writer, reader)) return;
    }
    if (key.isPresentAtFirst) yield { reader, repairs: this.repairs(key, reader, NONE) };
  }

  /** `setter` is NONE for the initial value. */
  private *repairs({ deleters }: AbsentKey, reader: number, setter: number): Generator<Choice> {
    const { dependencies } = this;
    const { history, rules } = dependencies;
    const read = this.side(this.reads, reader, NONE, [reader]);
    const { transactions } = history;
    const hasRealTime = rules.realTime && (rules.within ?? 'commits') === 'commits' && setter !== NONE;
    const endedBefore = (first: number, second: number, isOver = false): boolean =>
      hasRealTime &&
      (isOver || transactions[first].outcome === 'committed') &&
      transactions[first].completedAt < transactions[second].invokedAt;
    if (setter !== NONE && (rules.within === 'commits' || !endedBefore(setter, reader)))
      yield choiceOf(read, this.write(setter));
    for (let at = deleters.length - 1; at >= 0; at--) {
      const deleter = deleters[at];
      if (endedBefore(deleter, setter, history.hasNoLateDeletes) || !maySee(dependencies, reader, deleter)) continue;
      this.budget.steps--;
      // A delete has to follow the write and precede the read. The repair is whichever half is missing.
      if (setter === NONE || dependencies.precedes(setter, deleter)) yield choiceOf(this.write(deleter), read);
      else yield choiceOf(this.write(setter), this.write(deleter));
    }
  }

  private write(writer: number): Side {
    return this.side(this.writes, writer, writer, []);
  }

  private side(known: Map<number, Side>, transaction: number, lastWriter: number, readers: number[]): Side {
    if (!known.has(transaction))
      known.set(transaction, { firstWriter: transaction, lastWriter, readers, precedes: undefined });
    return known.get(transaction)!;
  }
}
