import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcess, ROOT } from '../cli';
import { project } from '../load/project';
import { elementsOf } from '../xml';

/** Each test case's name, with the element that says how it went. */
async function junitOf(args, files = {}) {
  const { cwd, status } = await inProcess([...args, '--junit', 'junit.xml'], { cwd: project(files) });
  const elements = elementsOf(readFileSync(join(cwd, 'junit.xml'), 'utf8'));
  const outcome = (next) => (next?.name === 'failure' || next?.name === 'error' ? next.name : 'pass');
  const cases = elements.flatMap(({ name, attributes }, index) =>
    name === 'testcase' ? [[attributes.name, outcome(elements[index + 1])]] : [],
  );
  return { status, cases: Object.fromEntries(cases) };
}

test('check has a test for each file, readable or not', async () => {
  const read = (value) =>
    ['invoke', 'ok'].map((type) => JSON.stringify({ type, process: 0, f: 'txn', value: [['r', 1, value]] })).join('\n');
  const files = { "a&b's.jsonl": read(null), 'garbage.jsonl': read([7]) };
  expect(await junitOf(['check', ...Object.keys(files), 'absent.edn'], files)).toEqual({
    status: 2,
    cases: { "a&b's.jsonl": 'pass', 'garbage.jsonl': 'failure', 'absent.edn': 'error' },
  });
});

test('regress has a test for each case, and a stale one is an error', async () => {
  const saved = JSON.parse(readFileSync(join(ROOT, 'sims/saved/read-ignores-locks.json'), 'utf8'));
  const files = {
    'cases/fresh.json': JSON.stringify(saved),
    'cases/stale.json': JSON.stringify({ ...saved, transactions: [], steps: [] }),
  };
  expect(await junitOf(['regress', 'cases'], files)).toEqual({
    status: 3,
    cases: { 'cases/fresh.json': 'pass', 'cases/stale.json': 'error' },
  });
});

test('a search that is cut short is an error', async () => {
  expect(await junitOf(['explore', '--txn', 'w a', '--txn', 'r a', '--max-states', '3'])).toEqual({
    status: 3,
    cases: { 'percolator [w a] [r a] crashes=0 drops=0 duplicates=0': 'error' },
  });
});
