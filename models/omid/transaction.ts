import {
  type Aborted,
  type Again,
  again,
  all,
  call,
  keysBetween,
  type Outcome,
  type Process,
  ready,
  retry,
  type Transaction,
  type Version,
} from '../../src/modelling';
import { COMMIT_TABLE, type OmidClient, ORACLE, type Snapshot } from './types';

export interface WriteSet {
  readonly startTs: number;
  readonly keys: readonly string[];
}

/** Called when a transaction begins. Gives its snapshot, and never gives up. */
export function begin(_client: OmidClient): Process<Snapshot> {
  return retry(null, tryBegin);
}

function* tryBegin(): Process<Snapshot | Again<null>> {
  const reply = yield* call(ORACLE, { type: 'begin' });
  return typeof reply === 'object' ? reply : again(null);
}

/**
 * Called when a transaction that has written commits. Gives the outcome, and starts the completion or the roll-back.
 */
export function* commit(client: OmidClient, owner: string, writes: WriteSet): Process<Outcome> {
  const { rules } = client;
  const reply = yield* call(ORACLE, { type: 'commit', owner, ...writes });
  if (reply === 'timeout' || reply === 'failed-over') return yield* rules.settle(client, writes);
  if (reply === 'aborted') client.spawn('roll-back', rules.rollBack, writes);
  else client.spawn('completion', rules.complete, { ...writes, commitTs: reply });
  return reply === 'aborted' ? 'aborted' : 'committed';
}

/**
 * Called by `commit` when there is no word from the oracle. Has the commit table decide, and gives the outcome. A
 * commit that is found this way keeps its entry: a reader that saw neither the entry nor a shadow cell may be about to
 * invalidate the transaction, and that invalidation must fail.
 */
export function* settle(client: OmidClient, writes: WriteSet): Process<Outcome> {
  const entry = yield* call(COMMIT_TABLE, { type: 'invalidate', startTs: writes.startTs });
  if (entry === 'timeout') return 'unknown';
  if (entry === 'invalid') {
    client.probe('client invalidated its own transaction');
    client.spawn('roll-back', client.rules.rollBack, writes);
    return 'aborted';
  }
  client.probe('client learnt of its commit from the table');
  client.spawn('completion', client.rules.writeShadows, { ...writes, commitTs: entry });
  return 'committed';
}

/**
 * Spawned by `commit`. Writes the shadow cells and removes the commit table's entry, which can go only once every cell
 * has its shadow.
 */
export function* complete(client: OmidClient, writes: WriteSet & { commitTs: number }): Process<void> {
  if (yield* client.rules.writeShadows(client, writes))
    yield* call(COMMIT_TABLE, { type: 'remove-entry', startTs: writes.startTs });
}

/** Called by `complete`, and spawned by `settle`. Says whether every cell is known to have its shadow. */
export function* writeShadows(
  { cluster }: OmidClient,
  { startTs, keys, commitTs }: WriteSet & { commitTs: number },
): Process<boolean> {
  const replies = yield* all(
    keys.map((key) => call(cluster.tabletOf(key), { type: 'put-shadow', key, startTs, commitTs })),
  );
  return !replies.includes('timeout');
}

/**
 * Called when a transaction is given up, and spawned by `commit` and `settle`. Removes its cells, which is only
 * tidiness: a cell that is left behind has no commit, so readers pass over it.
 */
export function rollBack({ cluster }: OmidClient, { startTs, keys }: WriteSet): Process<unknown> {
  return all(keys.map((key) => call(cluster.tabletOf(key), { type: 'roll-back', key, startTs })));
}

/** Writes go straight to the store, under the start timestamp. Nothing is locked. */
export class OmidTransaction implements Transaction {
  readonly startTs: number;
  private readonly written = new Set<string>();

  constructor(
    private readonly client: OmidClient,
    private readonly name: string,
    private readonly snapshot: Snapshot,
  ) {
    this.startTs = snapshot.startTs;
  }

  get(key: string): Process<Version | null> {
    return this.client.rules.get(this.client, this.snapshot, key);
  }

  *scan(from: string, to: string): Process<Map<string, Version>> {
    const found = new Map<string, Version>();
    for (const key of keysBetween(this.client.cluster.keys, from, to)) {
      const version = yield* this.get(key);
      if (version !== null) found.set(key, version);
    }
    return found;
  }

  /** A write is not repeated, since the first try could land late, over a later write of the same key. */
  *set(key: string, version: Version | null): Process<undefined | Aborted> {
    this.written.add(key);
    const reply = yield* call(this.client.cluster.tabletOf(key), { type: 'put', key, startTs: this.startTs, version });
    return reply === 'timeout' ? 'aborted' : undefined;
  }

  commit(): Process<Outcome> {
    return this.written.size === 0
      ? ready('committed')
      : this.client.rules.commit(this.client, this.name, this.writeSet());
  }

  *abort(): Process<void> {
    yield* this.client.rules.rollBack(this.client, this.writeSet());
  }

  private writeSet(): WriteSet {
    return { startTs: this.startTs, keys: [...this.written] };
  }
}
