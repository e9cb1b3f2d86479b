import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, cpSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { BIN, inProcess, ROOT, SHORT_LIVED, scratch } from '../cli';
import { sized } from '../effort';

/** A sweep with failures of several causes. Shrinking is left out because it is slow, and runs after the counting. */
export const SWEEP = [
  'sweep',
  '--bug',
  'commit-skips-lock-check',
  '--seeds',
  sized('11..110', '11..210'),
  '--set',
  'transactions=6',
  '--no-shrink',
  '--json',
];

let plain: unknown;

/** What that sweep gives on one thread. */
export function plainResult() {
  plain ??= inProcess([...SWEEP, '--jobs', '1']).then(({ json }) => json);
  return plain;
}

/** The command, from a copy of the build in which one model's file differs. */
export function alteredBin() {
  const root = scratch();
  const filter = (path) => !path.endsWith('.d.ts');
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(root, name), { recursive: true, filter });
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'));
  appendFileSync(join(root, 'dist/models/percolator/commit.js'), 'exports.altered = true;');
  return BIN.replace(ROOT, root);
}

const started = [];

export function start(program, args) {
  const child = spawn(program, program === process.execPath ? [...SHORT_LIVED, ...args] : args, {
    cwd: scratch(),
    env: { ...process.env, NO_COLOR: '1' },
  });
  const running = { child, stdout: '', stderr: '', status: once(child, 'close').then(([status]) => status) };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].on('data', (text) => {
      running[stream] += text;
    });
  }
  started.push(running);
  return running;
}

export async function stopAll() {
  for (const { child } of started) child.kill('SIGKILL');
  await Promise.all(started.splice(0).map(({ status }) => status));
}

export const hasRedis = spawnSync('redis-server', ['--version']).status === 0;

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
