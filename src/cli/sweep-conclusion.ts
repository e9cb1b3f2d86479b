import colors from 'picocolors';
import type { PublishedSweep } from '../api/sweep-publication';
import { showTotals } from '../report/sweep-summary';
import { closingLine, plural } from '../report/terminal';
import { conclude, type OutputOptions, writeJunit } from './output';

/** Prints a sweep or a merge. */
export function concludeSweep(sweep: PublishedSweep, options: OutputOptions): void {
  const { verdict, document, name, sentence, note } = sweep;
  const text = [
    showTotals(sweep.totals),
    ...(sweep.coverage ? [sweep.coverage] : []),
    ...sweep.published.map(({ failure: { property }, causes, count, text }) => {
      const change = causes.includes(property) ? '' : `, shrunk to a case of ${property}`;
      return `${colors.bold(`${plural(count, 'seed')} broke ${causes.join(', ')}. The first of them${change}:`)}\n${text()}`;
    }),
    ...sweep.unreproduced.map(({ message }) => message),
    ...(verdict !== 'fail' && sweep.caveats.length > 0 ? [sweep.caveats.join('\n')] : []),
    ...(note ? [note] : []),
    ...(document.report ? [`The sweep's page is ${document.report}`] : []),
    closingLine(verdict, sentence),
  ].join('\n\n');
  const [first] = document.failures;
  const message = first
    ? `${plural(sweep.failed, 'seed')} failed, the first being ${first.seed}. ${first.message}`
    : sentence;
  writeJunit(options, 'sweep', [{ name, verdict, message, details: text }]);
  conclude(options, document, text);
}
