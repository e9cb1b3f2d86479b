/** The default sweep and the searches of docs/performance.md, against an earlier commit: `node dist/bench/against.js`. */
import { Command } from 'commander';
import { positive, type Usage, whole } from './command';
import { takeTurns, withEarlierBuild } from './earlier';

const explore = (transactions: string[], options = ''): string[] => [
  'explore',
  '--json',
  ...transactions.flatMap((text) => ['--txn', text]),
  ...options.split(' ').filter(Boolean),
];

const AB = 'r a, r b, w a, w b';
const BA = 'r b, r a, w b, w a';
const ROTATED = ['abc', 'bca', 'cab'].map((keys) =>
  [...'rw'].flatMap((op) => [...keys].map((key) => `${op} ${key}`)).join(', '),
);
const TIKV_MODES = ['optimistic', 'pessimistic', 'pipelined', 'async-commit', 'one-phase', 'mixed'];

const BENCHMARKS: Readonly<Record<string, string[]>> = {
  'sweep-default': ['sweep', '--json'],
  'sweep-long': ['sweep', '--json', '--seeds', '10000', '--jobs', '1'],
  abstract: explore([], '--model two-phase-abstract --set participants=8 --no-reduce'),
  two: explore([AB, BA], '--crashes 1 --drops 1'),
  three: explore([AB, BA, AB], '--crashes 1 --drops 1'),
  four: explore([AB, BA, AB, BA]),
  readers: explore(['w a, w b', 'w b, w a', 'r a, r b', 'r b, r a'], '--crashes 1'),
  rotated: explore(ROTATED, '--crashes 1'),
  indexing: explore([], '--workload indexing --crashes 1'),
  'small-workloads': explore([]),
  ...Object.fromEntries(
    TIKV_MODES.flatMap((mode) =>
      ['drops', 'duplicates'].map((fault) => [
        `tikv-${mode}-${fault}`,
        explore([AB, BA], `--model tikv --set mode=${mode} --crashes 1 --${fault} 1`),
      ]),
    ),
  ),
};

/** A ratio means little if the two builds did different amounts of work, so that is shown beside it. */
function describe({ output, cpuSeconds, megabytes }: Usage): string {
  const [, unit, count] = /^ {2}"(states|steps)": (\d+)/m.exec(output) ?? [];
  return `${cpuSeconds.toFixed(1)} s, ${whole(megabytes)} MB${unit ? `, ${whole(Number(count))} ${unit}` : ''}`;
}

function compare(commit: string, args: string[], options: { only: RegExp; rounds: number }, command: Command): void {
  const chosen: [string, string[]][] =
    args.length > 0 ? [[args[0], args]] : Object.entries(BENCHMARKS).filter(([name]) => options.only.test(name));
  if (chosen.length === 0)
    command.error(`error: no benchmark matches; there are ${Object.keys(BENCHMARKS).join(', ')}`);
  withEarlierBuild(commit, (cli) => {
    for (const [name, line] of chosen) {
      const { ratio, lowest, highest, earlier, present } = takeTurns(cli, () => line, options.rounds);
      const ratios = `${ratio.toFixed(2)} times the CPU (${lowest.toFixed(2)} to ${highest.toFixed(2)})`;
      console.log(`${name.padEnd(30)}${ratios}: ${describe(present)}, against ${describe(earlier)}`);
    }
  });
}

new Command('node dist/bench/against.js')
  .argument('<commit>', 'a commit to build, or a folder with a built checkout')
  .argument('[args...]', 'after --, a percolab command line to measure in place of the benchmarks')
  .option('--only <pattern>', 'the benchmarks whose names match', (text) => new RegExp(text), /./)
  .option('--rounds <count>', 'turns for each build', positive, 3)
  .addHelpText('after', `\nBenchmarks: ${Object.keys(BENCHMARKS).join(', ')}`)
  .action(compare)
  .parse();
