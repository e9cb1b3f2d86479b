import type { Command } from 'commander';
import colors from 'picocolors';
import { type CompareRequest, compare } from '../../api/compare';
import { DEFAULT_SEED_COUNT } from '../../api/seeds';
import { showComparison } from '../../report/comparison';
import { closingLine } from '../../report/terminal';
import { duration, jobsOption, seedRange, withScenarioOptions } from '../options';
import { conclude, ioOf, type OutputOptions, withOutputOptions } from '../output';

export function define(command: Command): void {
  withOutputOptions(withScenarioOptions(command, { takesSeveral: true }), { alwaysWrites: true })
    .argument(
      '[contenders...]',
      'two or more of MODEL, FILE or MODEL:KEY=VALUE,...; each --model, --node and --program is one too',
    )
    .option(
      '--seeds <N|A..B>',
      `1..N, or A..B with both ends (default: ${DEFAULT_SEED_COUNT}, or no end with --time)`,
      seedRange,
    )
    .option('--time <time>', 'share this long, such as 30s, among the contenders, for as many seeds as fit', duration)
    .addOption(jobsOption())
    .addHelpText(
      'after',
      '\nExamples:\n  percolab compare percolator ./variant.ts\n  percolab compare tikv:mode=optimistic tikv:mode=one-phase',
    )
    .action((named: string[], { model = [], node, program, ...options }) =>
      run([...model, ...named], { ...options, nodes: node, programs: program }),
    );
}

async function run(names: readonly string[], options: CompareRequest & OutputOptions): Promise<void> {
  const { document, failed, method, sentence } = await compare(names, options, ioOf(options));
  const parts = [
    ...failed.map(({ name, text }) => `${colors.bold(`${name} fails:`)}\n${text()}`),
    showComparison(document.contenders),
    document.report ? `${method}\nReport: ${document.report}` : method,
    closingLine(document.verdict, sentence),
  ];
  conclude(options, document, parts.join('\n\n'));
}
