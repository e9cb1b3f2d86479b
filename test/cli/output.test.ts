import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, inProcess, percolab, SHORT_LIVED } from '../cli';
import { sampled } from '../effort';
import { project } from '../load/project';
import { elementsOf } from '../xml';

const SMALL = ['sweep', '--jobs', '1', '--seeds', '2', '--faults', 'none', '--txn', 'r a, w a'];
const model = (rules, more = '') => `const { defineVariant, percolator } = require('percolab');
module.exports = defineVariant(percolator, { name: 'mine', summary: '', rules: (base) => ({ ${rules} }), ${more} });`;
const BROKEN = model('', "invariants: [{ name: 'never', check: () => 'It broke.' }]");
const shell = (line, cwd) =>
  spawnSync('bash', ['-c', line, process.execPath, ...SHORT_LIVED, BIN, ...SMALL], { cwd, encoding: 'utf8' });
const read = (...path) => readFileSync(join(...path), 'utf8');

test('on a full disk the violation is told, no file is cut short, and no old pass remains', () => {
  const cwd = project({ 'broken.cjs': BROKEN, 'junit.xml': '<testsuites failures="0"/>' });
  const { status, stdout } = shell('ulimit -f 0; "$0" "$@" --model broken.cjs --junit junit.xml --json', cwd);
  const { failures, warnings } = JSON.parse(stdout);
  expect([status, failures[0].property, failures[0].case]).toEqual([1, 'never', undefined]);
  expect(warnings).toEqual(
    expect.arrayContaining(['cannot write junit.xml (EFBIG)', 'cannot write reports/index.html (EFBIG)']),
  );
  expect([existsSync(join(cwd, 'junit.xml')), readdirSync(join(cwd, 'reports'))]).toEqual([false, []]);
});

test('a document that is cut short is no pass, but a reader may leave early', () => {
  const cwd = project({ 'noisy.cjs': model('readRow: (...args) => (console.error("read"), base.readRow(...args))') });
  expect(shell('ulimit -f 1; "$0" "$@" --json > out.json', cwd).status).toBe(2);
  expect(shell('set -o pipefail; "$0" "$@" --model noisy.cjs 2>&1 | true', cwd).status).toBe(0);
});

test("what a model prints stays out of the document, and another sweep's files are kept", async () => {
  const cwd = project({ 'noisy.cjs': model('readRow: (...args) => (console.log("read"), base.readRow(...args))') });
  const shard = [...SMALL, '--shard', '1/1', '--json'];
  await inProcess(shard, { cwd });
  const again = await inProcess(shard, { cwd });
  expect([again.status, again.stderr]).toEqual([0, '']);
  const before = [read(cwd, again.json.result), read(cwd, again.json.report)];
  const { status, stderr, json } = percolab([...shard, '--model', 'noisy.cjs'], { cwd });
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^(read\n)+((read|warning: .*something else.*)\n)+$/)]);
  const moved = json.warnings.flatMap((text) => /something else, and is now (.*)/.exec(text)?.[1] ?? []);
  expect(moved.map((file) => read(cwd, file))).toEqual(before);
});

test("SIGTERM keeps a random sweep's failures, under the name that its test has when it passes", async () => {
  const noisy = BROKEN.replace("'It broke.'", "(console.log('checked'), 'It broke.')");
  const cwd = project({ 'broken.cjs': noisy });
  const args = [
    ...SMALL,
    '--model',
    'broken.cjs',
    '--seeds',
    'random',
    '--time',
    '1m',
    '--json',
    '--junit',
    'junit.xml',
  ];
  const child = spawn(process.execPath, [BIN, ...args], { cwd });
  let stdout = '';
  child.stdout.on('data', (text) => {
    stdout += text;
  });
  child.stderr.on('data', (text) => /checked/.test(text) && !child.killed && child.kill('SIGTERM'));
  expect(await once(child, 'close')).toEqual([1, null]);
  const { firstSeed, seeds, failures, warnings } = JSON.parse(stdout);
  expect(firstSeed).toBeGreaterThan(1);
  expect(failures).toMatchObject([{ seed: firstSeed, count: seeds }]);
  expect(warnings[0]).toMatch(/^interrupted after/);
  const tests = elementsOf(read(cwd, 'junit.xml')).filter(({ name }) => name === 'testcase');
  expect(tests.map(({ attributes }) => attributes.name)).toEqual(['broken.cjs faults=none [r a, w a]']);
});

test('a stray rejection, and a folder that cannot be used, each get one line', async () => {
  const stray = model('readRow: (...args) => (Promise.reject(new Error("lost")), base.readRow(...args))');
  const cwd = project({ 'stray.cjs': stray, reports: '' });
  expect(percolab([...SMALL, '--model', 'stray.cjs', '--out', 'out'], { cwd })).toMatchObject({
    status: 2,
    stderr: 'error: a promise was rejected, and a run cannot wait for one: stray.cjs:2: lost\n',
  });
  expect(await inProcess(['explore'], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: reports is not a folder.*\n$/),
  });
});

const MISTAKES = [
  ['Promise.reject(new Error("lost"))', 'a promise was rejected'],
  ['return Promise.resolve()', 'the rule readRow returned a promise'],
];

test.each(sampled(MISTAKES, 2))('a mistake on a worker thread gets one line too: %s', (mistake, message) => {
  const rule = `readRow(...args) { if (!require('worker_threads').isMainThread) ${mistake}; return base.readRow(...args); }`;
  const args = [...SMALL, '--model', 'late.cjs', '--jobs', '2', '--seeds', '100000'];
  const { status, stderr } = percolab(args, { cwd: project({ 'late.cjs': model(rule) }) });
  expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^error: ${message}.*\\n$`))]);
});

test('compare doubts a contender whose rule never ran', async () => {
  const cwd = project({ 'idle.cjs': model('isListed: () => true') });
  const { status, json } = await inProcess(['compare', 'percolator', 'idle.cjs', ...SMALL.slice(1), '--json'], { cwd });
  expect([status, json.contenders.map(({ verdict }) => verdict)]).toEqual([3, ['pass', 'inconclusive']]);
  expect(json.warnings).toEqual(['in idle.cjs, the replaced rule isListed was never called, so it was not tested']);
});
