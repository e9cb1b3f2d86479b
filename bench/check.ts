/** Reading and judging large histories: `node dist/bench/check.js`. All times are CPU time, user plus system. */
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { alea } from 'seedrandom';
import { checkIsolation } from '../src/check/graph/isolation';
import { parseHistory } from '../src/history/jepsen/read';
import { formatHistory } from '../src/history/jepsen/write';
import type { Level } from '../src/history/levels';
import type { ObservedOperation, ObservedTransaction } from '../src/history/observed';
import { inScratchFolder, measurePercolab, median } from './command';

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
  // Transactions in flight may have been read, so they are let finish.
  for (const each of clients) for (const before = history.length; history.length === before; ) each.next();
  return { history, commitOrder };
}

function cpuSeconds(work: () => unknown): number {
  // What making the input left behind is not the work's to collect.
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

function expectPass(...call: Parameters<typeof checkIsolation>): void {
  const { verdict } = checkIsolation(...call);
  if (verdict !== 'pass') throw new Error(`a correct store's history was judged "${verdict}" at ${call[1]}`);
}

function measureLargeLists(folder: string): void {
  const [small, large] = [100_000, 1_000_000].map((transactions) => {
    const file = join(folder, `${transactions}.edn`);
    writeFileSync(file, formatHistory(record({ transactions, keys: 100 }).history, 'edn'));
    const { cpuSeconds: seconds, megabytes } = measurePercolab('check', file, '--level', 'snapshot-isolation');
    // With no collector threads, so that this is the cost on one core.
    const alone = Number(execFileSync(process.execPath, ['--single-threaded-gc', __filename, file]));
    console.log(
      `list-append, ${transactions} transactions, ${(statSync(file).size / 1e6).toFixed(0)} MB: read and judged in`,
      `${seconds.toFixed(2)} s and ${megabytes.toFixed(0)} MB; check alone ${(transactions / alone).toFixed(0)} a second`,
    );
    return seconds;
  });
  console.log(`ten times the transactions cost ${(large / small).toFixed(1)} times as much`);
  const bytes = readFileSync(join(folder, '100000.edn'));
  const ours = cpuSeconds(() => parseHistory(bytes, 'bench'));
  const peer = cpuSeconds(() => require('edn-data').parseEDNString(`[${bytes}]`));
  console.log(`reading is ${(peer / ours).toFixed(1)} times as fast as edn-data's parsing`);
}

function measureSearch(): void {
  const cases: [Level, Recording][] = [
    ['snapshot-isolation', { control: 'writes' }],
    ['serializable', { control: 'reads' }],
  ];
  for (const [level, recording] of cases) {
    const { history } = record({ ...recording, transactions: 100_000, lists: false, clients: 50 });
    const seconds = cpuSeconds(() => expectPass(history, level));
    console.log(`rw-register, 100000 transactions, 50 clients on 10 keys, ${level}: ${seconds.toFixed(2)} s`);
  }
}

function measureSmallHistories(): void {
  const rounds = 200;
  for (const lists of [true, false]) {
    const runs = Array.from({ length: 200 }, (_, seed) =>
      record({ seed, transactions: seed % 58, lists, clients: 3, keys: 4 }),
    );
    const operations = runs.flatMap(({ history }) => history.flatMap((transaction) => transaction.operations)).length;
    const seconds = cpuSeconds(() => {
      for (let round = 0; round < rounds; round++) {
        for (const { history, commitOrder } of runs) {
          expectPass(history, 'strong-snapshot-isolation', { orderHint: (index) => commitOrder[index] });
        }
      }
    });
    const cost = ((1e6 * seconds) / (rounds * operations)).toFixed(2);
    console.log(`${lists ? 'list-append' : 'rw-register'}, 3 to 60 transactions, with a hint: ${cost} µs an operation`);
  }
}

function measureCheckAlone(file: string): void {
  const { transactions } = parseHistory(readFileSync(file), file);
  process.stdout.write(String(median(5, () => cpuSeconds(() => expectPass(transactions, 'snapshot-isolation')))));
}

if (require.main === module && process.argv.length > 2) measureCheckAlone(process.argv[2]);
else if (require.main === module) {
  measureSmallHistories();
  measureSearch();
  inScratchFolder(measureLargeLists);
}
