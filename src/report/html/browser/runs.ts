import type { RunPageView, RunView } from '../view';
import { cells } from './cells';
import { controls } from './controls';
import { Cursor } from './cursor';
import { h } from './dom';
import { finding, story } from './explanation';
import { sequence } from './sequence';
import { timeline } from './timeline';

/** Shows the runs of a page, and ties their cursors to the keyboard and the address: `#step=4`, or `#step=4,9`. */
export function runs(main: HTMLElement, page: RunPageView): void {
  const several = page.runs.length > 1;
  const cursors: Cursor[] = page.runs.map((run, index) => {
    const hrefOf = (step: number): string =>
      `#step=${page.runs.map((_, each) => (each === index ? step : (cursors[each]?.step ?? 0)))}`;
    return new Cursor(run.steps.length, hrefOf);
  });
  const articles = page.runs.map((run, index) => article(run, cursors[index], page));
  const tabs = page.runs.map(({ label }, index) => h('button', { click: () => switchTo(index) }, label));
  let active = 0;
  const activate = (index: number): void => {
    active = index;
    for (const [each, tab] of tabs.entries()) {
      tab.setAttribute('aria-pressed', String(each === index));
      articles[each].classList.toggle('active', each === index);
    }
  };
  const switchTo = (index: number): void => {
    activate(index);
    cursors[index].go(cursors[index].step);
  };
  const followAddress = (): void => {
    const steps = /^#step=([\d,]+)$/.exec(location.hash)?.[1].split(',') ?? [];
    for (const [index, { finding, captions }] of page.runs.entries()) {
      cursors[index].go(steps[index] ? Number(steps[index]) : captions.length > 0 ? 0 : (finding?.step ?? 0));
    }
  };

  if (several) main.append(h('nav', { class: 'tabs', 'aria-label': 'Runs' }, tabs));
  main.append(h('div', { class: several ? 'runs several' : 'runs' }, articles));
  activate(0);
  followAddress();
  addEventListener('hashchange', followAddress);
  addEventListener('keydown', (event) => press(event, cursors[active]));
  for (const [index, cursor] of cursors.entries()) {
    cursor.onMove(() => history.replaceState(null, '', cursor.hrefOf(cursor.step)));
    for (const type of ['pointerdown', 'focusin']) articles[index].addEventListener(type, () => activate(index));
    articles[index].addEventListener('click', (event) => followLink(event, cursor));
  }
}

function article(run: RunView, cursor: Cursor, page: RunPageView): HTMLElement {
  return h(
    'article',
    { class: 'run' },
    page.runs.length > 1 && h('h2', { class: 'label' }, run.label),
    run.finding && run.captions.length === 0 && finding(run.finding, cursor, page.verdict),
    controls(run, cursor),
    h(
      'div',
      { class: 'panels' },
      sequence(run, cursor),
      h(
        'div',
        { class: 'side' },
        cells(run, cursor),
        run.captions.length > 0 && story(run, cursor),
        timeline(run, cursor),
      ),
    ),
    run.finding && run.captions.length > 0 && finding(run.finding, cursor, page.verdict),
  );
}

function followLink(event: MouseEvent, cursor: Cursor): void {
  const link = (event.target as Element).closest('[data-step]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const panels = link.closest('.run')!.querySelector('.panels')!;
  const isOutside = !panels.contains(link);
  cursor.go(Number(link.getAttribute('data-step')));
  const { top } = panels.getBoundingClientRect();
  if (isOutside && (top < 0 || top > innerHeight * 0.7)) panels.scrollIntoView();
}

function press(event: KeyboardEvent, cursor: Cursor): void {
  const target = event.target as Element;
  if (event.altKey || event.ctrlKey || event.metaKey || target.matches('input')) return;
  const stride = event.shiftKey ? 10 : 1;
  if (event.key === 'ArrowRight') cursor.go(cursor.step + stride);
  else if (event.key === 'ArrowLeft') cursor.go(cursor.step - stride);
  else if (event.key === 'Home') cursor.go(0);
  else if (event.key === 'End') cursor.go(cursor.last);
  else if (event.key === ' ' && !target.matches('button')) cursor.togglePlay();
  else return;
  event.preventDefault();
}
