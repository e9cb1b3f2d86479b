import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcess, ROOT, scratch } from '../cli';
import { sized } from '../effort';

const FIXTURE = join(ROOT, 'test/fixtures/case-version-1.json');
const fixture = JSON.parse(readFileSync(FIXTURE, 'utf8'));

function folderWith(text) {
  const cwd = scratch();
  writeFileSync(join(cwd, 'case.json'), text);
  return { cwd };
}

test('a case fails with its bug, passes without it, and passes regress once kept', async () => {
  const cwd = scratch();
  expect((await inProcess(['regress'], { cwd })).status).toBe(2);
  const replayed = await inProcess(['replay', FIXTURE], { cwd });
  expect(replayed.status).toBe(1);
  expect(replayed.stdout).toMatch(/atomicity violated[\s\S]*1\. +T1 begins[\s\S]*percolab replay/);
  expect((await inProcess(['replay', FIXTURE, '--without-bug'], { cwd })).status).toBe(0);
  expect((await inProcess(['keep', FIXTURE, '--name', 'mine', '--json'], { cwd })).json.case).toBe(
    'sims/saved/mine.json',
  );
  expect((await inProcess(['keep', '--seed', '3', '--name', 'mine'], { cwd })).stderr).toMatch(/holds another case/);
  expect((await inProcess(['keep', '--seed', '3'], { cwd })).status).toBe(0);
  expect((await inProcess(['regress', '--json'], { cwd })).json.cases.map(({ status }) => status)).toEqual([
    'pass',
    'pass',
  ]);
});

test('a case whose bug no longer shows is stale, never a pass', async () => {
  // Transactions with no steps start a long search for other schedules.
  const where = folderWith(JSON.stringify({ ...fixture, transactions: sized([], fixture.transactions), steps: [] }));
  const { status, json } = await inProcess(['regress', '.', '--json'], where);
  expect([status, json.verdict, json.cases[0].status]).toEqual([3, 'inconclusive', 'stale']);
  expect((await inProcess(['replay', 'case.json'], where)).status).toBe(3);
});

test('replay names a misspelt step that it skips', async () => {
  const where = folderWith(JSON.stringify({ ...fixture, steps: [{ do: 'begin', by: 'T9' }, ...fixture.steps] }));
  expect((await inProcess(['replay', 'case.json'], where)).stderr).toBe(
    'warning: skipped 1 step that could not be taken, first {"do":"begin","by":"T9"}\n',
  );
});

test('a byte-order mark and CRLF change nothing', async () => {
  const where = folderWith(`\ufeff${JSON.stringify(fixture, null, 4).replaceAll('\n', '\r\n')}`);
  expect((await inProcess(['regress', '.'], where)).status).toBe(0);
});

test.each([
  ['truncated', JSON.stringify(fixture).slice(0, 200), /not JSON/],
  ['from a later release', JSON.stringify({ ...fixture, version: 99 }), /newer percolab/],
  ['mistyped', JSON.stringify({ ...fixture, steps: [{ do: 'crash', nod: 'T1' }] }), /steps\[0\]/],
  ['short of a key', JSON.stringify({ ...fixture, keys: ['a'] }), /not among the keys/],
])('a case that is %s gets one line and exit 2', async (_, text, cause) => {
  const { status, stderr } = await inProcess(['replay', 'case.json'], folderWith(text));
  expect([status, stderr.trim().split('\n').length]).toEqual([2, 1]);
  expect(stderr).toMatch(cause);
});

test('a story shows both times that the oracle issued a timestamp, even if the audit took the second', async () => {
  const { stdout } = await inProcess(['replay', join(ROOT, 'sims/saved/oracle-forgets-on-restart.json')]);
  expect(stdout).toMatch(/T1: no operations[\s\S]*timestamp: 3[\s\S]*Then the audit takes timestamp 3\./);
});

test('keep says that a scenario option does not change a case', async () => {
  expect((await inProcess(['keep', FIXTURE, '--level', 'serializable'])).stderr).toMatch(/--level has no effect/);
  expect((await inProcess(['keep', FIXTURE])).stderr).toBe('');
});
