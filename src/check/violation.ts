import { type Access, nameOf, showValue, type TransactionRecord } from '../history/run';
import type { Anomaly } from './graph/anomaly';

/** One round of the steps that a stuck run repeats, by their numbers in the run's trace, or in a stuck audit's. */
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

/** The start of a sentence, such as "T2 read a = 11". */
export function saying(reader: TransactionRecord, read: Access): string {
  const who = capitalised(nameOf(reader.id));
  return read.value === null ? `${who} found no ${read.key}` : `${who} read ${read.key} = ${showValue(read.value)}`;
}

/** `rest` ends the sentence that `saying` starts. */
export function badRead(property: string, reader: TransactionRecord, read: Access, rest: string, ...others: number[]) {
  const transactions = [...new Set([...others, reader.id])];
  return { property, message: saying(reader, read) + rest, transactions, key: read.key, read } satisfies Violation;
}

export function forbiddenAt(level: string, anomaly: Anomaly, message = anomaly.message): Violation {
  return { property: level, message, transactions: anomaly.transactions, anomaly };
}
