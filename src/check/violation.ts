import type { Access } from '../history/run';
import type { Anomaly } from './graph/isolation';

/** One round of the steps that a stuck run repeats, by their numbers in its trace or, if the audit is stuck, in that one's. */
export interface Loop {
  readonly first: number;
  readonly last: number;
}

/** A broken property, in words that a reader can verify against the steps. */
export interface Violation {
  readonly property: string;
  readonly message: string;
  /** The ids of the transactions involved. */
  readonly transactions: readonly number[];
  readonly key?: string;
  /** The read that should not have happened: the very object in the history. */
  readonly read?: Access;
  /** What the dependency-graph checker makes of it. Here its transactions and edges hold ids, not indexes. */
  readonly anomaly?: Anomaly;
  /** Set if all that is wrong may be that the audit came before the store had converged. */
  readonly mayConverge?: true;
  /** The evidence for a failure of progress, unless no step at all was enabled. */
  readonly loop?: Loop;
  /** Set if the watchdog ended the run, which therefore must not be run again. */
  readonly hang?: true;
  /** Set if each run that shows it takes seconds, so that shrinking would take too long. */
  readonly isSlow?: true;
}

export function capitalised(text: string): string {
  return text[0].toUpperCase() + text.slice(1);
}
