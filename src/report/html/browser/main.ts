import type { Page } from '../view';
import { markChosenEdges } from './anomalies';
import { h } from './dom';
import { heading } from './heading';
import { passage } from './passage';
import { showRuns } from './runs';
import { addScrollHint } from './wide';

const page: Page = JSON.parse(document.getElementById('page')!.textContent);
const { content, before = [], runs = [], after = [] } = page;
const main = h('main', {}, content, before.map(passage));
document.body.append(heading(page), main);
if (runs.length > 0) showRuns(main, runs, page.verdict);
main.append(...after.map(passage));
main.querySelectorAll('.anomaly').forEach(markChosenEdges);
main.querySelectorAll<HTMLElement>('.wide, .scroller').forEach(addScrollHint);
// A legend starts closed where space is short. With runs side by side, an open legend would part a step from its cells.
for (const legend of main.querySelectorAll('.legend:not(.several .sequence *)'))
  legend.toggleAttribute('open', matchMedia('(min-width: 1001px)').matches);
