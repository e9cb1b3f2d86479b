import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, percolab, ROOT } from '../cli';
import { isThorough } from '../effort';
import { project } from '../load/project';
import { api, SMALL } from './stores';

const STORE = readFileSync(join(ROOT, 'templates/store.py'), 'utf8');
const txn = ['w a', 'r a, w a'];

/** The command of the starting point, with one more statement at the start of `commit`. */
function doing(statement, source = STORE) {
  const text = source.replace(/^( +)keys = list/m, `$1${statement}\n$&`);
  return `python3 ${join(project({ 'store.py': text }), 'store.py')}`;
}

test('the transcript in the manual is what the starting point says', () => {
  const [, transcript] = /```text\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/your-code.md'), 'utf8'));
  const lines = (mark) => transcript.split('\n').flatMap((line) => (line[0] === mark ? `${line.slice(2)}\n` : []));
  const { stdout } = spawnSync('python3', [join(ROOT, 'templates/store.py')], { input: lines('>').join('') });
  expect(lines('<').length).toBeGreaterThan(5);
  expect(String(stdout)).toBe(lines('<').join(''));
});

test.runIf(isThorough)('the starting point has one digest for any number of jobs', async () => {
  const scenario = { program: doing('pass'), seeds: 12, set: SMALL };
  const [alone, shared] = [await api.sweep(scenario), await api.sweep({ ...scenario, jobs: 2 })];
  expect(alone.verdict).toBe('pass');
  expect(shared.digest).toBe(alone.digest);
});

test('a failure keeps standard error, and its case runs only when given the command', async () => {
  const program = doing('print("committing")', STORE.replace(/(Remove the next line.*\n).*\n/, '$1'));
  const [{ story, savedCase }] = (
    await api.sweep({ program, txn: ['r a, w a', 'w a', 'r a, w a'], faults: 'none', shrink: false })
  ).failures;
  expect(story).toMatch(/storage\.get\(a\) \(store\.py:\d+\).*standard error in this run:\n +committing/s);
  expect(savedCase).not.toContain('python3');

  const cwd = project({ 'case.json': savedCase });
  expect(() => api.replay(join(cwd, 'case.json'))).toThrow(/add --program/);
  const { status, json } = percolab(['regress', 'case.json', '--program', program, '--json', '--junit', 'j.xml'], {
    cwd,
  });
  expect(status).toBe(1);
  expect(json.failures[0].printed).toContain('committing');
  const page = readFileSync(join(cwd, json.failures[0].report), 'utf8');
  expect(page).toContain('committing');
  expect(page).not.toContain('python3');
  expect(readFileSync(join(cwd, 'j.xml'), 'utf8')).toContain('--program COMMAND');
  expect(readFileSync(join(cwd, 'j.xml'), 'utf8')).not.toContain('python3');
});

test.runIf(isThorough)("a shard's result does not hold the command, so merge takes it again", () => {
  const program = ['--program', doing('pass'), '--json'];
  const { cwd, json } = percolab(['sweep', ...program, '--seeds', '2', '--shard', '1/1']);
  expect(readFileSync(join(cwd, json.result), 'utf8')).not.toContain('python3');
  expect(percolab(['merge', 'reports', ...program], { cwd }).json).toMatchObject({
    verdict: 'pass',
    digest: json.digest,
  });
});

test('a program that dies on a later seed costs no failure, and its command is not stored', () => {
  const broken = STORE.replace(/(Remove the next line.*\n).*\n/, '$1');
  const dies = 'globals()["commits"] = globals().get("commits", 0) + 1; commits > 200 and os._exit(7)';
  const small = ['--txn', 'r a, w a', '--txn', 'r a, w a', '--faults', 'none', '--no-shrink', '--jobs', '1'];
  const { cwd, status, json } = percolab([
    'sweep',
    '--program',
    doing(dies, broken),
    ...small,
    '--seeds',
    '1000',
    '--json',
  ]);
  expect([status, json.error.message]).toEqual([1, expect.stringContaining('exited with status 7')]);
  expect(readFileSync(join(cwd, 'reports/index.html'), 'utf8')).not.toContain('python3');
});

test.each([
  [/exited with status 7 before it answered commit.*\n {2}goodbye/, 'print("goodbye"); os._exit(7)'],
  [/printed "hello" where a JSON-RPC 2.0 message was due/, 'os.write(1, b"hello\\n")'],
  [/answered differently on a second try.*store\.py:\d+/, 'await pause(os.urandom(8).hex())'],
  [/answered commit wrongly: result\.calls\.0\.label/, 'await pause(7)'],
  [
    /sent the integer 9007199254740993, which would be rounded/,
    'await put("9007199254740995", [0.1 + 0.2, 2**53 + 1])',
  ],
  [/exited with status 143/, 'os.killpg(0, 15)'],
  // The child has left the session, and keeps the output open until its input ends.
  [/exited with status 7/, 'import subprocess; subprocess.Popen("cat", start_new_session=True); os._exit(7)'],
  [/speaks version 2/, 'pass', STORE.replace('"version": 1', '"version": 2')],
])('a program that misbehaves is told as %s', async (words, statement, source = STORE) => {
  await expect(api.sweep({ program: doing(statement, source), txn, seeds: 1 })).rejects.toThrow(words);
});

test('a program that hangs is killed, with what it started', () => {
  const cwd = project();
  const start = 'import subprocess; child = subprocess.Popen(["sleep", "600"], preexec_fn=os.setpgrp)';
  const program = doing(`${start}; print(child.pid, file=open("pid", "w"), flush=True); child.wait()`);
  const { status, stderr } = spawnSync(process.execPath, [BIN, 'run', '--program', program], {
    cwd,
    encoding: 'utf8',
    env: { ...process.env, PERCOLAB_WATCHDOG_MS: '1500' },
  });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/did not answer commit in 1.5 s/)]);
  const pid = readFileSync(join(cwd, 'pid'), 'utf8').trim();
  expect(String(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout)).toMatch(/^\s*(Z.*)?\s*$/);
});
