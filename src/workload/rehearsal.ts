import type { Value } from '../history/run';
import { type Process, ready } from '../kernel/effects';
import { beat } from '../kernel/heartbeat';
import { keysBetween, placeOfKey } from '../model/keys';
import type { Store } from '../model/model';
import { MAX_KEYS } from '../model/settings';
import { InputError } from '../support/input-error';
import { initialValue } from './drawing';
import { BUILT_IN_OPERATIONS, keysOf } from './operations';
import type { Operation, Workload } from './workload';

/**
 * Servers are given their keys before a run begins, but a workload's own operation can make up a key as it goes, such
 * as `email/x`. So transactions are first tried on a plain map: each by itself, and all in turn.
 */

/** An operation that does not end is left for the run to report. */
const MOST_STEPS = 20_000;

type Data = Map<string, Value | null>;

class DryRun {
  /** In order. */
  readonly keys: string[];

  constructor(
    private readonly workload: Workload | undefined,
    keys: readonly string[],
    private readonly isPresent: boolean,
  ) {
    this.keys = [...keys];
  }

  /** Changes `data`, and adds to `touched`. */
  perform(operations: readonly Operation[], id: number, data: Data, touched: Set<string>): void {
    let [steps, writes] = [0, 0];
    const step = (): void => {
      if (++steps > MOST_STEPS) throw new Error('the operation does not end');
    };
    const get = (key: string): Value | null => {
      step();
      this.add(key);
      touched.add(key);
      return (data.has(key) ? data.get(key) : initialValue(this.workload, key, this.isPresent)) ?? null;
    };
    const set = (key: string, value: Value | null): Process<void> => {
      get(key);
      writes++;
      data.set(key, value);
      return ready(undefined);
    };
    const read = (key: string): Process<Value | null> => ready(get(key));
    const store: Store = {
      read,
      lock: read,
      readForUpdate: read,
      scan: (from, to) => {
        step();
        const cells = keysBetween(this.keys, from, to).map((key) => [key, get(key)] as const);
        return ready(new Map(cells.filter((cell): cell is [string, Value] => cell[1] !== null)));
      },
      write: (key, value = id * 10 + writes + 1) => set(key, value),
      delete: (key) => set(key, null),
      append: (key) => {
        const list = get(key);
        return set(key, [...(Array.isArray(list) ? list : []), id * 10 + writes + 1]);
      },
    };
    try {
      for (const operation of operations) {
        const body = BUILT_IN_OPERATIONS[operation.op] ?? this.workload?.operations?.[operation.op];
        for (const _wait of body?.(store, operation as Required<Operation>) ?? []) step();
      }
    } catch {
      // The run meets the same error, and tells it with its steps.
    }
  }

  private add(key: string): void {
    if (typeof key !== 'string') throw new Error('not a key');
    const place = placeOfKey(this.keys, key);
    if (this.keys[place] !== key) this.keys.splice(place, 0, key);
  }
}

export interface Rehearsal {
  /** The given keys and those that came to light, in order. */
  readonly keys: readonly string[];
  /** The keys that each transaction touched. */
  readonly footprints: readonly (readonly string[])[];
}

export function rehearse(
  workload: Workload | undefined,
  keys: readonly string[],
  transactions: readonly (readonly Operation[])[],
  isPresent: boolean,
): Rehearsal {
  const dryRun = new DryRun(workload, keys, isPresent);
  const data: Data = new Map();
  const footprints = transactions.map((operations, index) => {
    beat();
    const touched = new Set<string>();
    dryRun.perform(operations, index + 1, new Map(), touched);
    if (workload?.operations) dryRun.perform(operations, index + 1, data, touched);
    if (dryRun.keys.length > MAX_KEYS) throw tooManyKeys();
    return [...touched];
  });
  return { keys: dryRun.keys, footprints };
}

/**
 * The keys of a run: those that the transactions were drawn from, and those that they bring. `a`, `b` and so on are
 * left out if the workload has no use for any. `derived` keys are the model's, and stay so.
 */
export function keysOfRun(
  workload: Workload | undefined,
  drawnFrom: readonly string[],
  transactions: readonly (readonly Operation[])[],
  isPresent: boolean,
  derived: readonly string[] = [],
): readonly string[] {
  const named = keysOf(transactions.map((operations) => operations.filter(({ op }) => op !== 's')));
  const known = [...new Set([...drawnFrom, ...named])].sort();
  const { keys, footprints } = workload?.operations
    ? rehearse(workload, known, transactions, isPresent)
    : { keys: known, footprints: [] };
  const taken = new Set([...drawnFrom, ...derived]);
  const own = keys.filter((key) => !taken.has(key));
  if (own.length === 0) return drawnFrom;
  if (own.length > MAX_KEYS) throw tooManyKeys();
  const used = new Set([...keysOf(transactions), ...footprints.flat()]);
  return workload?.keys || drawnFrom.some((key) => used.has(key)) ? [...drawnFrom, ...own].sort() : own;
}

function tooManyKeys(): InputError {
  return new InputError(`a run may have at most ${MAX_KEYS} keys, and these transactions name more`);
}
