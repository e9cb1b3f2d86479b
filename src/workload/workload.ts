import type { Level } from '../history/levels';
import type { RunHistory, Value } from '../history/run';
import type { Process } from '../kernel/effects';
import { instrumented, type Model, type Store } from '../model/model';
import { InputError } from '../support/input-error';
import type { Random } from '../support/random';

/**
 * One operation of a transaction, as data, so that it can be saved and shrunk. `op` is `r` (read), `w` (write),
 * `d` (delete), `s` (scan from `key` to `to`), `l` (locking read), `append`, `abort`, or one of the workload's own.
 */
export interface Operation {
  readonly op: string;
  readonly key?: string;
  readonly to?: string;
  readonly value?: Value;
}

export type OperationBody = (store: Store, operation: Required<Operation>) => Process<unknown>;

/** What one seed's transactions are drawn from. */
export interface Draw {
  readonly random: Random;
  /** In order. If the model has groups of keys, these are the one group that this transaction may touch. */
  readonly keys: readonly string[];
  /** How many transactions the run has. */
  readonly transactions?: number;
  /** Whether the model has locking reads. Draw the same numbers either way, so that models can be compared. */
  readonly lockingReads: boolean;
  /** A key, favouring a few as much as this seed's contention says. */
  key(): string;
}

export interface PlannedTransaction {
  readonly id: number;
  /** Counts from 1. A client runs its transactions one after another. */
  readonly client: number;
  readonly operations: readonly Operation[];
}

export interface Invariant {
  readonly name: string;
  /** Set if it also holds after every step of a simulated run, when the history has no audit yet. */
  readonly always?: boolean;
  /** Whether the invariant should hold at a level. The default is every level. */
  appliesAt?(level: Level): boolean;
  /** Returns a sentence if the invariant is broken. The audit is the history's last transaction. */
  check(history: RunHistory, planned: readonly PlannedTransaction[]): string | undefined;
}

export interface Workload {
  readonly name: string;
  readonly summary: string;
  /**
   * The keys to draw from, in place of `a`, `b` and so on. A function is told how many the run would have had. Other
   * keys that its transactions name, or that its operations are seen to touch, join the run without being listed.
   */
  readonly keys?: readonly string[] | ((count: number) => readonly string[]);
  /** The data at the start. Without this, the `initial` setting decides. */
  initial?(key: string): Value | undefined;
  transaction(draw: Draw): Operation[];
  /** For a workload whose draws are too large to search: what `explore` checks instead, each on its own client. */
  readonly explored?: readonly (readonly Operation[])[];
  /** How many clients share the `explored` transactions, if fewer than one each will do. */
  readonly exploredClients?: number;
  /** The workload's own operations. Each should keep the invariants by itself, since shrinking removes others around it. */
  readonly operations?: Readonly<Record<string, OperationBody>>;
  readonly invariants?: readonly Invariant[];
  /** The model with what this workload needs added, such as observers, or nothing if the model cannot run it. */
  equip?(model: Model): Model | undefined;
  /** @internal Set unless the workload is built in, and so known to keep to the keys that it is shown. */
  readonly isUsers?: true;
}

/** The model as it runs under a workload. */
export function equipped(given: Model, workload: Workload | undefined): Model {
  const model = instrumented(given);
  if (workload?.equip === undefined) return model;
  const result = workload.equip(model);
  if (result === undefined) throw new InputError(`the model ${model.name} cannot run the workload ${workload.name}`);
  return instrumented(result, model);
}
