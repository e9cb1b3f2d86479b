/** How often a sweep of some variants fails for each CPU second, against another commit's. */
import { resolve } from 'node:path';
import { Command } from 'commander';
import { CLI, inScratchFolder, measure, positive } from './command';
import { withEarlierBuild } from './earlier';

/** Half a failure is added, so that a sweep that finds none has a rate. */
function rateOf(cli: string, file: string, seconds: number): number {
  const args = ['sweep', '--model', resolve(file), '--time', `${seconds}s`, '--jobs', '1', '--no-shrink', '--json'];
  const { output, cpuSeconds } = inScratchFolder((folder) => measure(process.execPath, [cli, ...args], folder, [0, 1]));
  const { failures } = JSON.parse(output) as { failures: { count: number }[] };
  return failures.reduce((sum, { count }) => sum + count, 0.5) / cpuSeconds;
}

function compare(commit: string, files: string[], { seconds }: { seconds: number }): void {
  const ratios = withEarlierBuild(commit, (cli) =>
    files.map((file) => {
      const [earlier, present] = [cli, CLI].map((build) => rateOf(build, file, seconds));
      console.log(`${file}: ${present.toFixed(2)} failing seeds a CPU second, against ${earlier.toFixed(2)}`);
      return present / earlier;
    }),
  );
  const mean = ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length);
  console.log(`geometric mean: ${mean.toFixed(1)} times`);
}

new Command('node dist/bench/failures.js')
  .argument('<commit>', 'a commit to build, or a folder with a built checkout')
  .argument('<files...>', 'variants that are wrong')
  .option('--seconds <count>', 'of each sweep', positive, 30)
  .action(compare)
  .parse();
