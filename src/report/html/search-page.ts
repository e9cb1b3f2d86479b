import { capitalised } from '../../check/violation';
import type { Evidence } from '../evidence';
import { documentOf, linkFrom } from './document';
import { evidencePanel, totalsLine } from './evidence';
import { tag } from './tags';
import type { Tone } from './view';

export interface SearchReport {
  readonly name: string;
  readonly verdict: Tone;
  /** What follows the verdict in the terminal. */
  readonly sentence: string;
  readonly totals: Readonly<Record<string, number>>;
  readonly evidence: Evidence;
  readonly failure?: { readonly message: string; readonly report?: string | undefined } | undefined;
}

/** The page of an exhaustive search. `path` is where the page will be written. */
export function searchPage({ name, verdict, sentence, totals, evidence, failure }: SearchReport, path: string): string {
  const link = failure?.report && linkFrom(path, failure.report, 'Step through the failure');
  return documentOf({
    title: `Search of ${name}`,
    tone: verdict,
    verdict: failure?.message ?? (verdict === 'pass' ? sentence : capitalised(sentence)),
    notes: verdict === 'pass' ? ['Every order of steps was tried. That says nothing of runs beyond the bounds.'] : [],
    command: evidence.command ?? '',
    content: [totalsLine(totals), link && tag('p', { class: 'passage' }, link), evidencePanel(evidence)],
  });
}
