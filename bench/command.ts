import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const CLI = require.resolve('../src/cli/main');

export interface Usage {
  readonly status: number;
  readonly output: string;
  readonly wallSeconds: number;
  /** User plus system time, on all threads. */
  readonly cpuSeconds: number;
  readonly megabytes: number;
}

/** Runs a program under GNU time, so that ours and a peer's are measured alike. */
export function measure(program: string, args: readonly string[], cwd?: string, statuses = [0]): Usage {
  const run = spawnSync('time', ['-f', '%e %U %S %M', program, ...args], { cwd, encoding: 'utf8' });
  if (run.error) throw new Error(`the benchmarks need GNU time: ${run.error.message}`);
  const status = run.status ?? -1;
  if (!statuses.includes(status))
    throw new Error(`${program} ${args.join(' ')} exited with ${run.status}: ${run.stderr}`);
  const [wallSeconds, user, system, kilobytes] = run.stderr.trimEnd().split('\n').at(-1)!.split(' ').map(Number);
  return { status, output: run.stdout, wallSeconds, cpuSeconds: user + system, megabytes: kilobytes / 1024 };
}

export function inScratchFolder<Result>(work: (folder: string) => Result): Result {
  const folder = mkdtempSync(join(tmpdir(), 'percolab-bench-'));
  try {
    return work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function measurePercolab(...args: string[]): Usage {
  return inScratchFolder((folder) => measure(process.execPath, [CLI, ...args], folder));
}

export function whole(number: number): string {
  return Math.round(number).toLocaleString('en-US');
}

/** The middle one of `count` measurements. A ratio's two sides belong in one `measure`, so that both meet the same noise. */
export function median<Item>(
  count: number,
  measure: (round: number) => Item,
  by: (item: Item) => number = Number,
): Item {
  return Array.from({ length: count }, (_, round) => measure(round)).sort((a, b) => by(a) - by(b))[count >> 1];
}
