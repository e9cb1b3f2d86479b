import { notationIn } from '../../notation';
import { glossary } from '../tags';
import type { Page } from '../view';
import { markChosenEdges } from './anomalies';
import { h, render } from './dom';
import { heading, neighbours } from './heading';
import { lecture } from './lecture';
import { passage } from './passage';
import { showRuns } from './runs';
import { offerToSave } from './save';
import { addScrollHint } from './wide';

const page: Page = JSON.parse(document.getElementById('page')!.textContent);
const { content, before = [], runs = [], after = [], links } = page;
const [header, main] = [heading(page), h('main', {}, content, before.map(passage))];
document.body.append(header, main);
const shown = runs.length > 0 ? showRuns(main, runs, page.verdict) : [];
main.append(...after.map(passage), ...(links ? [neighbours(links)] : []));
// The panels of a stage change from step to step, so their legends explain their notation.
for (const part of document.querySelectorAll<HTMLElement>('header, .passage, .panel:not(.stage *)')) {
  // biome-ignore lint/performance/useDomNodeTextContent: only innerText keeps the cells of a table apart
  const terms = notationIn(part.innerText);
  if (terms.length > 0) part.append(render(glossary(terms)));
}
if (page.hasLecture) header.querySelector('h1')!.after(lecture(page, main, shown));
main.querySelectorAll('.anomaly').forEach(markChosenEdges);
main.querySelectorAll<SVGSVGElement>('svg:not(svg *)').forEach(offerToSave);
main.querySelectorAll<HTMLElement>('.wide, .scroller').forEach(addScrollHint);
// A legend starts closed where space is short. With runs side by side, an open legend would part a step from its cells.
for (const legend of main.querySelectorAll('.legend:not(.paired .sequence *, .cells:has(+ .dependencies) *)'))
  legend.toggleAttribute('open', matchMedia('(min-width: 1001px)').matches);
