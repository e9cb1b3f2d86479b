import { stripVTControlCharacters } from 'node:util';
import type { Verdict } from '../support/verdict';
import { element, type Markup } from './xml';

export interface TestResult {
  readonly name: string;
  readonly verdict: Verdict;
  /** One line on why the test did not pass. */
  readonly message?: string | undefined;
  /** The whole account, as the terminal shows it. */
  readonly details?: string | undefined;
}

/** What is inconclusive is written as an error, because CI systems show a skipped test in green. */
export function formatJunit(suite: string, results: readonly TestResult[]): string {
  const count = (wanted: TestResult['verdict']): number => results.filter(({ verdict }) => verdict === wanted).length;
  const totals = { name: suite, tests: results.length, failures: count('fail'), errors: count('inconclusive') };
  const cases = results.flatMap((result) => ['\n', testCase(suite, result)]);
  const root = element('testsuites', totals, [element('testsuite', { ...totals, skipped: 0 }, [...cases, '\n'])]);
  return `<?xml version="1.0" encoding="UTF-8"?>\n${root.markup}\n`;
}

function testCase(suite: string, { name, verdict, message, details }: TestResult): Markup {
  // Some CI systems show an element's text and not its attributes.
  const reason = verdict === 'pass' || details?.includes(message ?? '') ? undefined : message;
  const text = stripVTControlCharacters([reason, details].filter(Boolean).join('\n\n')) || undefined;
  const content =
    verdict === 'pass'
      ? text && element('system-out', {}, [text])
      : element(verdict === 'fail' ? 'failure' : 'error', { type: verdict, message }, [text]);
  return element('testcase', { classname: suite, name }, [content]);
}
