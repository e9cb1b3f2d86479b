import type { Command } from 'commander';
import { type CaseResult, regress, SAVED_CASES } from '../../api/regress';
import type { Substitute } from '../../api/scenario';
import { PAINT } from '../../report/terminal';
import { EXIT_STATUS } from '../news';
import { nodeOption, programOption } from '../options';
import { conclude, ioOf, type OutputOptions, withOutputOptions, writeJunit } from '../output';

const PAINTS = { ...PAINT, stale: PAINT.inconclusive, error: PAINT.fail };

export function define(command: Command): void {
  withOutputOptions(command, { junit: true })
    .argument('[dir]', 'a folder of saved cases', SAVED_CASES)
    .option('--model <name|file>', 'run every case on this model, in place of the model and bug that it names')
    .addOption(nodeOption('run every case on this Maelstrom node'))
    .addOption(programOption('run the cases that came from a program, or failing those every case, on this one'))
    .addHelpText(
      'after',
      '\nA case must be clean on the model as it is. Where its steps no longer apply, other schedules are searched.' +
        '\nIt is stale if it names a bug that no longer shows, or messages that the model no longer has.',
    )
    .action(run);
}

function run(folder: string, options: OutputOptions & Substitute): void {
  const { document, published, untried } = regress(folder, options, ioOf(options));
  const { verdict, cases } = document;
  const tests = cases.map(({ file, status, reason }) => {
    const told = published.get(file);
    const verdict = status === 'stale' || status === 'error' ? 'inconclusive' : status;
    return { name: file, verdict, message: told?.failure.message ?? reason, details: told?.text() ?? reason } as const;
  });
  const skipped = untried.map((name) => ({ name, verdict: 'inconclusive', message: 'interrupted' }) as const);
  writeJunit(options, 'regress', [...tests, ...skipped]);
  const lines = cases.map(
    ({ file, status, reason }) =>
      `${PAINTS[status](status.padEnd(5))} ${file}${reason === undefined ? '' : `: ${reason}`}`,
  );
  const stories = tests.flatMap((test) => (test.verdict === 'fail' ? [test.details] : []));
  const count = (wanted: CaseResult['status']): number => cases.filter(({ status }) => status === wanted).length;
  const broken = count('error') > 0 ? `, ${count('error')} could not be run` : '';
  const totals = `${count('pass')} passed, ${count('fail')} failed, ${count('stale')} stale${broken}${untried.length > 0 ? `, ${untried.length} not run` : ''}`;
  conclude(options, document, [lines.join('\n'), ...stories, totals].join('\n\n'));
  if (verdict !== 'fail' && count('error') > 0) process.exitCode = EXIT_STATUS.badInput;
}
