import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { record } from '../../bench/recording';
import { MAX_BYTES } from '../../src/history/jepsen/read';
import { formatHistory } from '../../src/history/jepsen/write';
import { inProcess, percolab, scratch } from '../cli';

const WRITE_SKEW = `{:index 10, :type :ok, :value [[:r :x nil] [:w [:y 1] 1]]}
{:index 11, :type :ok, :value [[:r :z nil]]}
{:index 12, :type :ok, :value [[:r [:y 1] nil] [:w :x 1]]}`;

function folderWith(files) {
  const cwd = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return cwd;
}

test('shows every level of standard input, and exits by snapshot isolation', () => {
  const { status, stdout } = percolab(['check'], { input: WRITE_SKEW });
  expect(status).toBe(0);
  expect(stdout).toMatch(/ snapshot-isolation +pass\n.*\n +serializable +fail +G2-item\n/);
  expect(stdout).toContain('T10 read key :x as nil, and T12 overwrote that with 1.');
});

test('writes a witness that fails in the same way, under the same labels', async () => {
  const cwd = folderWith({ 'h.edn': WRITE_SKEW });
  const check = async (file) =>
    await inProcess(['check', file, '--level', 'serializable', '--json', '--out', 'o'], { cwd });
  const { status, json } = await check('h.edn');
  expect(status).toBe(1);
  expect(json).toMatchObject({ verdict: 'fail', files: [{ file: 'h.edn', verdict: 'fail', transactions: 3 }] });
  const [{ type, witness, edges }] = json.files[0].anomalies;
  expect(witness).toBe(join('o', 'witnesses', 'h.G2-item.edn'));
  expect((await check(witness)).json.files).toMatchObject([{ transactions: 2, anomalies: [{ type, edges }] }]);
});

test('each history on standard input has a page of its own', () => {
  const cwd = scratch();
  const pageOf = (input) => percolab(['check', '-', '--json'], { cwd, input }).json.files[0].report;
  const pages = [WRITE_SKEW, WRITE_SKEW.replaceAll(':x', ':w'), WRITE_SKEW].map(pageOf);
  expect(pages.map((page) => basename(page))).toEqual(['stdin.check.html', 'stdin.check.2.html', 'stdin.check.html']);
  expect(readFileSync(join(cwd, pages[1]), 'utf8')).toContain('key :w');
});

test('bad files get a line each and exit 2, and the rest are still judged', async () => {
  const twice = '{:type :fail :value [[:w 1 5]]}\n\n{:type :ok :value [[:w 1 5]]}';
  const cwd = folderWith({ 'twice.edn': twice, 'huge.edn': '', 'good.edn': WRITE_SKEW });
  truncateSync(join(cwd, 'huge.edn'), MAX_BYTES + 1);
  const { status, stderr, json } = await inProcess(
    ['check', 'twice.edn', 'huge.edn', 'gone.edn', 'good.edn', '--json'],
    {
      cwd,
    },
  );
  expect(status).toBe(2);
  expect(stderr.trimEnd().split('\n')).toEqual([
    expect.stringMatching(/^error: twice.edn:3: the value 5 is written twice to key 1.*line 1/),
    'error: huge.edn: a history may have at most 1 GiB',
    'error: gone.edn: no such file',
  ]);
  expect(json).toMatchObject({ verdict: 'inconclusive', files: [{ file: 'good.edn', verdict: 'pass' }] });
});

test('a spent search budget exits 3', async () => {
  const text = formatHistory(record({ lists: false, control: 'turns', transactions: 300 }).history, 'jsonl');
  const cwd = folderWith({ 'h.jsonl': text });
  const { status, stdout } = await inProcess(['check', 'h.jsonl', '--search-budget', '1e1'], { cwd });
  expect(status).toBe(3);
  expect(stdout).toContain('raise --search-budget');
});

test('takes an initial value, and puts its warnings in the JSON', async () => {
  const cwd = folderWith({ 'h.edn': '{:type :ok, :process 1, :value [[:r :x -1] [:w :x 1]]}' });
  const args = ['check', 'h.edn', '--initial-value', '-1', '--level', 'strong-serializable', '--json'];
  const { status, json } = await inProcess(args, { cwd });
  expect(status).toBe(3);
  expect(json).toMatchObject({ level: 'strict-serializable', warnings: [expect.stringContaining('invocation')] });
});
