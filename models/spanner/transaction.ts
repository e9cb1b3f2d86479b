import {
  type Aborted,
  again,
  all,
  call,
  keysBetween,
  type Outcome,
  type Process,
  quorum,
  ready,
  retry,
  type Transaction,
  type Version,
} from '../../src/modelling';
import { latest } from './true-time';
import type { Cell, Contender, GroupAddress, Share, SpannerClient } from './types';

/** Called when a read-only transaction begins. Gives a timestamp above that of whatever was acknowledged before now. */
export function chooseReadTs(client: SpannerClient): number {
  return latest(client);
}

/**
 * Called when a read-write transaction commits. Gives the outcome. The client drives two-phase commit: each group gets
 * its share directly, and the first coordinates.
 */
export function* commit(client: SpannerClient, shares: ReadonlyMap<GroupAddress, Share>): Process<Outcome> {
  const [[coordinator, share], ...others] = shares;
  const participants = others.map(([group]) => group);
  const requests = [
    call(coordinator, { type: 'commit', ...share, participants }),
    ...others.map(([group, other]) => call(group, { type: 'prepare', ...other, coordinator })),
  ];
  let [decision] = yield* quorum(1, requests, (reply) => reply !== 'prepared');
  // A participant has refused, or the coordinator is silent.
  if (decision === 'timeout') decision = yield* call(coordinator, { type: 'abort', owner: share.owner });
  if (decision !== 'timeout') return decision === 'aborted' ? 'aborted' : 'committed';
  client.probe('outcome unknown');
  return 'unknown';
}

function* scan(
  { cluster }: SpannerClient,
  transaction: Transaction,
  from: string,
  to: string,
): Process<Map<string, Version> | Aborted> {
  const found = new Map<string, Version>();
  for (const key of keysBetween(cluster.keys, from, to)) {
    const version = yield* transaction.get(key);
    if (version === 'aborted') return version;
    if (version !== null) found.set(key, version);
  }
  return found;
}

/** Reads one snapshot, without locks. Such a transaction cannot abort, and no group remembers it. */
export class ReadOnlyTransaction implements Transaction {
  constructor(
    private readonly client: SpannerClient,
    private readonly readTs: number,
  ) {}

  get(key: string): Process<Version | null> {
    return retry({ key, readTs: this.readTs }, tryReadSnapshot);
  }

  scan(from: string, to: string): Process<Map<string, Version> | Aborted> {
    return scan(this.client, this, from, to);
  }

  set(): never {
    throw new Error('a read-only transaction cannot write');
  }

  commit(): Process<Outcome> {
    return ready('committed');
  }

  abort(): Process<void> {
    return ready(undefined);
  }
}

function* tryReadSnapshot(read: { key: string; readTs: number }, { cluster }: SpannerClient) {
  const cell = yield* call(cluster.groupOf(read.key), { type: 'snapshot-read', ...read });
  return cell === 'timeout' ? again(read) : cell.version;
}

function* tryRead(read: Contender & { key: string }, { cluster }: SpannerClient) {
  const cell = yield* call(cluster.groupOf(read.key), { type: 'read', ...read });
  return cell === 'timeout' ? again(read) : cell;
}

/** Reads take locks as they go. Writes stay in a buffer, and are locked at the commit. */
export class ReadWriteTransaction implements Transaction {
  private readonly reads = new Map<string, Cell>();
  private readonly writes = new Map<string, Version | null>();

  constructor(
    private readonly client: SpannerClient,
    private readonly contender: Contender,
  ) {}

  *get(key: string): Process<Version | null | Aborted> {
    const buffered = this.writes.get(key);
    if (buffered !== undefined) return buffered;
    const cell = this.reads.get(key) ?? (yield* retry({ key, ...this.contender }, tryRead));
    if (cell === 'aborted') return cell;
    this.reads.set(key, cell);
    return cell.version;
  }

  scan(from: string, to: string): Process<Map<string, Version> | Aborted> {
    return scan(this.client, this, from, to);
  }

  set(key: string, version: Version | null): Process<undefined> {
    this.writes.set(key, version);
    return ready(undefined);
  }

  commit(): Process<Outcome> {
    const shares = this.shares([...this.writes.keys(), ...this.reads.keys()]);
    return shares.size === 0 ? ready('committed') : this.client.rules.commit(this.client, shares);
  }

  *abort(): Process<void> {
    const { owner } = this.contender;
    yield* all([...this.shares([...this.reads.keys()]).keys()].map((group) => call(group, { type: 'abort', owner })));
  }

  /** The transaction's share for each group that holds one of these keys, in the keys' order. */
  private shares(keys: readonly string[]): Map<GroupAddress, Share> {
    const { groupOf } = this.client.cluster;
    const shareOf = (group: GroupAddress): Share => ({
      ...this.contender,
      reads: [...this.reads].flatMap(([key, { ts }]) => (groupOf(key) === group ? { key, ts } : [])),
      writes: [...this.writes].flatMap(([key, version]) => (groupOf(key) === group ? { key, version } : [])),
    });
    return new Map([...new Set(keys.map(groupOf))].map((group) => [group, shareOf(group)]));
  }
}
