/** Builds an earlier commit, and has it take turns with this checkout. */
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CLI, inScratchFolder, measure, median, type Usage } from './command';

const ROOT = resolve(__dirname, '../..');
const BUILT_CLI = 'dist/src/cli/main.js';
/** Any verdict is a result. Only bad usage is not. */
const VERDICT_STATUSES = [0, 1, 3];

export interface Turns {
  /** The round with the median ratio. */
  readonly earlier: Usage;
  readonly present: Usage;
  /** Present CPU time over earlier. */
  readonly ratio: number;
  readonly lowest: number;
  readonly highest: number;
}

/** Gives `work` the command as built at a commit, with that commit's dependencies, or in a folder that is built already. */
export function withEarlierBuild<Result>(commitOrFolder: string, work: (cli: string) => Result): Result {
  const built = resolve(commitOrFolder, BUILT_CLI);
  if (existsSync(built)) return work(built);
  return inScratchFolder((folder) => {
    const archive = join(folder, 'source.tar');
    const run = (program: string, args: string[], cwd = folder): void => {
      execFileSync(program, args, { cwd, stdio: ['ignore', process.stderr, process.stderr] });
    };
    run('git', ['archive', '--output', archive, '--end-of-options', commitOrFolder], ROOT);
    run('tar', ['-xf', archive]);
    run('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund', '--loglevel=error']);
    run('npm', ['run', '--silent', 'build']);
    return work(join(folder, BUILT_CLI));
  });
}

/** Runs one command line on both builds, in an empty folder. Each goes first in every other round. */
export function takeTurns(earlierCli: string, argsFor: (cli: string) => readonly string[], rounds: number): Turns {
  const run = (cli: string): Usage =>
    inScratchFolder((folder) => measure(process.execPath, [cli, ...argsFor(cli)], folder, VERDICT_STATUSES));
  const ratios: number[] = [];
  const playRound = (round: number): Omit<Turns, 'lowest' | 'highest'> => {
    const [earlier, present] = round % 2 === 0 ? [earlierCli, CLI].map(run) : [CLI, earlierCli].map(run).reverse();
    if (earlier.status !== present.status) {
      throw new Error(
        `percolab ${argsFor(CLI).join(' ')} exited with ${earlier.status} then, and with ${present.status} now`,
      );
    }
    const ratio = present.cpuSeconds / earlier.cpuSeconds;
    ratios.push(ratio);
    return { earlier, present, ratio };
  };
  const middle = median(rounds, playRound, ({ ratio }) => ratio);
  return { ...middle, lowest: Math.min(...ratios), highest: Math.max(...ratios) };
}
