import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formatCase } from '../../src/replay/case';
import { readCase } from '../../src/replay/case-file';
import { inProcess, ROOT } from '../cli';
import { project } from '../load/project';

// The fixtures are frozen: if one of these fails, mend the code or add a migration.

const FOLDER = join(ROOT, 'test/fixtures/cases-version-2');
const files = Object.fromEntries(readdirSync(FOLDER).map((name) => [name, readFileSync(join(FOLDER, name), 'utf8')]));
const broken = (name) => files[name].replace(/(Remove the next line.*\n).*\n/, '$1');
const cwd = project({ ...files, 'broken.ts': broken('adapter.ts'), 'broken.py': broken('store.py') });

const named = (start) => Object.keys(files).filter((name) => name.startsWith(start));

/** Gives the exit status, the properties that were broken, and all warnings, among them any of a step that was skipped. */
async function outcomeOf(command, file, script?) {
  const program = readCase(join(cwd, file)).model === 'program' ? ['--program', `python3 ${join(cwd, script)}`] : [];
  const { status, json, stderr } = await inProcess([command, file, ...program, '--json'], { cwd });
  return [status, json?.failures.map(({ property }) => property), json?.warnings, stderr];
}

test.each(named('fail-'))('%s of an earlier release still fails, step for step', async (file) => {
  expect(await outcomeOf('replay', file, 'broken.py')).toEqual([1, [JSON.parse(files[file]).property], [], '']);
});

test.each(named('pass-'))('%s of an earlier release still passes, step for step', async (file) => {
  for (const command of ['replay', 'regress'])
    expect(await outcomeOf(command, file, 'store.py')).toEqual([0, [], [], '']);
});

test('a case of format version 3 opens whole, and keeps its verdict', async () => {
  const text = readFileSync(join(ROOT, 'test/fixtures/case-version-3.json'), 'utf8');
  const [saved, folder] = [JSON.parse(text), project({ ...files, 'case.json': text })];
  expect(saved.version).toBe(3);
  expect(JSON.parse(formatCase(readCase(join(folder, 'case.json'))))).toEqual(saved);
  const { status, json } = await inProcess(['replay', 'case.json', '--json'], { cwd: folder });
  expect([status, json.failures[0].property, json.warnings]).toEqual([1, saved.property, []]);
});

test.each(['http', 'fetch'])(
  'the case of a cluster with a client on %s, saved on Node 20, replays step for step',
  async (client) => {
    const file = join(ROOT, `test/fixtures/cluster-http/${client}-case.json`);
    const { status, json } = await inProcess(['replay', file, '--json', '--out', project()], { cwd: ROOT });
    expect([status, json.failures[0].property, json.warnings]).toEqual([1, 'truthful-outcome', []]);
  },
);

test('the case of a Maelstrom node replays step for step', async () => {
  const file = join(ROOT, 'test/fixtures/maelstrom/case.json');
  const { status, json } = await inProcess(['replay', file, '--json', '--out', project()], { cwd: ROOT });
  expect([status, json.failures[0].property, json.warnings]).toEqual([1, readCase(file).property, []]);
});
