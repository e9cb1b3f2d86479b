import type { Command } from 'commander';
import colors from 'picocolors';
import { type CaseResult, findCases, regressCase, SAVED_CASES } from '../../project/regress';
import type { TestResult } from '../../report/junit';
import { describeFailure } from '../failures';
import { type JunitOptions, withJunitOption, writeJunit } from '../junit';
import { conclude, type OutputOptions, type Verdict, withOutputOptions } from '../output';

const PAINT = { pass: colors.green, fail: colors.red, stale: colors.yellow };

export function define(command: Command): void {
  withJunitOption(withOutputOptions(command))
    .argument('[dir]', 'a folder of saved cases', SAVED_CASES)
    .addHelpText(
      'after',
      '\nA case must be clean on the model as it is. If it names a bug that no longer shows, it is stale.',
    )
    .action(run);
}

function staleness({ bug }: CaseResult['saved']): string {
  return `${bug ?? 'its verdict'} no longer shows`;
}

function showCase({ file, status, saved }: CaseResult): string {
  return `${PAINT[status](status.padEnd(5))} ${file}${status === 'stale' ? `: ${staleness(saved)}` : ''}`;
}

function run(folder: string, options: OutputOptions & JunitOptions): void {
  const results = findCases(folder).map(regressCase);
  const count = (status: CaseResult['status']): number => results.filter((result) => result.status === status).length;
  const verdict: Verdict = count('fail') > 0 ? 'fail' : count('stale') > 0 ? 'inconclusive' : 'pass';
  const published = results
    .filter(({ status }) => status === 'fail')
    .map(({ run, file, saved }) =>
      describeFailure(run, file, { out: options.out, seed: saved.seed, withoutBug: saved.bug !== undefined }),
    );
  const cases = results.map(({ file, status, saved }) => ({ file, status, model: saved.model, bug: saved.bug }));
  conclude(options, { verdict, cases, failures: published.map(({ failure }) => failure) }, () =>
    [
      results.map(showCase).join('\n'),
      ...published.map(({ text }) => text),
      `${count('pass')} passed, ${count('fail')} failed, ${count('stale')} stale`,
    ].join('\n\n'),
  );
  const told = new Map(published.map((each) => [each.failure.case, each]));
  const tests = results.map(({ file: name, status, saved }): TestResult => {
    if (status === 'stale') return { name, verdict: 'inconclusive', message: staleness(saved) };
    return { name, verdict: status, message: told.get(name)?.failure.message, details: told.get(name)?.text };
  });
  writeJunit(options, 'regress', tests);
}
