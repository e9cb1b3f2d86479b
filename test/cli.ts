import { spawnSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

export const ROOT = resolve(__dirname, '..');
export const BIN = join(ROOT, 'dist/src/cli/main.js');

export const scratch = () => mkdtempSync(join(tmpdir(), 'percolab-'));

/** Node's options for a process that is over too soon to gain from most of V8's optimising. Later versions lack one. */
export const SHORT_LIVED = process.version.startsWith('v20.')
  ? ['--single-threaded-gc', '--interrupt-budget=1000000', '--no-turbo-inlining']
  : [];

/** Lines of progress are left out, because whether there are any depends on how busy the machine is. */
function resultOf(args, cwd, { status, stdout, stderr }) {
  const json = args.includes('--json') && stdout ? JSON.parse(stdout) : undefined;
  return { status, stdout, stderr: stderr.replace(/^\[[#.]+\] .*\n/gm, ''), cwd, json };
}

/** Runs the built command as a user would, by default in an empty folder. */
export function percolab(args, { cwd = scratch(), input = undefined } = {}) {
  const ended = spawnSync(process.execPath, [...SHORT_LIVED, BIN, ...args], {
    cwd,
    input,
    encoding: 'utf8',
    env: { ...process.env, NO_COLOR: '1' },
    maxBuffer: 1 << 28,
  });
  return resultOf(args, cwd, ended);
}

/**
 * As `percolab`, but in this process, where the code is warm, and so several times cheaper. It does not suit a test of
 * signals, streams or exits, or of a file that is TypeScript or changes between calls.
 */
export async function inProcess(args, { cwd = scratch() } = {}) {
  const load = createRequire(BIN);
  // These modules hold the state of one command.
  for (const file of Object.keys(load.cache)) if (file.startsWith(dirname(BIN))) delete load.cache[file];
  const printed = { stdout: '', stderr: '' };
  const [argv, folder] = [process.argv, process.cwd()];
  const undoings = Object.keys(printed).map((name) => {
    const { write } = process[name];
    process[name].write = (text) => {
      printed[name] += text;
      return true;
    };
    return () => Object.assign(process[name], { write });
  });
  for (const signal of ['SIGINT', 'SIGTERM']) {
    const before = process.listeners(signal);
    undoings.push(() => {
      for (const listener of process.listeners(signal)) if (!before.includes(listener)) process.off(signal, listener);
    });
  }
  try {
    process.argv = [process.execPath, BIN, ...args];
    process.chdir(cwd);
    await load('./command').execute();
    return resultOf(args, cwd, { status: process.exitCode ?? 0, ...printed });
  } finally {
    for (const undo of undoings) undo();
    Object.assign(process, { argv, exitCode: undefined });
    process.chdir(folder);
  }
}
