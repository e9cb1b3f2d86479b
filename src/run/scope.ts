import type { FaultKind } from '../model/faults';
import { keysBetween } from '../model/keys';
import type { Model, Scope } from '../model/model';
import type { Settings } from '../model/settings';
import { isReadOnly, isSingleRead } from '../workload/operations';
import type { Operation } from '../workload/workload';
import type { Scenario, Setup } from './scenario';

/** What a sample of a scenario's setups, under these faults, can come to. It decides which probes apply. */
export function scopeOf(setups: readonly Setup[], faults: readonly FaultKind[]): Scope {
  const operations = new Set<string>();
  let [contended, writersMeet, multiKey, readsThenWrites] = [false, false, false, false];
  for (const setup of setups) {
    const [readers, writers] = [new Map<string, Set<number>>(), new Map<string, Set<number>>()];
    for (const { client, operations: planned } of setup.transactions) {
      const written = new Set<string>();
      let hasRead = false;
      for (const operation of planned) {
        const { reads, writes } = footprint(operation, setup.keys);
        operations.add(operation.op);
        if (reads.length > 0) operations.add('r');
        hasRead ||= reads.some((key) => !written.has(key));
        readsThenWrites ||= hasRead && writes.length > 0 && planned.at(-1)!.op !== 'abort';
        for (const key of reads) readers.set(key, (readers.get(key) ?? new Set<number>()).add(client));
        if (planned.at(-1)!.op !== 'abort') for (const key of writes) written.add(key);
      }
      for (const key of written) writers.set(key, (writers.get(key) ?? new Set<number>()).add(client));
      if (written.size > 0) operations.add('w');
      multiKey ||= written.size > 1;
    }
    for (const [key, clients] of writers) {
      writersMeet ||= clients.size > 1;
      contended ||= new Set([...clients, ...(readers.get(key) ?? [])]).size > 1;
    }
  }
  const settings = setups.map(allSettings);
  return {
    can: (...wanted) => wanted.some((fault) => faults.includes(fault)),
    may: (name, test) => settings.some((each) => name in each && test(each[name])),
    uses: (...wanted) => wanted.some((operation) => operations.has(operation)),
    contended,
    writersMeet,
    multiKey,
    singleReads: setups.some(({ transactions }) => transactions.some((each) => isSingleRead(each.operations))),
    readOnly: setups.some(({ transactions }) => transactions.some((each) => isReadOnly(each.operations))),
    readsThenWrites,
  };
}

function allSettings({ settings, keys, transactions }: Setup): Settings {
  const clients = new Set(transactions.map(({ client }) => client)).size;
  return { ...settings, clients, keys: keys.length, transactions: transactions.length };
}

/** A workload's own operation is taken to read and write the keys that it names. */
function footprint({ op, key, to }: Operation, keys: readonly string[]): { reads: string[]; writes: string[] } {
  if (op === 's') return { reads: keysBetween(keys, key!, to!), writes: [] };
  const named = [key, to].filter((each) => each !== undefined);
  return { reads: op === 'w' || op === 'd' ? [] : named, writes: op === 'r' ? [] : named };
}

export function possibleFaults({ faults, model }: Pick<Scenario, 'faults' | 'model'>): FaultKind[] {
  if (faults.intensity === 0) return [];
  return [...(faults.always ?? []), ...(faults.sometimes ?? []).filter((kind) => !model.assumesAway?.includes(kind))];
}

export function faultsAssumedAway(scenario: Scenario): FaultKind[] {
  const possible = possibleFaults(scenario);
  return (scenario.model.assumesAway ?? []).filter((kind) => !possible.includes(kind));
}

export function applicableProbes(model: Model, scope: Scope): string[] {
  return (model.probes ?? []).filter((probe) => probe.applies?.(scope) ?? true).map(({ name }) => name);
}
