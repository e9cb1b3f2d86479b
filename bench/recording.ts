import { alea } from 'seedrandom';
import type { ObservedOperation, ObservedTransaction } from '../src/history/observed';

const DEFAULTS = {
  seed: 1,
  transactions: 1000,
  lists: true,
  clients: 10,
  keys: 10,
  /** A key is replaced by a fresh one after this many writes, as in Jepsen's workloads. */
  writesPerKey: 32,
  maxOperations: 4,
  readShare: 0.5,
  unknownShare: 0.01,
  /** Snapshots may be up to this many commits old, which breaks the real-time levels only. */
  staleness: 0,
  /** Checking `writes` at commit gives snapshot isolation. Checking `reads`, or taking `turns`, gives serializability. */
  control: 'writes' as 'writes' | 'reads' | 'turns',
};

export type Recording = Partial<typeof DEFAULTS>;

/** What the clients of a correct multi-version store see. `commitOrder` is by index into `history`. */
export function record(recording: Recording): { history: ObservedTransaction[]; commitOrder: number[] } {
  const settings = { ...DEFAULTS, ...recording };
  const random = alea(String(settings.seed));
  const below = (limit: number): number => Math.floor(random() * limit);
  const store = Array.from({ length: settings.keys }, (_, key) => newKey(key));
  const history: ObservedTransaction[] = [];
  const commitOrder: number[] = [];
  let nextKey = settings.keys;
  let commits = 0;
  let clock = 0;

  function newKey(key: number): { key: number; written: number; values: number[]; commits: number[] } {
    return { key, written: 0, values: [], commits: [] };
  }

  function* client(process: number): Generator<void> {
    for (;;) {
      const invokedAt = clock++;
      yield;
      const snapshot = Math.max(0, commits - below(settings.staleness + 1));
      const writes: { row: (typeof store)[number]; value: number }[] = [];
      const reads: typeof store = [];
      const operations = Array.from({ length: 1 + below(settings.maxOperations) }, (): ObservedOperation => {
        const slot = below(settings.keys);
        const row = store[slot];
        const { key } = row;
        if (random() >= settings.readShare) {
          const value = ++row.written;
          if (value >= settings.writesPerKey) store[slot] = newKey(nextKey++);
          writes.push({ row, value });
          return { kind: settings.lists ? 'append' : 'write', key, value };
        }
        reads.push(row);
        const visible = row.commits.findLastIndex((commit) => commit <= snapshot) + 1;
        const own = writes.filter((write) => write.row === row).map(({ value }) => value);
        if (settings.lists) return { kind: 'read-list', key, values: row.values.slice(0, visible).concat(own) };
        return { kind: 'read', key, value: own.at(-1) ?? row.values[visible - 1] ?? null };
      });
      if (settings.control !== 'turns') yield;
      const validated = settings.control === 'reads' ? reads : writes.map(({ row }) => row);
      const succeeds = writes.length === 0 || validated.every((row) => (row.commits.at(-1) ?? 0) <= snapshot);
      const committedAt = succeeds ? ++commits : Infinity;
      for (const { row, value } of succeeds ? writes : []) {
        row.values.push(value);
        row.commits.push(committedAt);
      }
      yield;
      const outcome = random() < settings.unknownShare ? 'unknown' : succeeds ? 'committed' : 'aborted';
      history.push({ id: history.length, process, outcome, invokedAt, completedAt: clock++, operations });
      commitOrder.push(committedAt);
    }
  }

  const clients = Array.from({ length: settings.clients }, (_, process) => client(process));
  while (history.length < settings.transactions) clients[below(clients.length)].next();
  // Transactions in flight may have been read, so they are allowed to finish.
  for (const each of clients) for (const before = history.length; history.length === before; ) each.next();
  return { history, commitOrder };
}
