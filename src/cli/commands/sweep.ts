import type { Command } from 'commander';
import { DEFAULT_SEED_COUNT } from '../../api/seeds';
import { sweepSeeds } from '../../api/sweep';
import { tuneEngine } from '../engine';
import { duration, jobsOption, seedRange, shardNumber, withScenarioOptions } from '../options';
import { ioOf, withOutputOptions } from '../output';
import { concludeSweep } from '../sweep-conclusion';
import { keepingTime } from '../time-limit';

export function define(command: Command): void {
  withOutputOptions(withScenarioOptions(command), { alwaysWrites: true, junit: true })
    .option(
      '--seeds <N|A..B|random>',
      `1..N, A..B with both ends, or from a random seed (default: ${DEFAULT_SEED_COUNT}, or no end with --time)`,
      (text) => (text.trim().toLowerCase() === 'random' ? 'random' : seedRange(text)),
    )
    .addOption(jobsOption())
    .option('--time <time>', 'stop after this long, such as 30s, and pass for the seeds covered', duration)
    .option('--bail', 'stop at the lowest failing seed')
    .option('--require-probes', 'be inconclusive if a probe that applies is never reached')
    .option('--coverage', "list the branches of the model's code that no seed reached, and write lcov.info")
    .option('--no-shrink', 'keep failures as they were found')
    .option('--shard <I/N>', 'run part I of N, counting from 1, and write a file for `percolab merge`', shardNumber)
    .option('--queue <url>', 'hand the seeds to `percolab worker` processes through this Redis')
    .addHelpText('after', '\nExample:\n  percolab sweep --bug commit-skips-lock-check --seeds 500 --bail')
    .hook('preAction', tuneEngine)
    .action(async (options) =>
      concludeSweep(await keepingTime(options, () => sweepSeeds(options, ioOf(options))), options),
    );
}
