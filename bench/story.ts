/** From the command to the story of each catalogued bug, against an earlier commit: `node dist/bench/story.js`. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { catalogue } from '../models';
import { inScratchFolder, median, positive } from './command';
import { takeTurns, withEarlierBuild } from './earlier';

/** A build has to compile the file and import its public API, as for any variant. The bug is from its own catalogue. */
function variantFile(cli: string, model: string, bug: string): string {
  return `import 'percolab';
import { catalogue } from ${JSON.stringify(join(cli, '../../../models/index.js'))};

const named = (wanted: string) => ({ name }: { name: string }) => name === wanted;
export default catalogue.find(named('${model}')).bugs.find(named('${bug}'));
`;
}

function compare(commit: string, args: string[], options: { only: RegExp; rounds: number }, command: Command): void {
  const bugs = catalogue
    .flatMap((entry) => entry.bugs.map(({ name }) => ({ entry, name })))
    .filter(({ name }) => options.only.test(name));
  if (bugs.length === 0) command.error('error: no bug matches; `percolab list` names them');
  const rows = withEarlierBuild(commit, (cli) =>
    bugs.map(({ entry, name }) =>
      inScratchFolder((folder) => {
        const workload = entry.workloadOfBug(name);
        const sweepWith = (build: string): string[] => {
          const file = join(folder, `${name}.ts`);
          writeFileSync(file, variantFile(build, entry.name, name));
          return ['sweep', '--model', file, ...(workload ? ['--workload', workload] : []), ...args];
        };
        const turns = takeTurns(cli, sweepWith, options.rounds);
        const { earlier, present } = turns;
        if (present.status !== 1) throw new Error(`${name} was not found`);
        console.log(
          `${name.padEnd(42)}${present.cpuSeconds.toFixed(2)} s of CPU, against ${earlier.cpuSeconds.toFixed(2)}`,
        );
        return turns;
      }),
    ),
  );
  for (const [clock, measure] of [
    ['CPU', 'cpuSeconds'],
    ['wall', 'wallSeconds'],
  ] as const) {
    const middle = (side: 'present' | 'earlier'): number => median(rows.length, (row) => rows[row][side][measure]);
    const [present, earlier] = [middle('present'), middle('earlier')];
    console.log(
      `median ${clock} time: ${present.toFixed(2)} s against ${earlier.toFixed(2)}, ${(present / earlier).toFixed(2)} times`,
    );
  }
}

new Command('node dist/bench/story.js')
  .argument('<commit>', 'a commit to build, or a folder with a built checkout')
  .argument('[args...]', 'after --, the options of each sweep', ['--bail', '--seeds', '5000'])
  .option('--only <pattern>', 'the bugs whose names match', (text) => new RegExp(text), /./)
  .option('--rounds <count>', 'turns for each build', positive, 1)
  .action(compare)
  .parse();
