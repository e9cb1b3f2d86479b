import {
  type Aborted,
  keysBetween,
  type Outcome,
  type Process,
  ready,
  type Transaction,
  type Version,
} from '../../src/modelling';
import { hlcNow, hlcUpdate } from './clock';
import type { Gateway, Txn } from './types';

/**
 * Called when a transaction begins. Gives its first state. There is no oracle: the gateway's own clock gives the
 * timestamp.
 */
export function begin(gateway: Gateway, name: string): Txn {
  const began = hlcNow(gateway.memory, gateway.now());
  return { name, began, limit: gateway.rules.uncertaintyLimit(gateway.cluster, began), readTs: began, reads: [] };
}

/**
 * A transaction claims no start timestamp, since its timestamp can rise. Writes are held at the gateway until the
 * commit.
 */
export class CockroachTransaction implements Transaction {
  private readonly writes = new Map<string, Version | null>();

  constructor(
    private readonly gateway: Gateway,
    private txn: Txn,
  ) {}

  *get(key: string): Process<Version | null | Aborted> {
    const { gateway, txn, writes } = this;
    if (writes.has(key)) return writes.get(key)!;
    const found = yield* gateway.rules.read(gateway, txn, key);
    if (found === 'aborted') return found;
    this.txn = { ...txn, readTs: found.readTs, reads: txn.reads.includes(key) ? txn.reads : [...txn.reads, key] };
    hlcUpdate(gateway.memory, found.readTs);
    return found.version;
  }

  *scan(from: string, to: string): Process<Map<string, Version> | Aborted> {
    const found = new Map<string, Version>();
    for (const key of keysBetween(this.gateway.cluster.keys, from, to)) {
      const version = yield* this.get(key);
      if (version === 'aborted') return version;
      if (version !== null) found.set(key, version);
    }
    return found;
  }

  set(key: string, version: Version | null): Process<undefined> {
    this.writes.set(key, version);
    return ready(undefined);
  }

  *commit(): Process<Outcome> {
    const { gateway, txn, writes } = this;
    if (writes.size === 0) return 'committed';
    const decided = yield* gateway.rules.parallelCommit(gateway, { txn, writes: [...writes] });
    if (decided.status === 'committed') hlcUpdate(gateway.memory, decided.ts);
    return decided.status;
  }

  abort(): Process<void> {
    return ready(undefined);
  }
}
