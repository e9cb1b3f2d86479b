import type { DemoResult, Part } from '../../script/demo';
import { documentOf } from './document';
import { type PageRun, runPage } from './run-page';
import { panel, tag } from './tags';
import type { Link, Links, Passage } from './view';

export const INDEX_TITLE = 'Distributed transactions, step by step';

/** The runs of a demo stand between what was said before the first of them and all the rest. */
export function demoPage(demo: DemoResult, command: string, links?: Links): string {
  const runs: PageRun[] = [];
  const passages: Passage[] = [];
  for (const part of demo.parts) {
    if (part.kind === 'run') runs.push(pageRunOf(part));
    else passages.push({ ...part, runsBefore: runs.length });
  }
  return runPage({
    title: `${demo.name}: ${demo.summary}`,
    verdict: demo.conclusion,
    tone: demo.wentAsTold ? undefined : 'fail',
    command,
    before: passages.filter(({ runsBefore }) => runsBefore === 0),
    runs,
    after: passages.filter(({ runsBefore }) => runsBefore !== 0),
    hasLecture: true,
    links,
  });
}

function pageRunOf({ label, sections, replayed }: Part & { kind: 'run' }): PageRun {
  const captions = new Map<number, string>();
  let index = -1;
  for (const { caption, start, entries } of sections.filter(({ caption }) => caption !== '')) {
    // A caption without steps speaks of the state that the scene before it left, and so joins that scene.
    if (entries.length > 0) index = start;
    else if (captions.size === 0) index = start - 1;
    captions.set(index, `${captions.get(index) ?? ''} ${caption}`.trim());
  }
  return { label, run: replayed, captions };
}

/** Lists a set of pages in teaching order. The index gives no conclusion away. */
export function indexPage(pages: readonly (Link & { readonly summary: string })[]): string {
  const items = pages.map(({ name, href, summary, hasLecture }) =>
    tag(
      'li',
      {},
      tag('a', { href }, tag('b', {}, name), ' ', summary),
      hasLecture && tag('a', { class: 'button', href: `${href}#lecture=1` }, 'Lecture'),
    ),
  );
  return documentOf({
    title: INDEX_TITLE,
    verdict:
      'Each demo runs a real model. Step through it yourself, or show it as a lecture, which goes on to the next.',
    command: 'percolab demo',
    content: panel('contents', 'In teaching order', tag('ol', {}, items)),
  });
}
