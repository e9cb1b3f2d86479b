import { isatty } from 'node:tty';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type CheckFilesOptions, checkFiles, DEFAULT_LEVEL, LEVELS } from '../../api/check';
import { type HistoryReport, renderHistoryReport } from '../../report/anomalies';
import type { TestResult } from '../../report/junit';
import { EXIT_STATUS } from '../news';
import { conclude, ioOf, type OutputOptions, withOutputOptions, writeError, writeJunit } from '../output';

type CheckOptions = CheckFilesOptions & OutputOptions;

export function define(command: Command): void {
  withOutputOptions(command, { junit: true })
    .argument('[files...]', 'histories in EDN, JSON or JSON Lines; - or none reads standard input')
    .addOption(
      new Option('--level <level>', `judge one level (default: show all, exit by ${DEFAULT_LEVEL})`).choices(LEVELS),
    )
    .option('--initial-value <value>', 'what every register starts as, spelt as in the file (default: nil)')
    .option('--search-budget <steps>', 'steps allowed for finding an order of writes, such as 1e10', parseSteps)
    .action(async (files: string[], options: CheckOptions) => {
      if (files.length === 0 && isatty(0)) command.error('error: name a history file, or pipe one in');
      await check(files, options);
    });
}

function parseSteps(text: string): number {
  if (!/^\d+(\.\d+)?(e\d+)?$/i.test(text)) throw new InvalidArgumentError('Give a number of steps, such as 1e10.');
  return Number(text);
}

async function check(paths: readonly string[], options: CheckOptions): Promise<void> {
  const result = await checkFiles(paths, options, ioOf(options));
  const { files, errors } = result;
  for (const { message } of errors) writeError(message);
  const unread = errors.map(({ file, message }): TestResult => ({ name: file, verdict: 'inconclusive', message }));
  writeJunit(options, 'check', [...files.map(testResultOf), ...unread]);
  if (files.length > 0) conclude(options, result, files.map(renderHistoryReport).join('\n\n'));
  if (errors.length > 0) process.exitCode = EXIT_STATUS.badInput;
}

function testResultOf(report: HistoryReport): TestResult {
  const { file, verdict, level, anomalies } = report;
  const reason = verdict === 'fail' ? anomalies.map(({ type }) => type).join(', ') : report.reason;
  return { name: file, verdict, message: `${level}: ${reason}`, details: renderHistoryReport(report) };
}
