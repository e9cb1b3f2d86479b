import {
  type Aborted,
  keysBetween,
  type Outcome,
  type Process,
  ready,
  type Transaction,
  type Version,
} from '../../src/modelling';
import type { MegastoreClient, ReplicaAddress, Snapshot } from './types';

/** Reads one log position of one entity group, and buffers its writes for the next. */
export class MegastoreTransaction implements Transaction {
  private snapshot: Snapshot | Aborted | undefined = undefined;
  private readonly writes = new Map<string, Version | null>();

  constructor(
    private readonly client: MegastoreClient,
    private readonly name: string,
    private readonly local: ReplicaAddress,
  ) {}

  *get(key: string): Process<Version | null | Aborted> {
    const buffered = this.writes.get(key);
    if (buffered !== undefined) return buffered;
    const snapshot = yield* this.snapshotFor(key);
    return snapshot === 'aborted' ? snapshot : yield* this.client.rules.get(this.client, snapshot, key);
  }

  *scan(from: string, to: string): Process<Map<string, Version> | Aborted> {
    const found = new Map<string, Version>();
    for (const key of keysBetween(this.client.cluster.keys, from, to)) {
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

  /** A writer names its own replica as the next leader, since the next write is likely to come from the same place. */
  *commit(): Process<Outcome> {
    const { client, name, local } = this;
    const writes = [...this.writes].map(([key, version]) => ({ key, version }));
    if (writes.length === 0) return 'committed';
    const snapshot = yield* this.snapshotFor(writes[0].key);
    if (snapshot === 'aborted') return snapshot;
    return yield* client.rules.commit(client, snapshot, { owner: name, writes, nextLeader: local });
  }

  /** No server knows of the transaction before `commit`. */
  abort(): Process<void> {
    return ready(undefined);
  }

  private *snapshotFor(key: string): Process<Snapshot | Aborted> {
    const { client, local } = this;
    this.snapshot ??= yield* client.rules.currentRead(client, client.cluster.groupOf(key), local);
    return this.snapshot;
  }
}
