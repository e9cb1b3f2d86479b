import type { RunView } from '../view';
import { Address, hrefOf } from './address';
import { cells } from './cells';
import { controls } from './controls';
import { Cursor } from './cursor';
import { clamp, h } from './dom';
import { finding, story } from './explanation';
import { press, releaseFocus } from './keys';
import { sequence } from './sequence';
import { timeline } from './timeline';

/** Shows the runs of a page, and ties their cursors to the keyboard and the address. */
export function showRuns(main: HTMLElement, runs: readonly RunView[], verdict: string): void {
  const several = runs.length > 1;
  let active = 0;
  const steps = (): number[] => runs.map((_, index) => cursors[index].step);
  const address = new Address(() => ({ steps: steps(), run: active }));
  const cursors: Cursor[] = runs.map(
    (run, index) =>
      new Cursor(
        run.steps.length,
        (step) => hrefOf({ steps: steps().with(index, step), run: index }),
        (move) => address.jump(move),
      ),
  );
  const articles = runs.map((run, index) => article(run, cursors[index], verdict, several));
  const tabs = runs.map(({ label }, index) => h('button', { click: () => switchTo(index) }, label));
  const activate = (index: number): void => {
    active = index;
    for (const [each, tab] of tabs.entries()) {
      tab.setAttribute('aria-pressed', String(each === index));
      articles[each].classList.toggle('active', each === index);
    }
  };
  const switchTo = (index: number): void => {
    if (index === active) return;
    address.jump(() => activate(index));
    // A run that was hidden could not scroll to its step.
    cursors[index].go(cursors[index].step);
  };
  const followAddress = (): void => {
    const place = address.read();
    activate(clamp(place.run, 0, runs.length - 1));
    for (const [index, { finding, captions }] of runs.entries()) {
      cursors[index].go(place.steps[index] ?? (captions.length > 0 ? 0 : (finding?.step ?? 0)));
    }
  };

  if (several) main.append(h('nav', { class: 'tabs', 'aria-label': 'Runs' }, tabs));
  main.append(h('div', { class: several ? 'runs several' : 'runs' }, articles));
  followAddress();
  addEventListener('popstate', followAddress);
  // Not on `click`: Firefox's click from Enter on a link looks like the mouse's.
  addEventListener('mouseup', releaseFocus);
  addEventListener('keydown', (event) => {
    if (press(event, runs[active], cursors[active])) reveal(articles[active]);
  });
  for (const [index, cursor] of cursors.entries()) {
    // After the handler has run, since following the address moves one cursor before the next.
    cursor.onMove(() => queueMicrotask(() => address.update()));
    for (const type of ['pointerdown', 'focusin']) {
      articles[index].addEventListener(type, () => {
        activate(index);
        address.update();
      });
    }
    articles[index].addEventListener('click', (event) => followLink(event, articles[index], cursor));
  }
}

function article(run: RunView, cursor: Cursor, verdict: string, isLabelled: boolean): HTMLElement {
  const isNarrated = run.captions.length > 0;
  const found = run.finding && finding(run, run.finding, cursor, verdict);
  const side = h('div', { class: 'side' }, cells(run, cursor), isNarrated && story(run, cursor), timeline(run, cursor));
  return h(
    'article',
    { class: 'run' },
    isLabelled && h('h2', { class: 'label' }, run.label),
    !isNarrated && found,
    h('div', { class: 'stage' }, controls(run, cursor), h('div', { class: 'panels' }, sequence(run, cursor), side)),
    isNarrated && found,
  );
}

function followLink(event: MouseEvent, article: HTMLElement, cursor: Cursor): void {
  const link = (event.target as Element).closest('[data-step]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const home = link.closest<HTMLElement>('.panel, .controls')!;
  cursor.jump(Number(link.getAttribute('data-step')));
  // The link may have been redrawn, and Tab should go on from where it was.
  if (!link.isConnected) home.focus({ preventScroll: true });
  reveal(article);
}

/** Scrolls the page, if need be, so that the selected step and its cells are both in view. */
function reveal(article: HTMLElement): void {
  const below = article.querySelector('.controls')!.getBoundingClientRect().bottom;
  const isHidden = (selector: string): boolean => {
    const box = article.querySelector(selector)?.getBoundingClientRect();
    return box !== undefined && (box.top < below || box.bottom > innerHeight);
  };
  if (['.row[aria-current=step]', '.cells .wide'].some(isHidden)) article.querySelector('.stage')!.scrollIntoView();
}
