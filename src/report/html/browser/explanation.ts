import { cycle } from '../cycle';
import { panel, type Tag, titled, withCode } from '../tags';
import type { CauseStep, CycleView, Finding, RunView } from '../view';
import type { Cursor } from './cursor';
import { classes, counted, h, markCurrent, render } from './dom';
import { marks } from './signs';

/** What is broken, and the few steps that led to it. */
export function finding(run: RunView, found: Finding, cursor: Cursor, verdict: string): Element | false {
  const { lead, waits, causes } = found;
  const message = found.message !== verdict && h('p', {}, found.message);
  if (!message && !lead && !found.cycle && causes.length === 0) return false;
  // The cycle is open if it is the violation, and folded if it is a second view of one.
  const summary = h('summary', {}, `What clients saw: a cycle of dependencies, ${found.cycle?.type}`);
  const content = panel(
    'finding',
    titled('★ The steps that led to it', `${causes.length} of ${counted(run.steps.length)}; choose one to go there`),
    message,
    lead && h('p', { class: 'lead' }, lead.step ? cursor.link(lead.step, {}, withCode(lead.sentence)) : lead.sentence),
    waits.length > 0 && h('p', { class: 'waits' }, waits.join(' ')),
    h(
      'ol',
      { class: 'causes' },
      causes.map((each) => cause(run, each, cursor)),
    ),
    run.loop && h('p', { class: 'for-ever' }, `↻ ${run.loop.sentence}`),
    // A demo has the cycle beside its run.
    found.cycle &&
      run.captions.length === 0 &&
      h('details', { open: found.key === undefined }, summary, cycle(found.cycle)),
  );
  return linked(content, cursor);
}

export function cyclePanel(view: CycleView, cursor: Cursor, lastScene: number): Element {
  const element = linked(
    panel('dependencies', titled('The cycle', 'no serial order explains this run'), cycle(view)),
    cursor,
  );
  // A lecture hides what is to come.
  cursor.onMove(() => element.classList.toggle('to-come', cursor.step < lastScene));
  return element;
}

/** Ties a panel's causes and edges to the steps behind them. */
function linked(content: Tag, cursor: Cursor): Element {
  const element = render(content);
  for (const link of element.querySelectorAll<HTMLElement>('.cycle [data-step]'))
    link.setAttribute('href', cursor.hrefOf(Number(link.dataset.step)));
  cursor.onMove(() => markCurrent(element.querySelectorAll('.causes a, [data-edge]'), cursor.step, 'true'));
  return element;
}

function cause(run: RunView, { step, effect, note }: CauseStep, cursor: Cursor): HTMLElement {
  const view = run.steps[step - 1];
  return h(
    'li',
    { class: classes(view.shape, run.loop && step >= run.loop.first && 'looping') },
    h('span', { class: 'ordinal' }, counted(step)),
    h(
      'span',
      {},
      cursor.link(step, {}, view.sentence),
      marks({ ...view, marks: view.marks?.filter(({ kind }) => kind !== 'bad') }),
    ),
    h('span', { class: 'effect' }, effect, ' ', note && h('b', {}, withCode(note))),
  );
}

/** A demo's narration from start to end. */
export function story(run: RunView, cursor: Cursor): Tag {
  const { captions } = run;
  const links = captions.map(({ last, text }) => cursor.link(last, {}, text));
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
