import type { Level } from '../history/levels';
import type { Value } from '../history/run';
import type { Model } from '../model/model';
import { BENCH_SETTINGS, checkSettings, type Settings } from '../model/settings';
import { plainSetup, type Setup } from '../run/scenario';
import { InputError } from '../support/input-error';
import { initialData, keysToDraw } from '../workload/drawing';
import { flawIn, parseTransaction } from '../workload/operations';
import { keysOfRun } from '../workload/rehearsal';
import { equipped, type Operation, type Workload } from '../workload/workload';

/** Who takes part in a script, and what they start from. */
export interface Scene {
  /** Tells the runs of one demo apart. */
  readonly label?: string;
  readonly model: Model;
  /** The default is the model's promise. */
  readonly level?: Level;
  /** As after `--set`. Each key has a tablet of its own, unless `tablets` says otherwise. */
  readonly settings?: Settings;
  /** The data at the start. Without this, the workload or the `initial` setting decides. */
  readonly initial?: Readonly<Record<string, Value>>;
  /** T1, T2 and so on, each on a client of its own. Text is read as after `--txn`. */
  readonly transactions: readonly (string | readonly Operation[])[];
  /** The source of further operations, and of invariants. */
  readonly workload?: Partial<Workload>;
}

export function setupOf(scene: Scene): Setup {
  const workload = scene.workload && { name: 'scripted', summary: '', transaction: () => [], ...scene.workload };
  const model = equipped(scene.model, workload);
  const level = scene.level ?? model.promise;
  const settings = checkSettings(scene.settings ?? {}, [...BENCH_SETTINGS, ...(model.settings ?? [])]);
  const transactions = scene.transactions.map((each) => (typeof each === 'string' ? parseTransaction(each) : each));
  const meant = [...Object.keys(scene.initial ?? {}), ...(Array.isArray(workload?.keys) ? workload.keys : [])];
  for (const operation of transactions.flat()) {
    const flaw = flawIn(operation, meant);
    if (flaw) throw new InputError(flaw);
  }
  const plain = plainSetup({ model, level, settings }, transactions);
  const isPresent = settings.initial === 'present';
  const named = [...new Set([...plain.keys, ...Object.keys(scene.initial ?? {})])].sort();
  const start = scene.initial && new Map(Object.entries(scene.initial));
  const rehearsed = workload && start ? { ...workload, initial: (key: string) => start.get(key) } : workload;
  const listed = workload?.keys ? [...new Set([...named, ...keysToDraw(workload, named.length)])].sort() : named;
  const found = keysOfRun(rehearsed, listed, transactions, isPresent, model.derivedKeys?.(listed));
  const keys = [...new Set([...listed, ...found])].sort();
  return {
    ...plain,
    settings: { ...plain.settings, tablets: settings.tablets ?? Math.max(1, keys.length) },
    keys,
    initial: start ?? initialData(workload, keys, isPresent),
    workload,
  };
}
