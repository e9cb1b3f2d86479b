import { notationIn } from '../../notation';
import { type Attributes, type Child, legend, panel, type Tag, type Term, titled } from '../tags';
import type { Lane, RunView, StepView } from '../view';
import type { Cursor } from './cursor';
import { clamp, classes, fill, h, markCurrent } from './dom';
import { Folds, type Row } from './folds';
import { sceneEndingAt, starredSteps } from './landmarks';
import { saveButton } from './save';
import { sequenceDrawing } from './sequence-drawing';
import { centre, courseOf, marks, remarkOf } from './signs';

/** Rows drawn from the top of the view down, and a third as many above it. The rest of a long run is empty space until it is scrolled to. */
const ROWS_AROUND = 80;

const SHAPE_TERMS: Partial<Record<StepView['shape'], Term>> = {
  request: ['⟶', 'a request arrives and is handled'],
  reply: ['⇠', 'its answer arrives'],
  lost: ['—✕', 'a message is lost'],
  duplicate: ['⟹', 'the network copies a request'],
  crash: ['✕', 'a crash; the lane is hatched while the node is down'],
  expiry: ['◷', 'a call times out, or the next step finds that a lease has run out'],
  fault: ['↯', "a fault of the server's own, such as a failover"],
};

/** The sequence diagram: a lane for each node, a row for each step. A message is drawn where it arrives. */
export function sequence(run: RunView, cursor: Cursor, rowsAround = ROWS_AROUND): Tag {
  const { lanes } = run;
  const folds = new Folds(run);
  const starred = starredSteps(run);
  const [rows, lifelines] = [h('div', { class: 'rows' }), h('div', { class: 'lifelines' })];
  const names = lanes.map(({ name, isServer }) =>
    h('span', { class: isServer ? 'server' : 'client', title: name }, name),
  );
  const canvas = h('div', { class: 'canvas' }, lifelines, rows);
  const sheet = h('div', { class: 'sheet' }, h('div', { class: 'lanes' }, names), canvas);
  const longestWord = Math.max(...lanes.flatMap(({ name }) => name.split('-').map(({ length }) => length)));
  const laneWidth = clamp(6 * longestWord + 6, 54, 90);
  const scroller = h('div', { class: 'scroller', style: `--lanes:${lanes.length};--lane:${laneWidth / 16}rem` }, sheet);
  // The style sheet sets this height, which grows in a lecture.
  const rowHeight = (): number => canvas.getBoundingClientRect().height / folds.rows.length || 1;
  const toggle = h('button', {
    click: () => {
      if (folds.isFolded) folds.unfoldAll();
      else folds.foldAll(cursor.step);
      rearrange();
      follow();
    },
  });

  const row = (each: Row, place: number): HTMLElement => {
    const { kind, first } = each;
    const style = `--place:${place}`;
    if (kind === 'step')
      return cursor.link(first, { ...stepAttributes(run, first), style }, stepRow(run, first, starred));
    const unfold = (): void => {
      folds.unfold(first);
      rearrange();
    };
    const remark =
      kind === 'fold' ? h('button', { click: unfold, tabindex: -1 }, remarkOf(each)) : h('span', {}, remarkOf(each));
    return h('div', { class: `row remark ${kind.replaceAll(' ', '-')}`, style }, remark);
  };

  let drawnAround = Number.NEGATIVE_INFINITY;
  const draw = (): void => {
    if (!scroller.isConnected) return;
    const top = Math.floor(scroller.scrollTop / rowHeight());
    if (Math.abs(top - drawnAround) > rowsAround / 4) {
      drawnAround = top;
      const first = Math.max(0, top - Math.ceil(rowsAround / 3));
      fill(
        rows,
        folds.rows.slice(first, top + rowsAround).map((each, index) => row(each, first + index)),
      );
    }
    markCurrent(rows.children, cursor.step, 'step');
    const scene = run.captions.findLast(({ step }) => step <= cursor.step);
    for (const each of rows.children) {
      const step = Number(each.getAttribute('data-step') ?? Number.POSITIVE_INFINITY);
      each.classList.toggle('in-scene', scene !== undefined && scene.step <= step && step <= scene.last);
      each.classList.toggle('to-come', step > cursor.step);
    }
  };
  const rearrange = (): void => {
    canvas.style.setProperty('--rows', `${folds.rows.length}`);
    fill(
      lifelines,
      lanes.map((lane) => lifeline(lane, centre(run, lane.name), folds)),
    );
    fill(toggle, folds.isFolded ? 'Show every step' : 'Fold to the ★ steps');
    drawnAround = Number.NEGATIVE_INFINITY;
    draw();
  };
  const follow = (): void => {
    if (folds.unfold(cursor.step)) rearrange();
    // The names of the lanes cover the top of the view.
    const height = scroller.clientHeight - (sheet.offsetHeight - canvas.offsetHeight);
    const row = rowHeight();
    const y = folds.rowOf(cursor.step) * row - scroller.scrollTop;
    // The end of a scene goes to the bottom, which leaves the most room for the steps that its caption tells.
    if (sceneEndingAt(run, cursor.step)) scroller.scrollTop += y + row + 2 - height;
    else if (y < row || y > height - 2 * row) scroller.scrollTop += y - (height - row) / 2;
    draw();
    const text = rows.querySelector('[aria-current=step] .text')?.getBoundingClientRect();
    const view = scroller.getBoundingClientRect();
    const left = view.left + lifelines.offsetLeft;
    if (text) scroller.scrollLeft += Math.min(text.left - left, (text.left + text.right - left - view.right) / 2);
  };
  rearrange();
  scroller.addEventListener('scroll', draw);
  cursor.onMove(follow);
  const save = saveButton(`${run.label} messages`, () => sequenceDrawing(run, folds));
  const title = [titled('Messages', run.about), starred.length > 0 && toggle, save];
  return panel('sequence', title, scroller, legend(termsOf(run)));
}

function stepAttributes({ steps, loop }: RunView, number: number): Attributes {
  const { shape, sentence } = steps[number - 1];
  return { class: classes('row', shape, loop && number >= loop.first && 'looping'), title: sentence, tabindex: -1 };
}

function stepRow(run: RunView, number: number, starred: readonly number[]): Child {
  const step = run.steps[number - 1];
  const { from, end, sign } = courseOf(run, step);
  const middle = (from + end) / 2;
  const isStarred = starred.includes(number);
  return [
    h('span', { class: classes('number', isStarred && 'starred') }, number, isStarred && '★'),
    h(
      'span',
      { class: 'track' },
      from !== end &&
        h('span', {
          class: `arrow ${end > from ? 'right' : 'left'}`,
          style: `left:${Math.min(from, end)}%;width:${Math.abs(end - from)}%`,
        }),
      sign && h('span', { class: 'sign', style: `left:${end}%` }, sign),
      // The two spacers give way equally, which centres the text on its arrow until it meets an edge.
      h('span', { style: `flex:0 ${100 / middle} ${middle}%` }),
      h('span', { class: 'text' }, step.actor && h('b', {}, `${step.actor} `), step.label, marks(step)),
      h('span', { style: `flex:0 ${100 / (100 - middle)} ${100 - middle}%` }),
    ),
  ];
}

function lifeline({ outages }: Lane, left: number, folds: Folds): HTMLElement {
  const down = outages.map((outage) => {
    const [top, bottom] = folds.rowsOf(outage);
    return h('span', { class: 'outage', style: `--place:${top};--rows:${bottom - top}` });
  });
  return h('span', { class: 'lifeline', style: `left:${left}%` }, down);
}

/** Only the signs that this run uses. */
function termsOf(run: RunView): (Term | false | undefined)[] {
  const { steps, lanes, closingJob, notation } = run;
  const hasLane = (name: string | undefined): boolean => lanes.some((lane) => lane.name === name);
  return [
    ...[...new Set(steps.map(({ shape }) => shape))].map((shape) => SHAPE_TERMS[shape]),
    steps.some(({ from, to, shape }) => from === to && shape === 'request') && ['↻', "a server's message to itself"],
    steps.some(({ marks }) => marks?.some(({ kind }) => kind === 'commit-point')) && [
      '◆',
      'the step that decides a commit, as the model marks it',
    ],
    starredSteps(run).length > 0 && ['★', 'a step that led to the failure'],
    hasLane('audit') && ['audit', 'a last transaction, which reads every key once the faults are over'],

    hasLane(closingJob) && [
      closingJob,
      'a fresh worker, which does the work that is left once the faults are over, in transactions R1, R2 and so on',
    ],
    ...notation.requests,
    ...notationIn(steps.map(({ sentence }) => sentence).join('\n')),
  ];
}
