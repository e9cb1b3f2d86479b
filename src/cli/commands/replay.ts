import type { Command } from 'commander';
import { type ReplayRequest, replayFile } from '../../api/replay';
import { showRun } from '../../report/failure';
import { closingLine } from '../../report/terminal';
import { nodeOption, programOption } from '../options';
import { conclude, ioOf, type OutputOptions, withOutputOptions } from '../output';

export function define(command: Command): void {
  withOutputOptions(command)
    .argument('<file>', 'a saved case')
    .option('--without-bug', 'take the same steps on the model as it is')
    .option('--model <name|file>', 'take them on this model, in place of the model and bug that the case names')
    .addOption(nodeOption('take them on this Maelstrom node'))
    .addOption(programOption('take them on this program; a case never starts one by itself'))
    .action(run);
}

function run(file: string, options: ReplayRequest & OutputOptions): void {
  const { document, published, run } = replayFile(file, options, ioOf(options));
  const { verdict, report, reason = 'these steps break nothing.' } = document;
  const page = report ? `\n  To step through it, open ${report}` : '';
  conclude(options, document, published[0]?.text() ?? `${showRun(run)}${page}\n\n${closingLine(verdict, reason)}`);
}
