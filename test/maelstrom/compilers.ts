import { execFile, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe } from 'vitest';
import { ROOT, scratch } from '../cli';

export const GUESTS = join(ROOT, 'test/maelstrom/guests');
const WASI_LIBC = ['/usr/lib/wasm32-wasi/libc.a', '/usr/lib/wasm32-wasip1/libc.a'];
const runs = (command, argument) => spawnSync(command, [argument]).status === 0;
const IS_INSTALLED = {
  go: () => runs('go', 'version'),
  clang: () => runs('clang', '--version') && WASI_LIBC.some(existsSync),
};

/** Tests that need a compiler. `.ci/run` forbids skipping them. */
export function describeWith(compiler, name, tests) {
  const skips = !IS_INSTALLED[compiler]() && process.env.REQUIRE_COMPILERS !== '1';
  if (skips) process.stderr.write(`Skipped, since ${compiler} for WASI is not installed: ${name}\n`);
  describe.skipIf(skips)(name, tests);
}

/** Gives the path of the program, in a folder of its own. */
export async function built(source, ...flags) {
  const file = join(scratch(), 'node.wasm');
  const [command, ...args] = source.endsWith('.go') ? ['go', 'build'] : ['clang', '--target=wasm32-wasi', '-O2'];
  const env = { ...process.env, GOOS: 'wasip1', GOARCH: 'wasm' };
  await promisify(execFile)(command, [...args, ...flags, '-o', file, source], { env });
  return file;
}
