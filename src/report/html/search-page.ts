import { capitalised } from '../../check/violation';
import type { Completed } from '../../explore/survey';
import { plural } from '../../support/words';
import type { Evidence } from '../evidence';
import { showFaults, showVariation } from '../survey';
import { documentOf, linkFrom } from './document';
import { evidencePanel, totalsLine } from './evidence';
import { panel, type Tag, tag } from './tags';
import type { Tone } from './view';

export interface SearchReport {
  readonly name: string;
  readonly verdict: Tone;
  /** What follows the verdict in the terminal. */
  readonly sentence: string;
  readonly totals: Readonly<Record<string, number>>;
  readonly evidence: Evidence;
  readonly completed?: readonly Completed[] | undefined;
  readonly failure?: { readonly message: string; readonly report?: string | undefined } | undefined;
}

/** The page of an exhaustive search. `path` is where the page will be written. */
export function searchPage(report: SearchReport, path: string): string {
  const { name, verdict, sentence, totals, evidence, failure, completed = [] } = report;
  const link = failure?.report && linkFrom(path, failure.report, 'Step through the failure');
  return documentOf({
    title: `Search of ${name}`,
    tone: verdict,
    verdict: failure?.message ?? (verdict === 'pass' ? sentence : capitalised(sentence)),
    notes: verdict === 'pass' ? ['Every order of steps was tried. That says nothing of runs beyond the bounds.'] : [],
    command: evidence.command ?? '',
    content: [
      totalsLine(totals),
      link && tag('p', { class: 'passage' }, link),
      completed.length > 0 && completedPanel(completed),
      evidencePanel(evidence),
    ],
  });
}

function completedPanel(completed: readonly Completed[]): Tag {
  const rows = completed.map((row) =>
    tag(
      'details',
      {},
      tag(
        'summary',
        {},
        `${capitalised(row.workloads)}, with ${showFaults(row)}: ${plural(row.variations.length, 'set')} of settings`,
      ),
      tag(
        'ul',
        {},
        row.variations.map((each) => tag('li', {}, showVariation(each))),
      ),
    ),
  );
  return panel('completed', 'Completed bounds', rows);
}
