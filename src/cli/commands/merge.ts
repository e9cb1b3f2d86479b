import type { Command } from 'commander';
import { merge } from '../../api/merge';
import { programOption } from '../options';
import { ioOf, withOutputOptions } from '../output';
import { concludeSweep } from '../sweep-conclusion';

export function define(command: Command): void {
  withOutputOptions(command, { searches: true, junit: true })
    .argument('<results...>', 'the files that `sweep --shard` wrote, or folders that hold them')
    .option('--no-shrink', 'keep failures as they were found')
    .option('--require-probes', 'be inconclusive if a probe that applies was never reached')
    .addOption(programOption('the program that the shards swept, which their files never name'))
    .addHelpText(
      'after',
      '\nExample:\n  percolab sweep --seeds 2000 --shard 1/2\n  percolab sweep --seeds 2000 --shard 2/2\n  percolab merge reports',
    )
    .action((paths, options) => concludeSweep(merge(paths, options, ioOf(options)), options));
}
