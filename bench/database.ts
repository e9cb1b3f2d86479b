import { listAppend } from '../sims/workloads/list-append';
import { Address } from '../src/database/address';
import { type Database, withDatabase } from '../src/database/database';
import { COMMIT, ROLLBACK, type Statement } from '../src/database/dialect';
import { drawPlan, type Plan } from '../src/database/plan';
import { observedIn, recordPlan } from '../src/database/record';
import { formatHistory } from '../src/history/jepsen/write';
import { isInstalled, ThrowAwayServer } from './servers';

/** Recording, against a bare driver loop that sends the same statements and keeps nothing. Both are timed by the clock. */

const ISOLATION = 'repeatable-read';
/** Enough keys that the time goes on statements, and not on waiting out deadlocks, which would hide our share. */
const SIZE = { clients: 8, transactions: 4_000, keys: 200 };
const ROUNDS = 5;

async function recordingSeconds(database: Database, plan: Plan): Promise<number> {
  const { history, seconds } = await recordPlan(database, ISOLATION, plan, 0);
  const start = performance.now();
  formatHistory(observedIn(history, plan), 'edn');
  const total = seconds + (performance.now() - start) / 1000;
  return total;
}

async function bareSeconds(
  server: ThrowAwayServer,
  { table, server: { prepare, timeouts, begin } }: Database,
  plan: Plan,
): Promise<number> {
  const clients = await Promise.all(Array.from({ length: SIZE.clients }, () => server.connect()));
  for (const client of clients) for (const sql of [...prepare(ISOLATION), ...timeouts(true)]) await client.query(sql);
  await clients[0].query(table.clear.sql);
  const transactions = plan.transactions.map(({ id, operations }): Statement[] => [
    { sql: begin(ISOLATION) },
    ...operations.map(({ op, key }, at) => (op === 'r' ? table.read(key!) : table.append(key!, id * 10 + at, id))),
    COMMIT,
  ]);
  const start = performance.now();
  await Promise.all(
    clients.map(async (client, first) => {
      for (let index = first; index < transactions.length; index += clients.length) {
        try {
          for (const { sql, values } of transactions[index]) await client.query(sql, values);
        } catch {
          await client.query(ROLLBACK.sql);
        }
      }
    }),
  );
  const seconds = (performance.now() - start) / 1000;
  await Promise.all(clients.map((client) => client.end()));
  return seconds;
}

async function measure(server: ThrowAwayServer, database: Database): Promise<void> {
  const plan = drawPlan(listAppend, SIZE, false, 1);
  const rounds: { ours: number; bare: number }[] = [];
  // The first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    rounds.push({ ours: await recordingSeconds(database, plan), bare: await bareSeconds(server, database, plan) });
  }
  const sorted = rounds.slice(1).sort((a, b) => a.bare / a.ours - b.bare / b.ours);
  const ratios = sorted.map(({ ours, bare }) => (bare / ours).toFixed(2));
  const { ours, bare } = sorted[ROUNDS >> 1];
  const rate = (seconds: number): string => Math.round(SIZE.transactions / seconds).toLocaleString('en-US');
  console.log(
    `${database.server.product}: recording ${rate(ours)} transactions a second, the bare loop ${rate(bare)}; ` +
      `ratio ${ratios[ROUNDS >> 1]} (${ratios[0]} to ${ratios.at(-1)})`,
  );
}

async function main(): Promise<void> {
  for (const product of ['postgres', 'mariadb'] as const) {
    if (!isInstalled(product)) {
      console.log(`${product} is not installed, so recording on it is not measured.`);
      continue;
    }
    const server = await ThrowAwayServer.start(product);
    await withDatabase({ address: new Address(server.url()) }, (database) => measure(server, database)).finally(() =>
      server.remove(),
    );
  }
}

main();
