import type { RunView } from '../view';
import { Address, hrefOf, placeInAddress } from './address';
import { cells } from './cells';
import { controls } from './controls';
import { Cursor } from './cursor';
import { clamp, classes, h } from './dom';
import { cyclePanel, finding, story } from './explanation';
import { press, releaseFocus } from './keys';
import { sequence } from './sequence';
import { timeline } from './timeline';

/** With more rows than this, the cells get most of a narrow screen. */
const FEW_ROWS = 4;

/** A run on the page. */
export interface ShownRun {
  readonly run: RunView;
  readonly article: HTMLElement;
  readonly cursor: Cursor;
  /** Brings the run to the front. */
  activate(): void;
}

/** Shows the runs of a page, and ties their cursors to the keyboard and the address. */
export function showRuns(main: HTMLElement, runs: readonly RunView[], verdict: string): ShownRun[] {
  const several = runs.length > 1;
  // A third run, or a cycle beside a run, would leave too little room.
  const isPair = runs.length === 2 && runs.every(({ finding }) => !finding?.cycle);
  let active = 0;
  let revealsMoves = true;
  const steps = (): number[] => runs.map((_, index) => cursors[index].step);
  const address = new Address(() => hrefOf({ steps: steps(), run: active }));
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
  const moveInPlace = (index: number, step: number): void => {
    revealsMoves = false;
    cursors[index].go(step);
    revealsMoves = true;
  };
  const tabBar = h('nav', { class: 'tabs', 'aria-label': 'Runs' }, tabs);
  const switchTo = (index: number): void => {
    if (index !== active) address.jump(() => activate(index));
    // A run that was hidden could not scroll to its step.
    moveInPlace(index, cursors[index].step);
    if (!isInView(articles[index])) tabBar.scrollIntoView();
  };
  const followAddress = (): void => {
    const place = placeInAddress();
    activate(clamp(place.run, 0, runs.length - 1));
    for (const [index, { finding, captions }] of runs.entries()) {
      moveInPlace(index, place.steps[index] ?? (captions.length > 0 ? 0 : (finding?.step ?? 0)));
    }
    // The rest of the page comes first, since the page cannot scroll beyond its end.
    if (place.steps[active]) queueMicrotask(() => reveal(articles[active]));
  };

  main.append(
    h('div', { class: classes('runs', several && 'several', isPair && 'paired') }, several && tabBar, articles),
  );
  // The step in the address decides what is in view.
  history.scrollRestoration = 'manual';
  followAddress();
  addEventListener('popstate', followAddress);
  // Not on `click`: Firefox's click from Enter on a link looks like the mouse's.
  addEventListener('mouseup', releaseFocus);
  addEventListener('keydown', (event) => press(event, runs[active], cursors[active]));
  for (const [index, cursor] of cursors.entries()) {
    // After the handler has run, since following the address moves one cursor before the next.
    cursor.onMove(() => queueMicrotask(() => address.update()));
    cursor.onMove(() => revealsMoves && reveal(articles[index]));
    for (const type of ['pointerdown', 'focusin']) {
      articles[index].addEventListener(type, () => {
        activate(index);
        address.update();
      });
    }
    articles[index].addEventListener('click', (event) => followLink(event, cursor));
  }
  return runs.map((run, index) => ({
    run,
    article: articles[index],
    cursor: cursors[index],
    activate: () => activate(index),
  }));
}

function article(run: RunView, cursor: Cursor, verdict: string, isLabelled: boolean): HTMLElement {
  const isNarrated = run.captions.length > 0;
  // The controls draw first, since the panels scroll within the height that the controls leave.
  const top = controls(run, cursor);
  const found = run.finding && finding(run, run.finding, cursor, verdict);
  const side = h(
    'div',
    { class: 'side' },
    cells(run, cursor),
    isNarrated && [
      run.finding?.cycle && cyclePanel(run.finding.cycle, cursor, run.captions.at(-1)!.step),
      story(run, cursor),
    ],
    timeline(run, cursor),
  );
  return h(
    'article',
    { class: classes('run', run.store.rows.length > FEW_ROWS && 'many-rows') },
    isLabelled && h('h2', { class: 'label' }, run.label),
    !isNarrated && found,
    h('div', { class: 'stage' }, top, h('div', { class: 'panels' }, sequence(run, cursor), side)),
    isNarrated && found,
  );
}

function followLink(event: MouseEvent, cursor: Cursor): void {
  const link = (event.target as Element).closest('[data-step]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const home = link.closest<HTMLElement>('.panel, .controls')!;
  cursor.jump(Number(link.getAttribute('data-step')));
  // The link may have been redrawn, and Tab should go on from where it was.
  if (!link.isConnected) home.focus({ preventScroll: true });
}

/** Whether the selected step, its cells and any cycle beside them are all on the screen. */
function isInView(article: HTMLElement): boolean {
  const below = article.querySelector('.controls')!.getBoundingClientRect().bottom;
  return [...article.querySelectorAll('.row[aria-current=step], .cells .wide, .side svg')].every((part) => {
    const { top, bottom } = part.getBoundingClientRect();
    return top >= below && bottom <= innerHeight;
  });
}

function reveal(article: HTMLElement): void {
  if (!isInView(article)) article.querySelector('.stage')!.scrollIntoView();
}
