import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcess, percolab } from '../cli';
import { isThorough, sized } from '../effort';
import { project } from '../load/project';
import { startingPoint, withoutSync } from './starting-point';

const SMALL = ['--set', 'transactions=6'];
const correct = startingPoint();
const sweep = ({ cwd, model }, ...more) =>
  inProcess(['sweep', '--model', model, '--jobs', '1', '--json', ...more], { cwd });

test('the starting point passes under every fault of a machine, with one digest for any jobs', async () => {
  const seeds = ['--seeds', sized('13', '80'), ...SMALL];
  const { json } = await sweep(correct, ...seeds);
  expect(json.verdict).toBe('pass');
  expect(Object.keys(json.faults)).toEqual(expect.arrayContaining(['node-crash', 'client-crash', 'delay', 'stall']));
  if (!isThorough) return;
  const shared = percolab(['sweep', '--model', correct.model, '--jobs', '2', '--json', ...seeds], correct);
  expect(shared.json.digest).toBe(json.digest);
});

test.each(['disk-errors', 'crashes'])('the starting point passes under --faults %s', async (faults) => {
  const { json } = await sweep(correct, '--seeds', sized('8', '30'), '--faults', faults, ...SMALL);
  expect(json.verdict).toBe('pass');
  expect('disk-error' in json.faults).toBe(faults === 'disk-errors');
});

test('without its marked line it fails, and the story says what the crash lost and where it was written', async () => {
  const broken = withoutSync();
  const { json } = await sweep(broken, '--bail', '--txn', 'w a', '--set', 'initial=absent');
  const [{ case: file, report, transactions }] = json.failures;
  expect(transactions).toBe(1);
  const { status, stdout, stderr } = await inProcess(['replay', file], broken);
  expect([status, stderr]).toEqual([1, '']);
  const loss = /\.log loses .*\d+ unsynced bytes written at \d+.*\(log\.mjs:\d+\)/;
  expect(stdout).toMatch(loss);
  expect(stdout).toMatch(/shard-1 receives T1's \{id: \d+, type: commit, key: a/);
  expect(stdout).toMatch(/answers client-1 \{.*\} \(rpc\.mjs:\d+\)/);
  const page = readFileSync(join(broken.cwd, report), 'utf8');
  expect(page).toMatch(loss);
  expect(page).toMatch(/prints \S+ is ready/);
});

const PLANTED = [
  ['a torn tail that is kept', 'log.mjs', 'await file.truncate(intact);', '', []],
  ['a read that ignores locks', 'shard.mjs', 'lock?.startTs < startTs', 'false', []],
  [
    'a failed sync that is tried again',
    'log.mjs',
    /datasync\(\); \/\/.*/,
    'datasync().catch(() => file.datasync());',
    ['--faults', 'disk-errors'],
  ],
];

test.runIf(isThorough).each(PLANTED)('%s is found, and shrinks', async (_, file, from, to, options) => {
  const { json } = await sweep(startingPoint(file, from, to), '--bail', ...options);
  expect(json.verdict).toBe('fail');
  expect(json.failures[0].property).not.toMatch(/determinism|model-error|progress/);
  expect(json.failures[0].transactions).toBeLessThanOrEqual(4);
});

test('coverage counts the files that machines run, and no others', async () => {
  await sweep(correct, '--seeds', '2', '--coverage', ...SMALL);
  const counts = readFileSync(join(correct.cwd, 'reports/lcov.info'), 'utf8');
  expect(counts.match(/(?<=SF:).*/g)).toEqual(['client.mjs', 'log.mjs', 'oracle.mjs', 'rpc.mjs', 'shard.mjs']);
  expect(counts).toMatch(/SF:shard.mjs\n.*\nDA:\d+,2\n/s);
});

test.runIf(isThorough)('mutate and compare take a cluster', async () => {
  const mutated = percolab(
    ['mutate', '--model', correct.model, '--file', 'oracle.mjs', '--seeds', '3', ...SMALL],
    correct,
  );
  expect(mutated.stdout).toMatch(/killed \([1-9]\d* by a checker\)/);
  const { json } = await inProcess(
    ['compare', correct.model, 'percolator', '--seeds', '13', '--json', ...SMALL],
    correct,
  );
  expect(json.verdict).toBe('pass');
});

test.each([
  ["nodes: { a: { run: './missing.js' } }", /a runs \.\/missing\.js, and there is no such file/],
  ["nodes: { a: { run: './empty.js', arg: [] } }", /nodes\.a: Unrecognized key: "arg" \(the nearest is args\)/],
  ["nodes: { 'a b': { run: './empty.js' } }", /"a b" needs a name that is a host name/],
  ["nodes: { 'client-1': { run: './empty.js' } }", /cannot be named client-1/],
  ["nodes: { a: { run: './empty.js' }, A: { run: './empty.js' } }", /same host name/],
  ['nodes: {}', /from 1 to \d+ nodes, not 0/],
  ["nodes: { a: { run: 'idle.js' } }", /the client empty\.js exports no function open/],
])('%s is refused in one line', async (nodes, message) => {
  const definition = `{ name: 'x', promise: 'serializable', client: './empty.js', ${nodes} }`;
  const cwd = project({
    'cluster.cjs': `module.exports = require('percolab').defineCluster(${definition});`,
    'empty.js': '',
    'idle.js': 'setInterval(() => {}, 1000);',
  });
  const { status, stderr } = await inProcess(['run', '--model', join(cwd, 'cluster.cjs')], { cwd });
  expect([status, stderr.trimEnd().split('\n').length]).toEqual([2, 1]);
  expect(stderr).toMatch(message);
});
