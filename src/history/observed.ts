/** What clients saw, and nothing more: the input of the dependency-graph checker. */

/** A key or a written value. Equal atoms are `===`. */
export type Atom = number | string;

export type Outcome = 'committed' | 'aborted' | 'unknown';

export type ObservedOperation =
  | { readonly kind: 'append'; readonly key: Atom; readonly value: Atom }
  | { readonly kind: 'read-list'; readonly key: Atom; readonly values: readonly Atom[] }
  | { readonly kind: 'write'; readonly key: Atom; readonly value: Atom }
  /** Before any write a register holds `initial` or, without one, `null`. */
  | { readonly kind: 'read'; readonly key: Atom; readonly value: Atom | null; readonly initial?: Atom };

export function isWrite(operation: ObservedOperation): operation is ObservedOperation & { kind: 'append' | 'write' } {
  return operation.kind === 'append' || operation.kind === 'write';
}

/** The values that a transaction wrote to a key, in order. */
export function writesOf({ operations }: ObservedTransaction, key: Atom): Atom[] {
  return operations.flatMap((one) => (one.key === key && isWrite(one) ? [one.value] : []));
}

export interface ObservedTransaction {
  /** Shown as `T<id>`. A label only, which may repeat. */
  readonly id: number;
  readonly process: number;
  readonly outcome: Outcome;
  /** A committed transaction precedes another when its `completedAt` is below the other's `invokedAt`. */
  readonly invokedAt: number;
  readonly completedAt: number;
  /** Where no invocation was recorded: its place, on the same scale, among the transactions of its process. */
  readonly listedAt?: number;
  /** Reads count only if the outcome is `committed`. */
  readonly operations: readonly ObservedOperation[];
}

/** Whether only its completion was recorded, so that it has no place in real time. */
export function isUninvoked({ invokedAt, completedAt }: ObservedTransaction): boolean {
  return invokedAt === -Infinity && completedAt === Infinity;
}
