import type { Chain } from './dependencies';
import { NONE } from './digraph';

/** One side of a choice: some versions of a key with their last readers or, with no `lastWriter`, just a read. */
export interface Side extends Chain {
  /** The choices that put this side first, keyed by the side that comes second. Made when first needed. */
  precedes: Map<Side, Choice> | undefined;
}

/** "`first` comes before `second`". */
export class Choice {
  opposite!: Choice;
  /** The choice's place among the assignments, or NONE while not in force. */
  assignedAt = NONE;
  /** The decision level: the latest guess that the choice rests on, counted from 1, or 0 for none. */
  level = 0;
  /** The choices that forced this one. Undefined for a guess. */
  reasons: readonly Choice[] | undefined = undefined;
  edgesBefore = 0;
  readonly conflicts: Conflict[] = [];

  constructor(
    readonly first: Side,
    readonly second: Side,
  ) {}
}

/** Choices that cannot all hold. */
export type Conflict = readonly Choice[];

export function choiceOf(first: Side, second: Side): Choice {
  let choice = first.precedes?.get(second);
  if (choice === undefined) {
    choice = new Choice(first, second);
    choice.opposite = new Choice(second, first);
    choice.opposite.opposite = choice;
    first.precedes = (first.precedes ?? new Map()).set(second, choice);
    second.precedes = (second.precedes ?? new Map()).set(first, choice.opposite);
  }
  return choice;
}
