import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { BIN, ROOT, SHORT_LIVED, scratch } from '../cli';

const built = (path) => `require(${JSON.stringify(join(ROOT, 'dist/src', path))})`;

/** Runs a user's program, whose first line is `definitions` and whose second is `body`, under a quick watchdog. */
function start(definitions, body) {
  const file = join(scratch(), 'mine.js');
  const preamble = `const lab = ${built('index')}, { watch } = ${built('run/watchdog/watchdog')}, { beat } = ${built('kernel/heartbeat')};
const odd = (rules) => lab.defineVariant(lab.percolator, { name: 'odd', summary: '', rules });
const say = (work) => { try { console.log(work()); } catch (error) { console.log(error.message); } };`;
  writeFileSync(file, `${preamble.replaceAll('\n', ' ')} ${definitions}\n${body}`);
  const child = spawn(process.execPath, [...SHORT_LIVED, file], {
    env: { ...process.env, PERCOLAB_WATCHDOG_MS: '100' },
  });
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  return {
    child,
    ended: ended.then(([stdout, stderr, [status]]) => ({ lines: stdout.trim().split('\n'), stderr, status })),
  };
}

test('a loop in a rule, a workload or a script is ended and placed, and the program goes on', async () => {
  const { ended } = start(
    'const spin = () => { for (;;); }; const model = odd(() => ({ lockRow: spin }));',
    `say(() => lab.run({ model, txn: ['w a'], faults: 'none' }).failures[0].message);
     say(() => lab.run({ workload: { name: 'w', summary: '', transaction: spin } }));
     say(() => lab.script({ model, transactions: ['w a'] }).finish());
     say(() => lab.run().verdict);`,
  );
  const { lines, status } = await ended;
  const placed = expect.stringMatching(/mine\.js:1: this code looped/);
  expect(lines).toEqual([expect.stringMatching(/model looped.*mine\.js:1/), placed, placed, 'pass']);
  expect(status).toBe(0);
});

test('a loop is ended on a worker thread too', async () => {
  const { ended } = start(
    "const { Worker, isMainThread } = require('node:worker_threads');",
    'if (isMainThread) new Worker(__filename); else say(() => watch(() => { for (;;); }).place);',
  );
  expect((await ended).lines).toEqual(['mine.js:2']);
});

test('long work that takes steps is left alone, and so is one step of a large run', async () => {
  const { ended } = start(
    'const busy = (each) => { for (const until = Date.now() + 700; Date.now() < until; ) each(); };',
    `say(() => watch(() => busy(beat) ?? 'done'));
     const model = { ...lab.percolator, invariants: [{ name: 'slow', check: () => busy(() => {}) }] };
     say(() => lab.run({ model, faults: 'none', set: { keys: 3000, transactions: 2 } }).verdict);`,
  );
  expect((await ended).lines).toEqual(['done', 'pass']);
});

test.skipIf(process.platform === 'win32')('time for which the process is stopped does not count', async () => {
  const { child, ended } = start(
    '',
    `say(() => watch(() => {
       for (const until = Date.now() + 300; Date.now() < until; ) beat();
       require('node:fs').writeSync(2, 'stopping');
       process.kill(process.pid, 'SIGSTOP');
       return 'done';
     }));`,
  );
  await once(child.stderr, 'readable');
  await setTimeout(1000);
  const waking = setInterval(() => child.kill('SIGCONT'), 50);
  const { lines } = await ended.finally(() => clearInterval(waking));
  expect(lines).toEqual(['done']);
});

test('process.exit in a rule fails its run, and the program goes on', async () => {
  const { ended } = start(
    'const ways = [() => process.exit(0), () => process.reallyExit(0)];',
    `for (const lockRow of ways)
       say(() => lab.run({ model: odd(() => ({ lockRow })), txn: ['w a'], faults: 'none', shrink: false }).failures[0].message);
     process.exit(7);`,
  );
  const lines = [/\.exit\(0\) was called.*mine\.js:1/, /\.reallyExit\(0\) was called.*mine\.js:1/].map((line) =>
    expect.stringMatching(line),
  );
  expect(await ended).toMatchObject({ lines, status: 7 });
});

test('a rule that took hold of process.exit beforehand ends the program, but never with a pass', async () => {
  const { ended } = start(
    'const { exit } = process;',
    "say(() => lab.run({ model: odd(() => ({ lockRow: () => exit(0) })), txn: ['w a'], faults: 'none' }).verdict);",
  );
  expect(await ended).toEqual({
    lines: [''],
    stderr: 'error: the process was ended before there was a verdict\n',
    status: 2,
  });
});

test.each([
  ['exits as it loads', 'process.exit(0);', /^error: mine\.js:1: process\.exit\(0\) was called.*\n$/],
  [
    'exits from a timer',
    'setTimeout(() => process.exit(0));',
    /^error: mine\.js:1: the process was ended before there was a verdict\n$/,
  ],
  [
    'loops from a timer',
    'setTimeout(() => { for (;;); });',
    /^error: mine\.js:1: this code looped without end, and the watchdog ended it\n$/,
  ],
])('code that %s ends a command in one line', (_, code, line) => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'mine.js'), `${code}\nmodule.exports = require('percolab').percolator;`);
  const { stderr, status } = spawnSync(
    process.execPath,
    [BIN, 'sweep', '--model', './mine.js', '--time', '20s', '--jobs', '1'],
    {
      cwd,
      encoding: 'utf8',
      env: { ...process.env, PERCOLAB_WATCHDOG_MS: '300', NO_COLOR: '1' },
    },
  );
  expect([stderr.replace(/^\[[#.]+\] .*\n/gm, ''), status]).toEqual([expect.stringMatching(line), 2]);
});
