/** The cluster of `init --cluster`, simulated and as real processes on loopback: `node dist/bench/cluster.js`. Needs Linux. */

import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { resolveScenario } from '../src/load/resolve';
import type { AdapterStore } from '../src/nodes/types';
import { drawSetup } from '../src/simulate/draw';
import { runRange } from '../src/sweep/range';
import type { Operation } from '../src/workload/workload';
import { whole } from './command';
import { cpuSeconds } from './peer';

const TEMPLATES = join(__dirname, '../../templates/cluster');
const [ROUNDS, SEEDS, CLIENTS] = [3, 100, 4];
const [MEMORY_SEEDS, MEMORY_LOOKS] = [10_000, 5];
const TICKS_PER_SECOND = 100;
const ENV = { HOST: '127.0.0.1', FIRST_PORT: '17400' };
const model = join(TEMPLATES, 'cluster.mjs');

/** A real client, which answers each list of transactions with how many committed. */
async function serveAsClient(): Promise<void> {
  const store: AdapterStore = (await import(join(TEMPLATES, 'client.mjs'))).open();
  process.on('message', async (transactions: Operation[][]) => {
    let committed = 0;
    for (const operations of transactions) {
      const transaction = await store.begin();
      for (const { op, key } of operations) {
        if (op === 'r' || op === 's') await transaction.get(key!);
        else if (op !== 'abort') transaction.set(key!, '11#10001');
      }
      if (operations.at(-1)?.op !== 'abort' && (await transaction.commit()) === 'committed') committed++;
    }
    process.send!(committed);
  });
  process.send!('ready');
}

function secondsUsedBy(processes: readonly ChildProcess[]): number {
  const ticks = processes.flatMap(({ pid }) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15));
  return ticks.reduce((sum, each) => sum + Number(each), 0) / TICKS_PER_SECOND;
}

async function compare(): Promise<void> {
  const scenario = resolveScenario({
    model,
    workload: 'registers',
    faults: 'none',
    set: { clients: CLIENTS, keys: 8, transactions: 40 },
  });
  const cwd = mkdtempSync(join(tmpdir(), 'percolab-bench-'));
  const servers = [['oracle'], ['shard', 'shard-0'], ['shard', 'shard-1']].map(([file, ...args]) =>
    fork(join(TEMPLATES, `${file}.mjs`), args, { cwd, env: ENV, silent: true }),
  );
  const clients = Array.from({ length: CLIENTS }, () => fork(__filename, ['client'], { env: ENV }));
  const processes = [...servers, ...clients];
  try {
    await Promise.all([
      ...servers.map(({ stdout }) => once(stdout!, 'data')),
      ...clients.map((each) => once(each, 'message')),
    ]);
    // The first round warms both up.
    for (let round = 0; round <= ROUNDS; round++) {
      const range = { first: round * SEEDS + 1, last: (round + 1) * SEEDS };
      let [simulated, real] = [0, 0];
      const seconds = cpuSeconds(() => {
        simulated = runRange(scenario, range).committed;
      });
      simulated /= seconds;
      const before = secondsUsedBy(processes);
      for (let seed = range.first; seed <= range.last; seed++) {
        const { transactions } = drawSetup(scenario, seed);
        const answers = clients.map((each, at) => {
          each.send(transactions.filter(({ client }) => client === at + 1).map(({ operations }) => operations));
          return once(each, 'message');
        });
        for (const [committed] of await Promise.all(answers)) real += committed;
      }
      real /= secondsUsedBy(processes) - before;
      if (round > 0)
        console.log(
          `${whole(simulated)} commits per CPU second, ${(simulated / real).toFixed(2)} times ${whole(real)} for real`,
        );
    }
  } finally {
    for (const each of processes) each.kill();
    rmSync(cwd, { recursive: true });
  }
}

function watchMemory(): void {
  const scenario = resolveScenario({ model, set: { transactions: 6 } });
  for (let last = MEMORY_SEEDS / MEMORY_LOOKS; last <= MEMORY_SEEDS; last += MEMORY_SEEDS / MEMORY_LOOKS) {
    runRange(scenario, { first: last - MEMORY_SEEDS / MEMORY_LOOKS + 1, last });
    console.log(`${whole(last)} seeds: ${whole(process.memoryUsage.rss() / 2 ** 20)} MB`);
  }
}

const [, , part] = process.argv;
if (part === 'client') void serveAsClient();
else if (part === 'memory') watchMemory();
else void compare();
