import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { BIN, inProcess, percolab } from '../cli';
import { isThorough } from '../effort';
import { project } from '../load/project';
import { start, stopAll } from '../sweep/fleet';

afterEach(stopAll);

const modelThat = (code) => `const { percolator } = require('percolab'); let runs = 0;
module.exports = { ...percolator, invariants: [{ name: 'mine', check() { runs++; ${code} } }] };`;
const SMALL = ['--txn', 'w a', '--faults', 'none'];

test('a timer that a model leaves running does not keep the command alive', async () => {
  const model = join(project({ 'mine.cjs': modelThat('setInterval(() => {}, 1000);') }), 'mine.cjs');
  expect(await start(process.execPath, [BIN, 'run', '--model', model, ...SMALL]).status).toBe(0);
});

test('an exception in a timer is one line, and no violation', () => {
  const cwd = project({ 'mine.cjs': modelThat("setTimeout(() => { throw new Error('late'); });") });
  expect(percolab(['run', '--model', './mine.cjs', ...SMALL], { cwd })).toMatchObject({
    status: 2,
    stderr: 'error: mine.cjs:2: late\n',
  });
});

test('a demo that gives a promise is refused', async () => {
  const cwd = project({ 'mine.cjs': "module.exports = { name: 'd', summary: '', tell: () => Promise.resolve() };" });
  const { status, stderr } = await inProcess(['demo', './mine.cjs'], { cwd });
  expect([status, stderr]).toEqual([2, expect.stringContaining('tell returned a promise')]);
});

test('words of the wrong type cost a failure nothing', async () => {
  const cwd = project({
    'mine.cjs': `${modelThat("return 'It broke.';")} module.exports.deploy = (blueprint) => {
      const { servers, cluster } = percolator.deploy(blueprint);
      return { cluster, servers: servers.map((each) => ({ ...each, describe: () => 1, describeRow: () => ({ n: 1 }) })) };
    };`,
  });
  expect((await inProcess(['run', '--model', './mine.cjs', ...SMALL], { cwd })).status).toBe(1);
});

test('an unusable --out leaves no earlier JUnit file', async () => {
  const cwd = project({ 'junit.xml': '<green/>', file: '' });
  const { status } = await inProcess(['sweep', '--out', 'file/out', '--junit', 'junit.xml'], { cwd });
  expect([status, existsSync(join(cwd, 'junit.xml'))]).toEqual([2, false]);
});

test('`check` goes on past what it cannot open, and shows no password', async () => {
  const cwd = project({ 'h.edn': '{:type :ok :process 0 :value [[:w 1 1] [:r 1 1]]}' });
  const { stdout, stderr } = await inProcess(['check', 'h.edn/x', 'postgres://me:hunter2@db/x', 'h.edn'], { cwd });
  expect(stderr).toMatch(/cannot be read \(ENOTDIR\)\n.*me:\*\*\*@db/);
  expect(stdout).toContain('h.edn: 1 ');
});

/** Signals the command, and gives the signal time to arrive. */
const SIGNAL = `if (!require('node:worker_threads').isMainThread) {
  process.kill(process.pid, 'SIGTERM');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
}`;

test('SIGTERM keeps what `regress` has found', async () => {
  const cwd = project({ 'mine.cjs': modelThat(`${SIGNAL} return 'It broke.';`) });
  for (const seed of ['1', '2']) await inProcess(['keep', '--seed', seed, ...SMALL], { cwd });
  const { status, json } = percolab(['regress', '--model', './mine.cjs', '--json'], { cwd });
  expect([status, json.cases.length, json.warnings]).toEqual([1, 1, ['interrupted, with 1 of 2 cases not run']]);
});

test.runIf(isThorough)('SIGTERM spares `compare` the runs that measure costs', () => {
  const cwd = project({ 'mine.cjs': modelThat(`if (runs === 5) { ${SIGNAL} }`) });
  const { status, json } = percolab(
    ['compare', './mine.cjs', 'percolator', ...SMALL, '--seeds', '1000', '--jobs', '1', '--json'],
    { cwd },
  );
  expect([status, json.contenders.length, json.contenders[0].committed]).toEqual([3, 1, 0]);
});
