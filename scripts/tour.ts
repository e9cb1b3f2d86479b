// What `npm start` shows: the correct model passing, then a planted bug found and shrunk.
import { spawnSync } from 'node:child_process';

function show(title: string, args: string, expectedStatus: number): void {
  console.log(`\n${title}\n$ percolab ${args}\n`);
  const { status } = spawnSync(process.execPath, ['dist/src/cli/main.js', ...args.split(' ')], { stdio: 'inherit' });
  if (status !== expectedStatus) process.exit(1);
}

show('First, Percolator as the paper has it, under seeded faults.', 'sweep --seeds 500 --out reports/percolator', 0);
show(
  "Now with a planted bug: a cleaner erases the lock that it met, and leaves the primary's.",
  'sweep --bug cleanup-leaves-primary-lock --bail',
  1,
);
console.log('\nThat failure was the planted bug. `npx percolab --help` lists what else there is to try.');
