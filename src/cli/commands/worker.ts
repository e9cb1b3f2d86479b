import { type Command, Option } from 'commander';
import { type WorkerOptions, work } from '../../api/worker';
import { plural } from '../../report/terminal';
import { interruption } from '../../support/interruption';
import { duration, jobsOption } from '../options';

export function define(command: Command): void {
  command
    .requiredOption('--queue <url>', 'the Redis that sweeps use, such as redis://host:6379')
    .addOption(jobsOption())
    .option('--idle <time>', 'leave after this long without a sweep (default: stay until stopped)', duration)
    .addOption(
      new Option('--lease <time>', 'how long this worker may be silent before others take its seeds')
        .argParser(duration)
        .default(10_000, '10s'),
    )
    .addHelpText('after', '\nStart it in a checkout that has the same code as the sweep.')
    .action(run);
}

async function run(options: Omit<WorkerOptions, 'signal' | 'onNews'>): Promise<void> {
  const seeds = await work({ ...options, signal: interruption, onNews: console.error });
  console.log(`Ran ${plural(seeds, 'seed')}.`);
}
