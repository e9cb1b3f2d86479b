import type { Command } from 'commander';
import { type Gap, mergeResults } from '../../fleet/merge';
import { findResults, readResult } from '../../fleet/result-file';
import { InputError } from '../../kernel/input-error';
import { withJunitOption } from '../junit';
import { withOutputOptions } from '../output';
import { type ConclusionOptions, concludeSweep } from '../sweep-conclusion';

const GAPS_SHOWN = 5;

export function define(command: Command): void {
  withJunitOption(withOutputOptions(command))
    .argument('<results...>', 'the files that `sweep --shard` wrote, or folders that hold them')
    .option('--no-shrink', 'keep failures as they were found')
    .addHelpText(
      'after',
      '\nExample:\n  percolab sweep --seeds 2000 --shard 1/2\n  percolab sweep --seeds 2000 --shard 2/2\n  percolab merge reports',
    )
    .action(run);
}

function run(paths: string[], options: ConclusionOptions): void {
  const results = paths.flatMap(findResults).map((file) => ({ ...readResult(file), file }));
  if (results.length === 0) throw new InputError(`there is no shard-I-of-N.json in ${paths.join(', ')}`);
  const { spec, tally, missing } = mergeResults(results);
  concludeSweep(spec, tally, options, { shortfall: describeGaps(missing), fields: { missing } });
}

function describeGaps(gaps: readonly Gap[]): string | undefined {
  if (gaps.length === 0) return undefined;
  const shown = gaps.slice(0, GAPS_SHOWN).map(({ first, last, shard }) => `${first}..${last} (shard ${shard})`);
  const rest = gaps.length > GAPS_SHOWN ? ` and those of ${gaps.length - GAPS_SHOWN} more shards` : '';
  return `seeds ${shown.join(', ')}${rest} are missing`;
}
