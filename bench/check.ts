/** Reading and judging large histories: `node dist/bench/check.js`. All times are CPU time, user plus system. */
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { checkIsolation } from '../src/check/graph/isolation';
import { parseHistory } from '../src/history/jepsen/read';
import { formatHistory } from '../src/history/jepsen/write';
import type { Level } from '../src/history/levels';
import { inScratchFolder, measurePercolab, median } from './command';
import { type Recording, record } from './recording';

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

if (process.argv.length > 2) measureCheckAlone(process.argv[2]);
else {
  measureSmallHistories();
  measureSearch();
  inScratchFolder(measureLargeLists);
}
