import {
  type Aborted,
  keysBetween,
  type Outcome,
  type Process,
  ready,
  type Transaction,
  type Version,
} from '../../../src/modelling';
import type { Style } from '../modes';
import type { Mutation, TikvClient } from '../types';

const LOCK: Mutation = { kind: 'lock' };

/**
 * Plain reads go to the snapshot and writes to a buffer. A pessimistic transaction also locks as it goes: each locking
 * read is a statement, and so is each run of writes, which is locked before whatever follows it.
 */
class TikvTransaction implements Transaction {
  private readonly style: Style;
  private readonly mutations = new Map<string, Mutation>();
  /** The keys that it holds pessimistic locks on, with what each held then. */
  private readonly locked = new Map<string, Version | null>();
  private unlocked: string[] = [];
  private primary: string | undefined = undefined;

  constructor(
    private readonly client: TikvClient,
    private readonly owner: string,
    readonly startTs: number,
  ) {
    this.style = client.cluster.styleOf(owner);
  }

  *get(key: string): Process<Version | null | Aborted> {
    const found = yield* this.read('get', [key]);
    return found === 'aborted' ? found : (found.get(key) ?? null);
  }

  scan(from: string, to: string): Process<Map<string, Version> | Aborted> {
    return this.read('scan', keysBetween(this.client.cluster.keys, from, to));
  }

  /** An optimistic transaction reads its snapshot, and finds out at prewrite whether that was still current. */
  *lock(key: string): Process<Version | null | Aborted> {
    if ((yield* this.lockStatement()) === 'aborted') return 'aborted';
    if (!this.mutations.has(key)) this.mutate(key, LOCK);
    if (this.style.locking === 'optimistic' || this.hasWritten(key)) return yield* this.get(key);
    return (yield* this.lockStatement()) ?? (this.locked.get(key) as Version | null);
  }

  set(key: string, version: Version | null): Process<undefined> {
    this.mutate(key, version === null ? { kind: 'delete' } : { kind: 'put', version });
    return ready(undefined);
  }

  *commit(): Process<Outcome> {
    const { client, owner, startTs, style } = this;
    if (this.mutations.size === 0) return 'committed';
    if ((yield* this.lockStatement()) === 'aborted') {
      yield* this.abort();
      return 'aborted';
    }
    const primary = this.primary ?? this.mutations.keys().next().value!;
    const mutations = new Map([[primary, LOCK], ...this.mutations]);
    return yield* client.rules.commitTransaction(client, { owner, startTs, primary, style, mutations });
  }

  abort(): Process<void> {
    const { client, locked, startTs } = this;
    if (locked.size > 0) client.spawn('release', client.rules.release, { keys: [...locked.keys()], startTs });
    return ready(undefined);
  }

  private mutate(key: string, mutation: Mutation): void {
    if (this.style.locking !== 'optimistic' && !this.mutations.has(key)) this.unlocked.push(key);
    this.mutations.set(key, mutation);
  }

  private hasWritten(key: string): boolean {
    return (this.mutations.get(key) ?? LOCK) !== LOCK;
  }

  private *read(type: 'get' | 'scan', keys: readonly string[]): Process<Map<string, Version> | Aborted> {
    const { client } = this;
    if (this.unlocked.length > 0 && (yield* this.lockStatement()) === 'aborted') return 'aborted';
    const unwritten = keys.filter((key) => !this.hasWritten(key));
    const stored = yield* client.rules.snapshotRead(client, type, unwritten, this.startTs);
    if (stored === 'aborted') return stored;
    const found = new Map(stored);
    for (const key of keys) {
      const mutation = this.mutations.get(key);
      if (mutation?.kind === 'put') found.set(key, mutation.version);
    }
    return found;
  }

  private *lockStatement(): Process<undefined | Aborted> {
    const { client, owner, startTs, primary, unlocked: keys } = this;
    if (keys.length === 0) return undefined;
    const isPipelined = this.style.locking === 'pipelined';
    const result = yield* client.rules.lockStatement(client, { owner, startTs, primary, keys, isPipelined });
    if (result === 'aborted') return result;
    const found = new Map(result.found);
    for (const key of keys) {
      this.locked.set(key, found.get(key) ?? null);
      client.claimLock(owner, key, result.forUpdateTs);
    }
    this.primary = result.primary;
    this.unlocked = [];
    return undefined;
  }
}

export function* begin(client: TikvClient, name: string): Process<Transaction> {
  return new TikvTransaction(client, name, yield* client.rules.timestamp(client));
}
