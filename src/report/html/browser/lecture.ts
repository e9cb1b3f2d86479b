import { cycle } from '../cycle';
import { type Child, panel } from '../tags';
import type { Link, Page } from '../view';
import { slideInAddress } from './address';
import { clamp, fill, h } from './dom';
import { act, releaseFocus } from './keys';
import type { ShownRun } from './runs';

/** The lecture view shows the page's own parts one at a time. The style sheet hides the rest, and enlarges the type. */

interface Slide {
  readonly element: Element;
  /** For a scene: its run, and its last step. */
  readonly shown?: ShownRun;
  readonly step?: number;
}

/** The title; the passages and the runs' scenes, in the order in which they were told; and the conclusion. */
function slidesOf(page: Page, main: Element, runs: readonly ShownRun[]): Slide[] {
  const card = (...content: Child[]): Slide => ({
    element: main.appendChild(h('div', { class: 'card' }, content)),
  });
  const passages = (runsBefore: number): Slide[] =>
    [...main.querySelectorAll(`[data-runs-before="${runsBefore}"]`)].map((element) => ({ element }));
  const scenes = runs.flatMap((shown, index) => {
    const { captions, lastOwnStep, finding } = shown.run;
    const ends = captions.length > 0 ? captions.map(({ last }) => last) : [lastOwnStep];
    return [
      ...ends.map((step) => ({ element: shown.article, shown, step })),
      ...(finding ? [card(panel('judgement', finding.message, finding.cycle && cycle(finding.cycle)))] : []),
      ...passages(index + 1),
    ];
  });
  const [name, ...summary] = page.title.split(': ');
  return [
    card(h('h1', {}, name), h('p', {}, summary.join(': '))),
    ...passages(0),
    ...scenes,
    card(h('h2', {}, 'Conclusion'), h('p', { class: 'conclusion' }, page.verdict)),
  ];
}

/** Gives the button that starts the lecture. */
export function lecture(page: Page, main: Element, runs: readonly ShownRun[]): HTMLElement {
  const slides = slidesOf(page, main, runs);
  const { previous, next, index } = page.links ?? {};
  const position = h('span', { class: 'note' });
  let current: number | undefined;

  const show = (wanted: number | undefined): void => {
    current = wanted === undefined ? undefined : clamp(wanted, 0, slides.length - 1);
    document.documentElement.classList.toggle('lecture', current !== undefined);
    main.querySelector('.slide')?.classList.remove('slide');
    if (current === undefined) return;
    const { element, shown, step = 0 } = slides[current];
    element.classList.add('slide');
    fill(position, `${current + 1} / ${slides.length} · ${page.title.split(':')[0]}`);
    const href = `#lecture=${current + 1}`;
    if (location.hash !== href) history.replaceState(null, '', href);
    shown?.activate();
    shown?.cursor.go(step);
    scrollTo(0, 0);
  };
  const enter = (): void => {
    // A reader who has gone into a run goes on from the same scene.
    const here = slides.findIndex(
      ({ shown, step = 0 }) => shown?.article.matches('.active') && shown.cursor.step > 0 && step >= shown.cursor.step,
    );
    history.pushState(null, '', location.href);
    releaseFocus();
    show(Math.max(0, here));
  };
  const leave = (): void => {
    const { element, shown } = slides[current!];
    history.pushState(null, '', location.pathname + location.search);
    show(undefined);
    element.scrollIntoView();
    shown?.cursor.go(shown.cursor.step);
  };
  const open = (link: Link | undefined, slide: string): void => {
    if (link) location.href = link.hasLecture ? `${link.href}#lecture=${slide}` : link.href;
  };
  const forward = (): void => (current! < slides.length - 1 ? show(current! + 1) : open(next ?? index, '1'));
  const back = (): void => (current! > 0 ? show(current! - 1) : open(previous, 'end'));
  const stepBy = (count: number) => (): void => {
    const cursor = slides[current!].shown?.cursor;
    cursor?.go(cursor.step + count);
  };

  const keys = (isShifted: boolean): Record<string, () => void> => ({
    pagedown: forward,
    arrowdown: forward,
    arrowright: isShifted ? stepBy(1) : forward,
    ' ': isShifted ? back : forward,
    pageup: back,
    arrowup: back,
    arrowleft: isShifted ? stepBy(-1) : back,
    home: () => show(0),
    end: () => show(slides.length - 1),
    escape: leave,
    l: leave,
  });
  // These keys are caught on the way down, before a run's own.
  addEventListener('keydown', (event) => act(event, current === undefined ? { l: enter } : keys(event.shiftKey)), true);
  addEventListener('mouseup', releaseFocus);
  addEventListener('popstate', () => show(slideInAddress()));
  document.body.append(
    h(
      'nav',
      { class: 'lectern', 'aria-label': 'Lecture' },
      h('button', { title: 'Escape', click: leave }, 'Leave'),
      position,
      h('button', { title: 'Page Up, or the left arrow', click: back }, '← Back'),
      h(
        'button',
        { title: 'Page Down, Space or the right arrow. Shift and an arrow move one step.', click: forward },
        'Forward →',
      ),
    ),
  );
  show(slideInAddress());
  return h('button', { title: 'L', click: enter }, '▶ Lecture');
}
