import { Absences } from './absences';
import { type Choice, type Conflict, choiceOf, type Side } from './choices';
import type { Chain, Dependencies } from './dependencies';
import { Digraph, NONE } from './digraph';
import { type Budget, DynamicOrder } from './dynamic-order';

export type SearchResult =
  /** The graph is left sorted, until the next is drawn. */
  { readonly outcome: 'ordered'; readonly sorted: Dependencies } | { readonly outcome: 'exhausted' } | Failure;

/** `suspect` is a transaction in the last contradiction. `members`, if known, are some that fail by themselves. */
export type Failure = { readonly outcome: 'impossible'; readonly suspect: number; readonly members?: number[] };

/** A chain's place among those of its key, as the graph is now sorted. */
interface Slot extends Side {
  /** The slots of its key, in order, and its index among them. */
  readonly row: Slot[];
  at: number;
  isQueued: boolean;
}

/**
 * A poor guess can set off repairs without end. So every so many conflicts the latest guesses are taken back, and what
 * was learned steers the next try. Earlier guesses, which concern an earlier part of the history, stay.
 */
const CONFLICTS_PER_RESTART = 60;
const GUESSES_PER_RESTART = 300;

const inForce = (choice: Choice): boolean => choice.assignedAt !== NONE;
const highestLevel = (choices: Conflict): number => choices.reduce((highest, { level }) => Math.max(highest, level), 0);

/**
 * Looks for an order of each key's chains that leaves the graph, which must be sorted, without a cycle.
 *
 * The problem is NP-complete, but a recorded history is nearly in order already. So the search repairs the sorted
 * graph instead of listing every pair of writes: wherever two neighbouring chains overlap, it puts one first. If one
 * way closes a cycle the other is inferred; if both do, it learns which earlier choices were to blame, as a SAT solver
 * does, and takes back the latest. Reads that found nothing are repaired in the same way, once no chains overlap.
 */
export class OrderSearch {
  private readonly order: DynamicOrder;
  private readonly slots: Slot[] = [];
  /** An "edge" from each slot's id to each transaction whose movement can make it overlap. */
  private readonly slotsOf = new Digraph();
  /** Slots that may overlap a neighbour. A stack, so that one neighbourhood is settled before the next. */
  private readonly queue: Slot[];
  private readonly assignments: Choice[] = [];
  /** Where each guess in force stands among the assignments. */
  private readonly guesses: number[] = [];
  private propagated = 0;
  private conflictsSinceRestart = 0;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly budget: Budget,
    private readonly restarts: boolean,
  ) {
    const hasGaps = Boolean(dependencies.history.absences?.length);
    this.order = new DynamicOrder(dependencies.graph, budget, restarts, hasGaps, (node) => this.enqueueAround(node));
    this.slotsOf.reset(dependencies.history.transactions.length);
    for (const chains of dependencies.unordered) this.addSlots(chains);
    this.queue = this.slots.toSorted((a, b) => this.placeOf(b) - this.placeOf(a));
  }

  run(): SearchResult {
    const absences = new Absences(this.dependencies, this.budget);
    let ending = this.separateChains();
    for (let isRepaired = true; isRepaired && ending === undefined; ) {
      isRepaired = false;
      for (const { reader, repairs } of absences.unexplained()) {
        if (--this.budget.steps < 0) return { outcome: 'exhausted' };
        isRepaired = true;
        ending = this.resolve(this.makeOneOf(repairs), reader) ?? this.separateChains();
        if (ending) break;
      }
    }
    return ending ?? { outcome: 'ordered', sorted: this.dependencies };
  }

  /** Gives nothing once no chains overlap. */
  private separateChains(): SearchResult | undefined {
    for (let slot = this.queue.pop(); slot !== undefined; slot = this.queue.pop()) {
      slot.isQueued = false;
      const { row, at } = slot;
      const first = at > 0 && this.overlap(row[at - 1], slot) > 0 ? row[at - 1] : slot;
      const second = row.at(first.at + 1);
      if (second === undefined || this.overlap(first, second) <= 0) continue;
      if (--this.budget.steps < 0) return { outcome: 'exhausted' };
      this.enqueue(first);
      this.enqueue(second);
      if (this.placeOf(second) < this.placeOf(first)) {
        row[++first.at] = first;
        row[--second.at] = second;
        continue;
      }
      // The way that disturbs less is tried first.
      const staysFirst = this.overlap(first, second) <= this.overlap(second, first);
      const conflict = this.prefer(staysFirst ? choiceOf(first, second) : choiceOf(second, first));
      const ending = this.resolve(conflict, first.firstWriter);
      if (ending) return ending;
    }
    return undefined;
  }

  /** Draws the consequences of the latest choices, and learns from conflicts. Gives nothing if the search can go on. */
  private resolve(first: Conflict | undefined, suspect: number): SearchResult | undefined {
    for (let conflict = first ?? this.propagate(); conflict; conflict = this.learn(conflict) ?? this.propagate()) {
      if (highestLevel(conflict) === 0) return { outcome: 'impossible', suspect };
      if (this.budget.steps < 0) return { outcome: 'exhausted' };
      this.conflictsSinceRestart++;
    }
    if (this.restarts && this.conflictsSinceRestart > CONFLICTS_PER_RESTART && this.guesses.length > 0) {
      this.conflictsSinceRestart = 0;
      this.backtrack(Math.max(1, this.guesses.length - GUESSES_PER_RESTART));
    }
    return undefined;
  }

  private addSlots(chains: readonly Chain[]): void {
    const row: Slot[] = [];
    for (const { firstWriter, lastWriter, readers } of chains.toSorted((a, b) => this.placeOf(a) - this.placeOf(b))) {
      const slot: Slot = { firstWriter, lastWriter, readers, row, at: row.length, isQueued: true, precedes: undefined };
      row.push(slot);
      const id = this.slots.push(slot) - 1;
      this.slotsOf.addEdge(id, firstWriter, 0);
      if (lastWriter !== firstWriter) this.slotsOf.addEdge(id, lastWriter, 0);
      for (const reader of readers) this.slotsOf.addEdge(id, reader, 0);
    }
  }

  private placeOf(chain: Chain): number {
    return this.dependencies.placeOfCommit(chain.firstWriter);
  }

  /** How far backwards the worst edge would point if `first` came before `second`. Negative if none would. */
  private overlap(first: Chain, second: Chain): number {
    const { dependencies } = this;
    let worst = dependencies.placeOfCommit(first.lastWriter) - dependencies.placeOfStart(second.firstWriter);
    const overwritten = this.placeOf(second);
    for (const reader of first.readers) worst = Math.max(worst, dependencies.placeOfStart(reader) - overwritten);
    this.budget.steps -= first.readers.length;
    return worst;
  }

  private enqueue(slot: Slot): void {
    if (slot.isQueued) return;
    slot.isQueued = true;
    this.queue.push(slot);
  }

  private enqueueAround(node: number): void {
    const transaction = this.dependencies.transactionAt(node);
    if (transaction === NONE) return;
    const { lastIn, previousIn, source } = this.slotsOf;
    for (let edge = lastIn[transaction]; edge !== NONE; edge = previousIn[edge]) {
      this.budget.steps--;
      this.enqueue(this.slots[source[edge]]);
    }
  }

  /** Puts the first of these choices in force that can be. One of them must hold, so if none can, they conflict. */
  private makeOneOf(choices: Iterable<Choice>): Conflict | undefined {
    const obstacles: Choice[] = [];
    for (const choice of choices) {
      const conflict = inForce(choice) || inForce(choice.opposite) ? undefined : this.prefer(choice);
      if (conflict !== undefined || inForce(choice)) return conflict;
      obstacles.push(choice.opposite);
    }
    return obstacles;
  }

  /** Puts a choice in force as a guess or, if it cannot be, its opposite. */
  private prefer(guess: Choice): Conflict | undefined {
    const conflict =
      guess.conflicts.find((known) => known.every((choice) => choice === guess || inForce(choice))) ??
      this.assign(guess, undefined);
    return conflict && this.reverse(guess, conflict);
  }

  /** Puts the opposite of one choice of a conflict in force, for the reason that the others hold. */
  private reverse(choice: Choice, conflict: Conflict): Conflict | undefined {
    const reasons = conflict.filter((other) => other !== choice);
    return this.assign(choice.opposite, reasons);
  }

  /** Puts a choice in force, or returns a conflict that rules it out. The conflict omits it for its reasons. */
  private assign(choice: Choice, reasons: readonly Choice[] | undefined): Conflict | undefined {
    const { order, dependencies, assignments } = this;
    const { first, second } = choice;
    choice.level = reasons === undefined ? this.guesses.length + 1 : highestLevel(reasons);
    choice.edgesBefore = dependencies.graph.edgeCount;
    const cause = choice.level === 0 ? NONE : assignments.length;
    let causes =
      first.lastWriter === NONE
        ? undefined
        : order.add(dependencies.commit(first.lastWriter), dependencies.start(second.firstWriter), cause);
    for (let i = 0; causes === undefined && i < first.readers.length; i++) {
      causes = order.add(dependencies.start(first.readers[i]), dependencies.commit(second.firstWriter), cause);
    }
    if (causes !== undefined) {
      order.truncate(choice.edgesBefore);
      const blamed = causes.filter((index) => index < assignments.length).map((index) => assignments[index]);
      return blamed.concat(reasons ?? []);
    }
    if (reasons === undefined) this.guesses.push(assignments.length);
    choice.reasons = reasons;
    choice.assignedAt = assignments.length;
    assignments.push(choice);
    return undefined;
  }

  /** Wherever all but one choice of a known conflict are in force, assigns the opposite of that one. */
  private propagate(): Conflict | undefined {
    for (; this.propagated < this.assignments.length; this.propagated++) {
      for (const known of this.assignments[this.propagated].conflicts) {
        this.budget.steps -= known.length;
        const free = known.find((choice) => !inForce(choice));
        if (free === undefined) return known;
        if (inForce(free.opposite) || known.some((choice) => choice !== free && !inForce(choice))) continue;
        const conflict = this.reverse(free, known);
        if (conflict !== undefined) return conflict;
      }
    }
    return undefined;
  }

  /** Traces a conflict back to one choice under its latest guess, remembers it, and reverses that choice. */
  private learn(conflict: Conflict): Conflict | undefined {
    const level = highestLevel(conflict);
    const latest = new Set<Choice>();
    const earlier = new Set<Choice>();
    const blame = (choices: Conflict): void => {
      for (const choice of choices) if (choice.level > 0) (choice.level === level ? latest : earlier).add(choice);
      this.budget.steps -= 4 * choices.length;
    };
    blame(conflict);
    for (let index = this.assignments.length - 1; latest.size > 1; index--) {
      if (latest.delete(this.assignments[index])) blame(this.assignments[index].reasons!);
    }
    const [culprit] = latest;
    const learned = [culprit, ...earlier];
    for (const choice of learned) choice.conflicts.push(learned);
    this.backtrack(level);
    return this.reverse(culprit, learned);
  }

  /** Takes back the guess at `level` and all later ones, keeping what was inferred without them. */
  private backtrack(level: number): void {
    const undone = this.assignments.splice(this.guesses[level - 1]);
    this.guesses.length = level - 1;
    this.propagated = Math.min(this.propagated, this.assignments.length);
    this.order.truncate(undone[0].edgesBefore);
    this.budget.steps -= undone.length;
    for (const choice of undone) choice.assignedAt = NONE;
    for (const choice of undone) if (choice.level < level) this.assign(choice, choice.reasons);
  }
}
