import { type Outcome, type Process, ready, type Transaction, type Version } from '../../src/modelling';
import { requestTimestamps } from './oracle';
import type { PercolatorClient } from './types';

/**
 * Called when a transaction begins, by `prepare`, and by observers' workers. Gives a timestamp above all that were
 * given before the call.
 */
export function timestamp(client: PercolatorClient): Process<number> {
  return requestTimestamps(client, client.cluster.timestamps, 1);
}

/** The paper's `Transaction`: reads go to a snapshot, writes to a buffer. */
class PercolatorTransaction implements Transaction {
  private readonly writes = new Map<string, Version | null>();

  constructor(
    private readonly client: PercolatorClient,
    private readonly name: string,
    readonly startTs: number,
  ) {}

  get(key: string): Process<Version | null> {
    const buffered = this.writes.get(key);
    return buffered === undefined ? this.client.rules.get(this.client, key, this.startTs) : ready(buffered);
  }

  *scan(from: string, to: string): Process<Map<string, Version>> {
    const stored = yield* this.client.rules.listKeys(this.client, from, to);
    const buffered = [...this.writes.keys()].filter((key) => key >= from && key <= to);
    const found = new Map<string, Version>();
    for (const key of new Set([...stored, ...buffered].sort())) {
      const version = yield* this.get(key);
      if (version !== null) found.set(key, version);
    }
    return found;
  }

  set(key: string, version: Version | null): Process<undefined> {
    this.writes.set(key, version);
    return ready(undefined);
  }

  commit(): Process<Outcome> {
    const { client, name: owner, startTs, writes } = this;
    if (writes.size === 0) return ready('committed');
    const [primary, ...secondaries] = writes.keys();
    return client.rules.commit(client, { owner, startTs, primary, secondaries, writes });
  }

  /** Nothing has left the client before `commit`. */
  abort(): Process<void> {
    return ready(undefined);
  }
}

export function* begin(client: PercolatorClient, name: string): Process<Transaction> {
  return new PercolatorTransaction(client, name, yield* client.rules.timestamp(client));
}
