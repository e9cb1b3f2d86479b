import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { workloads } from '../../sims/workloads';
import { listAppend } from '../../sims/workloads/list-append';
import { checkHistory } from '../../src/check/history';
import { checkOnceConverged } from '../../src/database/convergence';
import { hasDeadlock, StatementError } from '../../src/database/dialect';
import { mostOrders } from '../../src/database/every-order';
import { mysql } from '../../src/database/mysql';
import { drawPlan, givenPlan } from '../../src/database/plan';
import { postgres } from '../../src/database/postgres';
import { DatabaseRun } from '../../src/database/run';
import { Table } from '../../src/database/table';
import { parseTransaction } from '../../src/workload/operations';
import { BIN } from '../cli';

/** The product's own copy. Where node_modules is a link, an import can give a second one. */
const { DatabaseError } = createRequire(BIN)('pg');

const planOf = (...texts) => givenPlan(texts.map(parseTransaction), true);
const runOf = (plan) =>
  new DatabaseRun({ table: new Table(postgres, {}), server: { begin: () => 'BEGIN' } }, 'serializable', plan);

const fromPostgres = (code) => [postgres, Object.assign(new DatabaseError('', 0, 'error'), { code })];
const fromMysql = (errno) => [mysql, { errno, sqlState: 'HY000' }];

test.each([
  ['a serialization failure', 'aborted', ...fromPostgres('40001')],
  ['a deadlock', 'aborted', ...fromPostgres('40P01')],
  ['statement_completion_unknown', 'unknown', ...fromPostgres('40003')],
  ['a shutdown', 'unknown', ...fromPostgres('57P01')],
  ['a full disk', 'unknown', ...fromPostgres('53100')],
  ['a closed socket', 'unknown', postgres, new Error('Connection terminated unexpectedly')],
  ["InnoDB's deadlock", 'aborted', ...fromMysql(1213)],
  ["TiDB's write conflict", 'aborted', ...fromMysql(9007)],
  ['ER_ERROR_DURING_COMMIT', 'unknown', ...fromMysql(1180)],
  ['a reset socket', 'unknown', mysql, { errno: -104 }],
])('%s makes a commit %s, and any earlier statement an abort', async (_, atCommit, dialect, thrown) => {
  const plan = planOf('w a');
  for (const [failing, outcome] of Object.entries({ COMMIT: atCommit, UPDATE: 'aborted', BEGIN: 'aborted' })) {
    const { kind, code } = dialect.classify(thrown);
    const sent = [];
    const channel = {
      async run({ sql }) {
        sent.push(sql);
        if (sql.startsWith(failing)) throw new StatementError(kind, code, 'no');
        return [];
      },
    };
    expect((await runOf(plan).transact(channel, plan.transactions[0])).outcome).toBe(outcome);
    expect(sent.includes('ROLLBACK')).toBe(kind !== 'lost');
  }
});

test('a row that the server has lost is a lost write', async () => {
  const plan = planOf('r a');
  const run = runOf(plan);
  await run.transact({ run: async () => [] }, plan.transactions[0]);
  expect(checkHistory(run, 'read-committed').violation.message).toMatch(/^T1 found no a, .* a lost write/);
});

test('lists stay short however long the recording', () => {
  const { transactions, keys, isListAppend } = drawPlan(
    listAppend,
    { clients: 2, transactions: 500, keys: 1 },
    false,
    1,
  );
  const appends = transactions.flatMap(({ operations }) => operations).filter(({ op }) => op === 'append');
  expect(isListAppend).toBe(true);
  expect(Math.max(...keys.map((key) => appends.filter((append) => append.key === key).length))).toBe(32);
});

test('what a database cannot run is refused', () => {
  const indexing = workloads.find(({ name }) => name === 'indexing');
  expect(() => drawPlan(indexing, { clients: 1, transactions: 1, keys: 1 }, false, 1)).toThrow('cannot run it');
  expect(() => planOf(`r ${'é'.repeat(128)}`)).toThrow('255 bytes');
});

test('the orders are counted beforehand', () => {
  expect(mostOrders(planOf('r a, w b', 'append a'))).toBe(20);
  expect(mostOrders(planOf('r a', 'w a, abort', 'w b'))).toBe(90);
});

test.each([
  ['PostgreSQL 15.4 (Debian 15.4-1) on x86_64-pc-linux-gnu', 'PostgreSQL 15.4', true],
  ['PostgreSQL 11.2-YB-2.20.2.0-b0 on x86_64-pc-linux-gnu', 'YugabyteDB 2.20.2.0', true],
  ['CockroachDB CCL v22.2.2 (x86_64-pc-linux-gnu, built 2023/01/04)', 'CockroachDB CCL v22.2.2', false],
])('%s is named %s', async (version, product, collates) => {
  const server = await postgres.identify({ run: async () => [[version]] }, undefined);
  expect([server.product, new Table(postgres, server).create.sql.includes('COLLATE')]).toEqual([product, collates]);
});

test('waiters are in a deadlock only if they wait for each other', () => {
  const among = (blockers) => hasDeadlock(new Map(Object.entries(blockers)));
  expect([among({ a: ['b'], b: ['c'] }), among({ a: ['b'], b: ['d', 'c'], c: ['b'] })]).toEqual([false, true]);
});

test.each([
  ['serializable', 'pass'],
  ['per-key-strict-serializable', 'fail'],
])('at %s, a first audit that is stale is a %s', async (level, verdict) => {
  let conclusion = { verdict: 'fail', violation: { mayConverge: true } };
  const auditAgain = async () => {
    conclusion = { verdict: 'pass' };
  };
  expect((await checkOnceConverged(level, () => conclusion, auditAgain)).verdict).toBe(verdict);
});
