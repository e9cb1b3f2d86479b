import { capitalised } from '../../check/violation';
import { grouped, plural } from '../../support/words';
import type { Evidence } from '../evidence';
import type { SweepTotals } from '../sweep-summary';
import { documentOf, linkFrom } from './document';
import { evidencePanel, totalsLine } from './evidence';
import { panel, type Tag, table, tableRow, tag, titled, wide, withCode } from './tags';
import type { Tone } from './view';

type Counts = Readonly<Record<string, number>>;

export interface SweepReport {
  readonly name: string;
  readonly verdict: Tone;
  /** What follows the verdict in the terminal. */
  readonly sentence: string;
  readonly totals: SweepTotals;
  readonly evidence?: Evidence | undefined;
  /** For each phase, such as "prewrite sent", the faults that struck in that phase. */
  readonly windows: Readonly<Record<string, Counts>>;
  readonly failures: readonly {
    /** What the seeds broke, and what the first of them breaks once shrunk. */
    readonly cause: string;
    readonly property: string;
    readonly count: number;
    readonly message: string;
    readonly divergence?: { readonly message: string } | undefined;
    readonly seed?: number;
    /** These four are missing if another release found the failure, and the failure does not show here. */
    readonly transactions?: number;
    readonly steps?: number;
    readonly case?: string;
    readonly report?: string;
  }[];
}

const STAGES = ['sent', 'handled'];
const WINDOWS_NOTE =
  'faults that struck before a request arrived (sent), or before its answer did (handled); a dash is never';

/** The index page of a sweep. `path` is where the page will be written. */
export function sweepPage(
  { name, verdict, sentence, totals, evidence, windows, failures }: SweepReport,
  command: string,
  path: string,
): string {
  const { seeds, steps, transactions, committed, probes, faults } = totals;
  const reached = Object.values(probes).filter((count) => count > 0).length;
  const probesTitle = titled('Probes', `rare branches: ${reached} of ${Object.keys(probes).length} reached`);
  const causes = failures.map((failure) => causeSection(failure, path));
  return documentOf({
    title: `Sweep of ${name}`,
    tone: verdict,
    verdict: verdict === 'fail' ? `A property broke on ${sentence}` : capitalised(sentence.replaceAll('`', '')),
    command: evidence?.command ?? command,
    content: [
      totalsLine({ seeds, steps, transactions, committed }),
      causes.length > 0 && panel('causes', 'Failures by cause', causes),
      evidence && evidencePanel(evidence),
      panel('windows', titled('Phase against fault', WINDOWS_NOTE), grid(windows)),
      tag(
        'div',
        { class: 'pair' },
        panel('probes', probesTitle, countsTable('probe', probes)),
        panel('faults', 'Faults injected', countsTable('fault', faults)),
      ),
    ],
  });
}

function causeSection(failure: SweepReport['failures'][number], path: string): Tag {
  const { cause, property, count, message, divergence, seed, transactions, steps } = failure;
  const size =
    steps === undefined ? '' : `, here in ${plural(transactions!, 'transaction')} and ${plural(steps, 'step')}`;
  const links = [
    failure.report && linkFrom(path, failure.report, 'Step through it'),
    failure.case && linkFrom(path, failure.case, 'Saved case'),
  ];
  return tag(
    'div',
    { class: 'cause' },
    tag('h3', {}, titled(cause === property ? cause : `${cause}, shrunk to ${property}`, plural(count, 'seed'))),
    tag('p', {}, message),
    divergence && tag('p', { class: 'lead' }, withCode(divergence.message)),
    tag('p', { class: 'links' }, links, tag('small', {}, `The first is seed ${seed}${size}.`)),
  );
}

/** Both stages of each request get a row, so that a window that was never hit shows as a gap. */
function grid(windows: SweepReport['windows']): Tag {
  const faults = [...new Set(Object.values(windows).flatMap(Object.keys))].sort();
  const requests = [...new Set(Object.keys(windows).map((phase) => phase.slice(0, phase.lastIndexOf(' '))))].sort();
  const phases = requests.flatMap((request) => STAGES.map((stage) => `${request} ${stage}`));
  if (phases.length === 0) return tag('p', {}, 'No fault struck a request.');
  const most = Math.max(...Object.values(windows).flatMap(Object.values));
  const cell = (count = 0): Tag =>
    count === 0
      ? tag('td', { class: 'never' }, '–')
      : tag('td', { style: `--heat:${Math.round(6 + (30 * Math.log(count)) / Math.log(most + 1))}%` }, grouped(count));
  const cells = (phase: string): Tag[] => faults.map((fault) => cell(windows[phase]?.[fault]));
  const rows = phases.map((phase) => tableRow(phase, cells(phase)));
  return wide(table(['phase', ...faults], rows));
}

/** The rarest come first, since they are what a sweep may have missed. */
function countsTable(noun: string, counts: Counts): Tag {
  const never = tag('span', { class: 'mark unknown' }, 'never');
  const rows = Object.entries(counts)
    .sort(([, a], [, b]) => a - b)
    .map(([name, count]) => tableRow(name, tag('td', {}, count === 0 ? never : grouped(count))));
  return rows.length === 0 ? tag('p', {}, 'None.') : table([noun, 'times'], rows);
}
