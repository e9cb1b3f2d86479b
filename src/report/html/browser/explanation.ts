import type { EdgeView, Finding, RunView } from '../view';
import type { Cursor } from './cursor';
import { cycle, markEdges } from './cycle';
import { h, panel } from './dom';

/** What is broken, with links to the steps behind it. */
export function finding(found: Finding, cursor: Cursor, alreadySaid: string): HTMLElement | false {
  const message = found.message !== alreadySaid && h('p', {}, found.message);
  if (!message && !found.cycle && found.clues.length === 0) return false;
  const clues = h(
    'p',
    { class: 'clues' },
    found.clues.map(({ text, step }) => cursor.link(step, {}, text)),
  );
  const target = ({ step }: EdgeView) => (step === undefined ? {} : { href: cursor.hrefOf(step), 'data-step': step });
  const element = panel(
    'finding',
    ['Evidence ', h('small', {}, `${found.name}; click to go to the step`)],
    message,
    found.cycle ? cycle(found.cycle, target, clues) : clues,
  );
  cursor.onMove(() => {
    markEdges(element, (index) => found.cycle!.edges[index].step === cursor.step);
    for (const [index, link] of [...clues.children].entries()) {
      link.setAttribute('aria-current', String(found.clues[index].step === cursor.step));
    }
  });
  return element;
}

/** The last step under each caption, by which all that it tells has happened. */
export function sceneEnds({ captions, lastOwnStep }: RunView): number[] {
  return captions.map(({ step }, index) => Math.max(step, (captions[index + 1]?.step ?? lastOwnStep + 1) - 1));
}

/** A demo's narration from start to end. */
export function story(run: RunView, cursor: Cursor): HTMLElement {
  const { captions } = run;
  const links = sceneEnds(run).map((step, index) => cursor.link(step, {}, captions[index].text));
  cursor.onMove(() => {
    const current = captions.findLastIndex(({ step }) => step <= cursor.step);
    for (const [index, link] of links.entries()) link.setAttribute('aria-current', String(index === current));
  });
  return panel(
    'story',
    'The story',
    h(
      'ol',
      {},
      links.map((link) => h('li', {}, link)),
    ),
  );
}
