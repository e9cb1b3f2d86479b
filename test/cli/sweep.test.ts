import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { BIN, inProcess, ROOT, SHORT_LIVED, scratch } from '../cli';
import { isThorough, sized } from '../effort';

/** A folder with a variant of Percolator that has these rules replaced. */
function variant(rules, preamble = '') {
  const cwd = scratch();
  const built = (path) => `require(${JSON.stringify(join(ROOT, 'dist', path))})`;
  const definition = `{ name: 'odd', summary: '', rules: (base) => ({ ${rules} }) }`;
  const source = `${built('src/modelling')}.defineVariant(${built('models/percolator')}.percolator, ${definition})`;
  writeFileSync(join(cwd, 'odd.js'), `${preamble}\nmodule.exports = ${source};`);
  return { cwd };
}

test('the correct model passes a sweep, with every probe hit and little idle traffic', async () => {
  const [seeds, jobs] = sized([600, 1], [2000, 2]);
  const { status, json } = await inProcess(['sweep', '--seeds', `${seeds}`, '--jobs', `${jobs}`, '--json']);
  expect([status, json.verdict, json.seeds, json.failures]).toEqual([0, 'pass', seeds, []]);
  expect(Object.keys(json.probes).length).toBeGreaterThan(15);
  expect(Object.keys(json.probes).filter((name) => json.probes[name] === 0)).toEqual([]);
  expect(json.faults).not.toHaveProperty('duplicate');
  expect(json.idleSteps / json.steps).toBeLessThan(0.2);
});

test('probes that cannot apply are left out', async () => {
  const { json } = await inProcess([
    'sweep',
    '--seeds',
    '20',
    '--faults',
    'none',
    '--set',
    'clients=1',
    '--jobs',
    '1',
    '--json',
  ]);
  expect(json.faults).toEqual({});
  expect(json.probes).not.toHaveProperty('live owner rolled back');
  expect(json.probes).not.toHaveProperty('client died just after the commit point');
});

test('forced duplicates show why Percolator assumes them away', async () => {
  const { status, stdout } = await inProcess(['sweep', '--faults', 'duplicates', '--bail', '--jobs', '1']);
  expect(status).toBe(1);
  expect(stdout).toMatch(/the network duplicates T\d's (prewrite|commit)/);
});

test("a stuck run's size counts its loop once", async () => {
  const args = ['sweep', '--bug', 'dead-primary-never-cleaned', '--bail', '--jobs', '1', '--json'];
  const [{ property, steps }] = (await inProcess(args)).json.failures;
  expect(property).toBe('progress');
  expect(steps).toBeLessThan(50);
});

test('the name of a kind of fault is a profile of that fault alone', async () => {
  const { json } = await inProcess(['sweep', '--faults', 'stall', '--seeds', '10', '--jobs', '1', '--json']);
  expect([json.verdict, Object.keys(json.faults)]).toEqual(['pass', ['stall']]);
});

test('a model that throws is a failure with its seed and line', async () => {
  const where = variant("lockRow() { throw new Error('boom'); }");
  const { status, json } = await inProcess(['sweep', '--model', './odd.js', '--bail', '--json'], where);
  expect([status, json.failures[0].property, json.failures[0].seed]).toEqual([1, 'model-error', 1]);
  expect(json.failures[0].message).toMatch(/boom.*odd\.js:2/);
});

test('a model that loops for ever is a failure with its seed', () => {
  const env = { ...process.env, PERCOLAB_WATCHDOG_MS: '300' };
  const args = [...SHORT_LIVED, BIN, 'sweep', '--model', './odd.js', '--txn', 'w a', '--faults', 'none', '--json'];
  const { status, stdout } = spawnSync(process.execPath, args, {
    ...variant('lockRow() { for (;;); }'),
    env,
    encoding: 'utf8',
  });
  expect(status).toBe(1);
  expect(JSON.parse(stdout).failures).toMatchObject([{ property: 'model-error', seed: 1 }]);
});

test('a model that is not deterministic is told the first step that differs', async () => {
  const where = variant('lockRow: (...args) => ({ ...base.lockRow(...args), count: ++count })', 'let count = 0;');
  const { json } = await inProcess(['sweep', '--model', './odd.js', '--seeds', '5', '--json'], where);
  expect(json.failures[0].property).toBe('determinism');
  expect(json.failures[0].message).toMatch(/first differ at step \d+.*prewrite/);
});

test.runIf(isThorough)('Ctrl-C keeps the failures found so far', async () => {
  const preamble = "let calls = 0; const interrupt = () => ++calls === 1000 && process.kill(process.pid, 'SIGINT');";
  const where = variant('prewriteConflict() { interrupt(); }', preamble);
  const child = spawn(
    process.execPath,
    [...SHORT_LIVED, BIN, 'sweep', '--model', './odd.js', '--time', '10m', '--jobs', '1', '--no-shrink', '--json'],
    where,
  );
  const [output, [status]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  expect(status).toBe(1);
  expect(JSON.parse(output).failures.length).toBeGreaterThan(0);
});

test('a list-append history passes check for the correct model, and fails for a lost update', async () => {
  const options = ['--workload', 'list-append', '--set', 'clients=6', '--no-shrink'];
  const bug = ['--bug', 'no-write-conflict-check'];
  const [{ seed }] = (await inProcess(['sweep', ...options, ...bug, '--bail', '--jobs', '1', '--json'])).json.failures;
  const verdict = async (...more) => {
    const { cwd, status } = await inProcess(['run', ...options, '--seed', `${seed}`, '--history', 'h.edn', ...more]);
    return [status, (await inProcess(['check', 'h.edn', '--level', 'snapshot-isolation'], { cwd })).status];
  };
  expect(await verdict()).toEqual([0, 0]);
  expect(await verdict(...bug)).toEqual([1, 1]);
});

test('a history goes into a folder that is not there yet', async () => {
  const { cwd } = await inProcess(['run', '--history', 'new/h.edn']);
  expect((await inProcess(['check', 'new/h.edn'], { cwd })).status).toBe(0);
});

test('a heading says so when shrinking ends at another property', async () => {
  // Over more seeds, some run breaks the very property to which the others shrink.
  const args = ['sweep', '--bug', 'commit-skips-lock-check', '--seeds', '6', '--jobs', '1'];
  const headings = [...(await inProcess(args)).stdout.matchAll(/broke (.*)\. The first of them(.*):\n(\S+) violated/g)];
  const changed = headings.filter(([, cause, , property]) => !cause.includes(property));
  expect(changed).not.toHaveLength(0);
  for (const [, , note, property] of changed) expect(note).toBe(`, shrunk to a case of ${property}`);
});

test.each([
  [['run', '--bug', 'nope'], /read-ignores-locks/],
  [['run', '--set', 'clients=0'], /from 1 to 1000/],
  [['run', '--txn', 'r a w b'], /comma/],
  [['run', '--txn', 'w a = 1.5'], /whole number/],
  [['run', '--txn', 'w a = x'], /whole number/],
  [['run', '--txn', 'r a=5'], /only a write/],
  [['sweep', '--seeds', '9..3'], /rising range/],
  [['sweep', '--time', '1h', '--out', BIN], /not a folder.*--out/],
  [['compare', 'percolator', 'tikv', '--out', BIN], /not a folder.*--out/],
  [['bugs', '--out', BIN], /not a folder.*--out/],
  [['explore', '--out', BIN], /not a folder.*--out/],
])('%j is refused in one line', async (args, cause) => {
  const { status, stderr } = await inProcess(args);
  expect([status, stderr.trim().split('\n').length]).toEqual([2, 1]);
  expect(stderr).toMatch(cause);
});
