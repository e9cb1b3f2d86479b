import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { explore, sweep } from '../../src';
import { inProcess, ROOT, scratch } from '../cli';
import { isThorough, sized } from '../effort';
import { project } from '../load/project';

const source = readFileSync(join(ROOT, 'templates/node.ts'), 'utf8');
const cwd = project({ 'node.ts': source, 'broken.ts': source.replace(/.*Remove this line.*\n/, '') });
const [node, level] = [join(cwd, 'node.ts'), 'strong-snapshot-isolation'];

test.each(['list-append', 'registers'])('it passes %s among all faults', async (workload) => {
  expect((await sweep({ node, level, workload, faults: 'swarm', seeds: sized(4, 13) })).verdict).toBe('pass');
});

test('at the default level it shows write skew', async () => {
  const { failures } = await sweep({ node, txn: ['r a, append b', 'r b, append a'], shrink: false });
  expect(failures[0]).toMatchObject({
    property: 'strict-serializable',
    message: expect.stringContaining('write skew'),
  });
});

test.runIf(isThorough)('a search tells it from the one without the marked line', async () => {
  const options = { level, txn: ['append a', 'append a'], set: { nodes: 1 }, ticks: 0 };
  expect((await explore({ ...options, node: join(cwd, 'broken.ts') })).verdict).toBe('fail');
  expect((await explore({ ...options, node, txn: ['append a'], crashes: 1 })).verdict).toBe('pass');
});

test('without the marked line a sweep stops at its first failure, whose case names the file', async () => {
  const args = ['sweep', '--node', 'broken.ts', '--level', level, '--jobs', '1', '--json'];
  const { status, json } = await inProcess(isThorough ? args : [...args, '--no-shrink', '--set', 'transactions=6'], {
    cwd,
  });
  const [failure] = json.failures;
  expect([status, json.seeds]).toEqual([1, failure.seed]);
  expect(failure.transactions).toBe(sized(6, 2));
  expect(JSON.parse(readFileSync(join(cwd, failure.case), 'utf8')).model).toBe('maelstrom:./broken.ts');
  expect((await inProcess(['replay', failure.case], { cwd })).status).toBe(1);
  if (isThorough) expect((await inProcess(['replay', failure.case, '--node', 'node.ts'], { cwd })).status).toBe(0);
});

test.each([
  [[], 'node.ts'],
  [['go'], 'node.go'],
  [['Go', 'here'], 'here/node.go'],
  [['here'], 'here/node.ts'],
])('init --node %j writes %s, and prints the level', async (args, file) => {
  const { stdout } = await inProcess(['init', '--node', ...args], { cwd: scratch() });
  expect(stdout).toMatch(new RegExp(`^wrote ${file}\\n[^]*--level ${level}`));
});

test('init --node rust is refused', async () => {
  const { status, stderr } = await inProcess(['init', '--node', 'rust']);
  expect([status, stderr]).toEqual([2, expect.stringContaining('choose ts or go')]);
});
