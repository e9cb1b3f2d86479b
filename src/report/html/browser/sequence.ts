import type { Lane, Mark, RunView, StepView } from '../view';
import type { Cursor } from './cursor';
import { type Child, classes, fill, h, panel } from './dom';

const ROW_HEIGHT = 32;
/** Rows drawn on each side of the top of the view. The rest of a long run is empty space until it is scrolled to. */
const ROWS_AROUND = 80;

const MARK_SIGNS: Record<Mark['kind'], string> = {
  'commit-point': '◆',
  committed: '✓',
  aborted: '✕',
  unknown: '?',
  bad: '!',
};
const SHAPE_SIGNS: Partial<Record<StepView['shape'], string>> = {
  lost: '✕',
  crash: '✕',
  expiry: '◷',
  fault: '↯',
  event: '●',
};

export function marks(step: StepView): Child {
  return step.marks?.map(({ kind, text }) => h('span', { class: `mark ${kind}` }, `${MARK_SIGNS[kind]} ${text}`));
}

/** The sequence diagram: a lane for each node, a row for each step. A message is drawn where it arrives. */
export function sequence(run: RunView, cursor: Cursor): HTMLElement {
  const { lanes, steps } = run;
  const centre = (lane: number): number => ((lane + 0.5) / lanes.length) * 100;
  const rows = h('div', { class: 'rows' });
  const names = lanes.map(({ name, isServer }) =>
    h('span', { class: isServer ? 'server' : 'client', title: name }, name),
  );
  const canvas = h(
    'div',
    { class: 'canvas', style: `height:${steps.length * ROW_HEIGHT + 8}px` },
    h(
      'div',
      { class: 'lifelines' },
      lanes.map((lane, index) => lifeline(lane, centre(index), steps.length)),
    ),
    rows,
  );
  const scroller = h(
    'div',
    { class: 'scroller', style: `--lanes:${lanes.length};--row:${ROW_HEIGHT}px` },
    h('div', { class: 'sheet' }, h('div', { class: 'lanes' }, names), canvas),
  );

  const row = (step: StepView, number: number): HTMLElement => {
    const [from, to] = [centre(step.from), centre(step.to)];
    const end = step.shape === 'lost' || step.shape === 'duplicate' ? from + (to - from) * 0.6 : to;
    const middle = (from + end) / 2;
    const sign = SHAPE_SIGNS[step.shape] ?? (from === to ? '↻' : undefined);
    const isAudit = number > run.lastOwnStep;
    return cursor.link(
      number,
      {
        class: classes('row', step.shape, number === run.lastOwnStep + 1 && 'first-of-audit'),
        style: `top:${(number - 1) * ROW_HEIGHT}px`,
        title: step.sentence,
        tabindex: -1,
      },
      h('span', { class: 'number' }, isAudit ? `a${number - run.lastOwnStep}` : number),
      h(
        'span',
        { class: 'track' },
        from !== to &&
          h('span', {
            class: `arrow ${to > from ? 'right' : 'left'}`,
            style: `left:${Math.min(from, end)}%;width:${Math.abs(end - from)}%`,
          }),
        sign && h('span', { class: 'sign', style: `left:${end}%` }, sign),
        // The two spacers give way equally, which centres the text on its arrow until it meets an edge.
        h('span', { style: `flex:0 ${100 / middle} ${middle}%` }),
        h('span', { class: 'text' }, step.actor && h('b', {}, `${step.actor} `), step.label, marks(step)),
        h('span', { style: `flex:0 ${100 / (100 - middle)} ${100 - middle}%` }),
      ),
    );
  };

  let drawnAround = Number.NEGATIVE_INFINITY;
  const draw = (): void => {
    const top = Math.floor(scroller.scrollTop / ROW_HEIGHT);
    if (Math.abs(top - drawnAround) > ROWS_AROUND / 4) {
      drawnAround = top;
      const first = Math.max(0, top - ROWS_AROUND);
      fill(
        rows,
        steps.slice(first, top + ROWS_AROUND).map((step, index) => row(step, first + index + 1)),
      );
    }
    for (const each of rows.children) {
      each.setAttribute('aria-current', each.getAttribute('data-step') === `${cursor.step}` ? 'step' : 'false');
    }
  };
  scroller.addEventListener('scroll', draw);
  cursor.onMove(() => {
    const y = cursor.step * ROW_HEIGHT - scroller.scrollTop;
    const height = Math.min(
      scroller.clientHeight,
      Math.max(innerHeight - scroller.getBoundingClientRect().top, 6 * ROW_HEIGHT),
    );
    if (y < 2 * ROW_HEIGHT || y > height - 2 * ROW_HEIGHT) scroller.scrollTop += y - height / 2;
    const step = steps[cursor.step - 1];
    if (step)
      scroller.scrollLeft =
        (scroller.scrollWidth * (centre(step.from) + centre(step.to))) / 200 - scroller.clientWidth / 2;
    draw();
  });
  return panel('sequence', ['Messages ', h('small', {}, run.about)], scroller);
}

function lifeline({ outages }: Lane, left: number, last: number): HTMLElement {
  const down = outages.map(({ from, to = last }) =>
    h('span', { class: 'outage', style: `top:${from * ROW_HEIGHT}px;height:${(to - from) * ROW_HEIGHT}px` }),
  );
  return h('span', { class: 'lifeline', style: `left:${left}%` }, down);
}
