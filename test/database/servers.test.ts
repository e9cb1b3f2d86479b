import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { PASSWORD, ThrowAwayServer } from '../../bench/servers';
import { demoOnDatabase } from '../../src/api/demo-database';
import { exploreDatabase } from '../../src/api/explore-database';
import { NO_IO } from '../../src/api/io';
import { record } from '../../src/api/record';
import { Address } from '../../src/database/address';
import { withDatabase } from '../../src/database/database';
import { renderExploration, renderRecording } from '../../src/report/database';
import { BIN, inProcess, percolab, ROOT, scratch } from '../cli';
import { isThorough, sampled, sized } from '../effort';
import { project } from '../load/project';
import { onEach, throughProxy } from './products';

const WRITE_SKEW = ['r a, w b', 'r b, w a'];
const LOST_UPDATE = ['r a, w a', 'r a, w a'];
const workloadFile = (fields) => join(project({ 'w.cjs': `module.exports = { name: 'w', ${fields} };` }), 'w.cjs');
const writing = () => ({ ...NO_IO, writesFiles: true, out: scratch() });

// MySQL is slow to start, and much like MariaDB.
onEach(['postgres', 'mariadb', ...sized([], ['mysql'])], testServer);

function testServer(product) {
  const isPostgres = product === 'postgres';
  /** Under these, repeatable read is snapshot isolation. */
  const snapshots = product === 'mariadb' ? { innodb_snapshot_isolation: 'on' } : {};
  /** MySQL has no snapshot isolation. */
  const atRepeatableRead = product === 'mysql' ? 'read-committed' : 'snapshot-isolation';
  const inClear = (user = 'admin') =>
    `${server.url(user)}?sslmode=disable${isPostgres ? '' : '&allowPublicKeyRetrieval=true'}`;
  let server: ThrowAwayServer;

  async function query(sql) {
    const connection = await server.connect();
    return connection.query(sql).finally(() => connection.end());
  }
  const tables = async () =>
    (await query("SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'percolab%'")).flat();

  async function recording(isolation, { set = {}, ...options } = {}, io = {}) {
    const given = { db: server.url(), isolation, set: { transactions: 120, ...set }, ...options };
    return record(given, { ...writing(), ...io });
  }
  const explore = (isolation, txn, options = {}) =>
    exploreDatabase({ db: server.url(), isolation, txn, ...options }, NO_IO);

  beforeAll(async () => {
    server = await ThrowAwayServer.start(product);
    await query('CREATE TABLE percolab_bystander (k int)');
  });
  afterAll(() => server?.remove());
  afterEach(async () => {
    vi.unstubAllEnvs();
    expect(await tables()).toEqual(['percolab_bystander']);
  });

  test.each([
    ['list-append', 'read-uncommitted', isPostgres ? 'read-committed' : 'read-uncommitted', []],
    ['registers', 'repeatable-read', atRepeatableRead, []],
    ['bank', 'repeatable-read', atRepeatableRead, product === 'mysql' ? [] : ['bank-total']],
    ['doctors', 'serializable', 'serializable', ['doctor-on-call']],
  ])('%s at %s keeps %s', async (workload, isolation, level, invariants) => {
    const report = await recording(isolation, { workload, set: snapshots });
    expect(report).toMatchObject({ verdict: 'pass', level, transactions: 120, invariants, warnings: [] });
    expect(report.committed).toBeGreaterThan(20);
    expect(/Left out.*bank-total/.test(renderRecording(report))).toBe(workload === 'bank' && product === 'mysql');
  });

  test('a level that loses updates breaks snapshot isolation, and the invariant', async () => {
    const isolation = isPostgres ? 'read-committed' : 'repeatable-read';
    const report = await recording(isolation, { workload: 'counters', level: 'snapshot-isolation', set: { keys: 1 } });
    expect(report).toMatchObject({ verdict: 'fail', failures: [{ property: 'counter-total' }] });
    expect(report.anomalies.map(({ type }) => type)).toContain('lost-update');
    expect(readFileSync(report.report, 'utf8')).toContain('<!doctype html>');
  });

  test('write skew is found at repeatable read, as SQL that shows it again, whatever the keys hold', async () => {
    const key = `b'"\\?$1;--é😀`;
    const exploration = await explore('repeatable-read', [`r a, w ${key}`, `r ${key}, w a`], { level: 'serializable' });
    const { failures } = exploration;
    expect(renderExploration(exploration)).toMatch(/What clients saw is G2-item:\n +T\d read .*the server promises/s);
    expect(failures[0].anomaly.type).toBe('G2-item');
    const terminals = [await server.connect(), await server.connect()];
    const read = [];
    for (const block of failures[0].sql.split('\n\n')) {
      const [heading, ...lines] = block.split('\n');
      for (const line of lines) {
        const rows = await terminals[/\d/.exec(heading)[0] - 1].query(line);
        if (line.startsWith('SELECT')) read.push(...rows.map(([k, v]) => `${k}=${v}`));
      }
    }
    await Promise.all(terminals.map((terminal) => terminal.end()));
    expect(read).toEqual(['a=0', `${key}=0`, 'a=21', `${key}=11`]);
  });

  test('no order shows write skew at serializable', async () => {
    const exploration = await explore('serializable', WRITE_SKEW);
    expect(exploration).toMatchObject({ verdict: 'pass', complete: true, ordersNotSerializable: 0 });
    expect(exploration.ordersWithConflicts).toBeGreaterThan(0);
    // PostgreSQL makes nobody wait here, so all C(6, 3) orders exist.
    if (isPostgres) expect(exploration.orders).toBe(20);
  });

  test('the server says who is blocked, and all but MySQL say so to a user without privileges', async () => {
    // Of the 20 orders, 6 would have the second writer commit while it waits.
    const expected = { verdict: 'pass', level: atRepeatableRead, orders: 14, ordersWithWaits: 6, warnings: [] };
    const as = (user) => explore('repeatable-read', LOST_UPDATE, { db: server.url(user), set: snapshots });
    expect(await as('admin')).toMatchObject(expected);
    if (product !== 'mysql') return expect(await as('plain')).toMatchObject(expected);
    expect(await explore('read-committed', ['w a', 'w a'], { db: server.url('plain') })).toMatchObject({
      verdict: 'inconclusive',
      reason: expect.stringContaining('GRANT SELECT ON performance_schema'),
    });
  });

  test('a waiter that has only read is seen', async () => {
    const expected = isPostgres ? { orders: 6, ordersWithWaits: 0 } : { orders: 4, ordersWithWaits: 2 };
    expect(await explore('serializable', ['w a', 'r a'])).toMatchObject({ verdict: 'pass', ...expected });
  });

  test('a deadlock is shown', async () => {
    const exploration = await explore('read-committed', ['w a, w b', 'w b, w a']);
    expect(exploration).toMatchObject({ verdict: 'pass', orders: 8, ordersWithDeadlocks: 4 });
    expect(renderExploration(exploration)).toMatch(/deadlock in 4\n.*waits for a lock.*fails: deadlock/is);
  });

  test.runIf(isThorough)('a waiter is seen while others deadlock, or move its row', async () => {
    expect((await explore('serializable', [...LOST_UPDATE, 'w a'])).verdict).toBe('pass');
  });

  test('rows of an earlier order lock nothing in the next', async () => {
    // Both lock the gap that is the whole table, so if both have, their inserts deadlock.
    const { verdict, orders, ordersWithDeadlocks } = await explore('repeatable-read', ['l a, w a', 'l b, w b'], {
      set: { initial: 'absent' },
    });
    expect([verdict, orders, ordersWithDeadlocks]).toEqual(isPostgres ? ['pass', 20, 0] : ['pass', 10, 4]);
  });

  if (isPostgres) {
    test.runIf(isThorough)(
      'a slow commit is not taken for a wait, and where the server cannot say, the guess is no pass',
      async () => {
        let slowCommits = 0;
        const slowed = (bytes, upstream) =>
          bytes.includes('COMMIT\0') && ++slowCommits < 5
            ? setTimeout(() => upstream.write(bytes), 400)
            : upstream.write(bytes);
        const db = await throughProxy(server, slowed, server.url('plain'));
        expect(await explore('read-committed', ['w a', 'w b'], { db })).toMatchObject({ verdict: 'pass', orders: 6 });
        await query('REVOKE EXECUTE ON FUNCTION pg_blocking_pids FROM PUBLIC');
        slowCommits = 0;
        const guessed = await explore('read-committed', ['w a', 'w b'], { db });
        await query('GRANT EXECUTE ON FUNCTION pg_blocking_pids TO PUBLIC');
        expect(guessed).toMatchObject({
          verdict: 'inconclusive',
          complete: false,
          reason: expect.stringMatching(/guessed/),
        });
      },
    );

    test('a search in which a wait runs out of time is inconclusive', async () => {
      const forward = (bytes, upstream) =>
        bytes.includes('pg_blocking_pids') ? setTimeout(() => upstream.write(bytes), 60) : upstream.write(bytes);
      const db = await throughProxy(server, forward, `${server.url()}?lock_timeout=100`);
      expect(await explore('read-committed', ['w a', 'w a'], { db })).toMatchObject({
        verdict: 'inconclusive',
        reason: expect.stringContaining('ran out of time'),
      });
    });
  }

  if (product === 'mariadb') {
    test("another user's wait is not taken for ours", async () => {
      const [holder, waiter] = [await server.connect(), await server.connect()];
      await holder.query('INSERT INTO percolab_bystander VALUES (1)');
      for (const sql of ['BEGIN', 'UPDATE percolab_bystander SET k = 2']) await holder.query(sql);
      let waiting: Promise<unknown> | undefined;
      // It begins once the search has found the server idle.
      const progress = () => {
        waiting ??= waiter.query('UPDATE percolab_bystander SET k = 3');
      };
      const options = { db: server.url('plain'), isolation: 'read-committed', txn: ['w a', 'w a'] };
      const exploration = await exploreDatabase(options, { ...NO_IO, progress });
      await holder.end();
      await waiting;
      await waiter.end();
      expect(exploration).toMatchObject({ verdict: 'inconclusive', reason: expect.stringContaining('GRANT PROCESS') });
    });
  }

  test.runIf(isThorough)(
    'a server that drops writes fails at read-uncommitted, in a search and in a demo',
    async () => {
      const dropping = (bytes, upstream) => {
        const at = bytes.indexOf('COMMIT');
        if (at < 0 || bytes.includes('COMMITTED')) return upstream.write(bytes);
        const message = Buffer.concat([bytes.subarray(0, at), Buffer.from('ROLLBACK'), bytes.subarray(at + 6)]);
        // The low byte of its length.
        message[isPostgres ? 4 : 0] += 2;
        upstream.write(message);
      };
      const db = await throughProxy(server, dropping, inClear());
      const options = { db, level: 'read-uncommitted', set: { initial: 'absent' } };
      expect(await explore('read-uncommitted', ['w a', 'w b'], options)).toMatchObject({ verdict: 'fail' });
      if (product !== 'mariadb') return;
      const { document } = await demoOnDatabase('anomaly-table', { db }, writing());
      expect([document.verdict, document.message]).toEqual(['fail', expect.stringMatching(/^At read-uncommitted/)]);
    },
  );

  test.runIf(isPostgres)('a write that only the first audit misses is not lost', async () => {
    let audits = 0;
    const stale = (bytes, upstream) => {
      if (bytes.includes('k BETWEEN') && ++audits === 1) bytes.write('v BETWEEN', bytes.indexOf('k BETWEEN'));
      upstream.write(bytes);
    };
    const report = await recording('read-committed', { db: await throughProxy(server, stale), workload: receipts() });
    expect([report.verdict, audits]).toEqual(['pass', 2]);
  });

  test("a user's invariant is checked at read-committed", async () => {
    const workload =
      workloadFile(`keys: ['stock'], initial: () => 1000, transaction: () => [{ op: 'sell', key: 'stock' }],
      operations: { *sell(store, { key }) { yield* store.write(key, (yield* store.read(key)) - 1); } },
      invariants: [{ name: 'adds-up', check: ({ transactions }) =>
        transactions.at(-1).accesses[0].value === 880 ? undefined : 'It is oversold.' }]`);
    const report = await recording('read-committed', { workload });
    expect(report).toMatchObject({ verdict: 'fail', failures: [{ property: 'adds-up' }] });
    expect((await recording('read-committed', { workload, set: { clients: 1 } })).verdict).toBe('pass');
  });

  if (isPostgres) {
    test.each([
      ['most transactions fail', 'INSERT', 20, /of 120 transactions failed for another reason/],
      ['an operation never succeeds', 'FOR UPDATE', 0, /^the operation l never succeeded[^;]*$/],
      ['the audit fails', 'BETWEEN', 0, /^the audit could not read.*lost writes.*within 0 s/],
    ])('a recording in which %s is inconclusive', async (_, words, spared, reason) => {
      let count = 0;
      const spoiling = (bytes, upstream) => {
        if (bytes.includes(words) && ++count > spared) bytes.write('!', bytes.indexOf(words));
        upstream.write(bytes);
      };
      const workload = workloadFile(`transaction: ({ key, random }) =>
        [{ op: 'r', key: key() }, { op: random.pick(['l', 'w', 'w', 'w', 'w']), key: key() }]`);
      const db = await throughProxy(server, spoiling);
      const report = await recording('read-committed', { db, workload, set: { reconnect: 0 } });
      expect(report).toMatchObject({ verdict: 'inconclusive', reason: expect.stringMatching(reason) });
    });
  }

  test('a search that is cut short, or in which nothing commits, is inconclusive', async () => {
    expect(await explore('serializable', WRITE_SKEW, { time: 1 })).toMatchObject({
      verdict: 'inconclusive',
      orders: 1,
    });
    expect((await explore('read-committed', ['r a, abort', 'w b, abort'])).verdict).toBe('inconclusive');
  });

  test('a recording in which only reads commit is inconclusive', async () => {
    const workload = workloadFile("transaction: () => [{ op: 'r', key: 'a' }]");
    const args = ['--isolation', 'serializable', '--workload', workload, '--set', 'transactions=8', '--json'];
    const { status, json } = await inProcess(['record', '--db', server.url(), ...args]);
    expect([status, json.committed, json.warnings[0]]).toEqual([3, 8, expect.stringContaining('no write')]);
  });

  test.runIf(isThorough)('a demo tells what happened at each level', async () => {
    const { document } = await demoOnDatabase(
      isPostgres ? 'write-skew' : 'anomaly-table',
      { db: server.url() },
      writing(),
    );
    const { verdict, observed, report } = document;
    const where = (name) =>
      observed.filter(({ anomaly, occurred }) => anomaly === name && occurred).map((each) => each.isolation);
    const belowSerializable = ['read-uncommitted', 'read-committed', 'repeatable-read'];
    expect([verdict, observed.length]).toEqual(['pass', isPostgres ? 8 : 36]);
    expect(where('write-skew')).toEqual(belowSerializable);
    if (isPostgres) {
      expect(where('write-skew-despite-for-update')).toEqual([]);
      expect(readFileSync(report, 'utf8')).toContain("'Alice' FOR UPDATE;  -- waits for a lock");
    } else {
      expect([where('lost-update'), where('G1a')]).toEqual([belowSerializable, ['read-uncommitted']]);
    }
  });

  test('a commit whose answer is lost is unknown, and its client goes on as a new process', async () => {
    let commits = 0;
    const cutting = (bytes, upstream, client) => {
      upstream.write(bytes);
      if (bytes.includes('COMMIT') && ++commits % 20 === 0 && commits < 100) client.destroy();
    };
    const db = await throughProxy(server, cutting, inClear());
    const report = await recording('repeatable-read', { db, set: { ...snapshots, clients: 2 } });
    expect(report).toMatchObject({ verdict: 'pass', transactions: 120, unknown: 4 });
    const entries = [...readFileSync(report.history, 'utf8').matchAll(/:type :(\w+), :process (\d+)/g)];
    const crash = entries.findIndex(([, type]) => type === 'info');
    expect(entries.slice(crash).filter((entry) => entry[2] === entries[crash][2])).toHaveLength(1);
    expect(entries.some(([, , process]) => process >= 2)).toBe(true);
  });

  test("the password may be in the driver's variable, and a wrong one is refused in one line", async () => {
    vi.stubEnv(isPostgres ? 'PGPASSWORD' : 'MYSQL_PWD', PASSWORD);
    expect(
      (await recording('serializable', { db: server.url('plain', ''), set: { transactions: 2 } })).transactions,
    ).toBe(2);
    const refusal = await recording('serializable', { db: server.url('hunter2', 'hunter2') }).catch((error) => error);
    expect(refusal).toMatchObject({
      name: 'InputError',
      message: expect.stringMatching(/^cannot connect to .*\*\*\*.*$/),
    });
  });

  test('a mistake in the work still drops the table', async () => {
    const work = async (database) => {
      const session = await database.open('serializable');
      await session.run({ sql: 'BEGIN' });
      await session.run(database.table.write('a', { value: 1, tag: 1 }, false));
      throw new RangeError('mistake');
    };
    await expect(withDatabase({ address: new Address(server.url()) }, work)).rejects.toThrow(RangeError);
  });

  // The command line is the same for both servers, and starting it is slow.
  if (isPostgres) {
    test("the command runs a user's workload, and the password reaches no output or file", () => {
      const cwd = scratch();
      copyFileSync(join(ROOT, 'templates/workload.ts'), join(cwd, 'swaps.ts'));
      const flags = ['--isolation', 'READ COMMITTED', '--level', 'serializable', '--workload', './swaps.ts'];
      const files = ['--history', 'out/h.jsonl', '--junit', 'out/junit.xml', '--out', 'out'];
      const run = percolab(
        ['record', '--db', server.url(), ...flags, '--set', 'transactions=100', ...files, '--json'],
        {
          cwd,
        },
      );
      expect(run.status).toBe(1);
      expect(run.json).toMatchObject({
        transactions: 100,
        history: 'out/h.jsonl',
        failures: [{ property: 'values-are-kept' }],
      });
      const written = readdirSync(join(cwd, 'out'), { recursive: true }).filter((name) => name.includes('.'));
      expect(written).toEqual(expect.arrayContaining(['h.jsonl', 'junit.xml', 'h.check.html']));
      const texts = [run.stdout, run.stderr, ...written.map((name) => readFileSync(join(cwd, 'out', name), 'utf8'))];
      expect(texts.join()).not.toMatch(/cret(#|%23)1/);
    });

    test.each(['for (;;);', 'process.exit(0);', "Promise.reject(new Error('stray'));"])(
      'an operation that goes wrong midway is placed, and leaves no table: %s',
      (mistake) => {
        const cwd = project({
          // Only a real server hands back a copy of what was written.
          'mine.cjs': `module.exports = { name: 'w', transaction: () => [{ op: 'x', key: 'a' }], operations: { *x(store) {
            const list = [1]; yield* store.write('a', list); if ((yield* store.read('a')) !== list) { ${mistake} } } } };`,
        });
        vi.stubEnv('PERCOLAB_WATCHDOG_MS', '500');
        const flags = ['--isolation', 'read-committed', '--workload', './mine.cjs', '--set', 'transactions=20'];
        const { status, stderr } = percolab(['record', '--db', server.url(), ...flags], { cwd });
        expect([status, stderr]).toEqual([2, expect.stringMatching(/^error: .*mine\.cjs:2: /)]);
      },
    );

    test('Ctrl-C drops the table, and the history so far is judged', async () => {
      const args = [
        'record',
        '--db',
        server.url(),
        '--isolation',
        'serializable',
        '--set',
        'transactions=20000',
        '--json',
      ];
      const child = spawn(process.execPath, [BIN, ...args], { cwd: scratch(), stdio: ['ignore', 'pipe', 'ignore'] });
      const [output, closed] = [child.stdout.toArray(), once(child, 'close')];
      const hasRows = async () => {
        const table = (await tables()).find((name) => name !== 'percolab_bystander');
        return table !== undefined && (await query(`SELECT k FROM ${table}`)).length > 3;
      };
      await vi.waitUntil(hasRows, { timeout: 60_000, interval: 100 }).finally(() => child.kill('SIGINT'));
      expect((await closed)[0]).toBe(3);
      const report = JSON.parse((await output).join(''));
      expect(report).toMatchObject({
        complete: false,
        anomalies: [],
        warnings: [expect.stringContaining('interrupted')],
      });
    });
  }

  /** Kills the server after so many transactions, and starts it again. */
  async function recordingAcrossCrash(after, options) {
    let restart: Promise<void> | undefined;
    const progress = (text) => {
      if (text === `${after} transactions`) restart = server.kill().then(() => server.run());
    };
    return recording('read-committed', options, { progress }).finally(() => restart);
  }
  const receipts = () =>
    workloadFile(
      `keys: Array.from({ length: 5000 }, (_, i) => 'r' + i), transaction: ({ key }) => [{ op: 'w', key: key() }]`,
    );

  test('the audit waits for a server that is killed at the very end', async () => {
    const report = await recordingAcrossCrash(120, { workload: receipts() });
    expect(report).toMatchObject({ verdict: 'pass', complete: true, committed: 120 });
  });

  if (product === 'mariadb') {
    test.each(sampled(['receipts', 'list-append'], 2))(
      'commits that a crash takes back are lost writes, in %s',
      async (name) => {
        await query('SET GLOBAL innodb_flush_log_at_trx_commit = 0, GLOBAL innodb_flush_log_at_timeout = 2700');
        const workload = name === 'receipts' ? receipts() : name;
        const report = await recordingAcrossCrash(200, { workload, set: { transactions: 300, keys: 40 } });
        expect(report).toMatchObject({ verdict: 'fail', failures: [{ message: expect.stringMatching(/lost/) }] });
        expect(renderRecording(report)).not.toMatch(/incompatible-order|tag -1/);
      },
    );
  }

  test('a server that is killed gives no false anomaly, and is named as still holding the table', async () => {
    const progress = (text) => text === '100 transactions' && server.kill();
    const report = await recording(
      'repeatable-read',
      { set: { ...snapshots, transactions: 5000, reconnect: 1 } },
      { progress },
    );
    await server.run();
    await query(/DROP TABLE.*/.exec(report.warnings.join('\n'))[0]);
    expect(report).toMatchObject({
      verdict: 'inconclusive',
      complete: false,
      anomalies: [],
      check: { verdict: 'pass' },
    });
    expect(readFileSync(report.history, 'utf8')).toContain(':append');
  });
}
