import { type Child, type Tag, tag } from '../tags';
import type { RunView, StepView } from '../view';
import { clamp } from './dom';
import type { Folds } from './folds';
import { centre, courseOf, markText, remarkOf } from './signs';

const [GUTTER, HEAD, ROW, CHARACTER] = [44, 36, 34, 6.8];
const LONGEST_LABEL = 140;

const TONES: Partial<Record<StepView['shape'], string>> = {
  reply: 'faint',
  lost: 'bad',
  crash: 'bad',
  duplicate: 'warn',
  expiry: 'warn',
  fault: 'warn',
};

function labelOf({ actor, label, marks = [] }: StepView): string {
  const text = [actor ?? [], label, marks.map(markText)].flat().join(' ');
  return text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;
}

/** The whole sequence diagram as it is folded now, for a file. The page itself draws only the rows near its view. */
export function sequenceDrawing(run: RunView, folds: Folds): Tag {
  const { lanes, steps } = run;
  const widest = (texts: string[]): number => texts.reduce((most, { length }) => Math.max(most, length), 0) * CHARACTER;
  const laneWidth = Math.max(110, widest(lanes.map(({ name }) => name)) + 16);
  const span = Math.max(lanes.length * laneWidth, widest(steps.map(labelOf)));
  const [width, height] = [Math.ceil(GUTTER + span), HEAD + ROW * folds.rows.length + 8];
  const x = (percent: number): number => Math.round(GUTTER + (span * percent) / 100);
  const y = (place: number): number => HEAD + ROW * place;

  const lifelines = lanes.map(({ name, isServer, outages }) => {
    const at = x(centre(run, name));
    const box = { x: at - laneWidth / 2 + 4, y: 4, width: laneWidth - 8, height: 24, rx: isServer ? 4 : 12 };
    return [
      tag('path', { d: `M${at} 28V${height}`, stroke: 'var(--rule)' }),
      tag('rect', { ...box, fill: 'var(--page)', stroke: 'var(--rule)' }),
      tag('text', { x: at, y: 20, 'font-weight': 'bold' }, name),
      outages.map((outage) => {
        const [top, bottom] = folds.rowsOf(outage).map(y);
        const hatching = { stroke: 'var(--bad)', 'stroke-width': 7, 'stroke-dasharray': '1 4' };
        return tag('path', { d: `M${at} ${top}V${bottom}`, ...hatching });
      }),
    ];
  });
  const stepRow = (number: number): Child => {
    const step = steps[number - 1];
    const { from, end, sign } = courseOf(run, step);
    const [label, back] = [labelOf(step), end > from ? -8 : 8];
    const half = widest([label]) / 2;
    const line = { stroke: 'currentColor', 'stroke-width': 1.5, 'stroke-dasharray': step.shape === 'reply' && '5 3' };
    return tag(
      'g',
      { style: `color:var(--${TONES[step.shape] ?? 'ink'})`, fill: 'currentColor' },
      tag('text', { x: GUTTER / 2, y: 22, fill: 'var(--faint)' }, number),
      from !== end && tag('path', { d: `M${x(from)} 24H${x(end)}`, ...line }),
      sign ? tag('text', { x: x(end), y: 28 }, sign) : tag('path', { d: `M${x(end)} 24l${back} -4v8z` }),
      tag('text', { x: clamp(x((from + end) / 2), GUTTER + half, width - half), y: 16 }, label),
    );
  };
  const rows = folds.rows.map((row, place) =>
    tag(
      'g',
      { transform: `translate(0 ${y(place)})` },
      row.kind === 'step' ? stepRow(row.first) : tag('text', { x: x(50), y: 22 }, remarkOf(row)),
    ),
  );
  const type = { fill: 'currentColor', 'font-size': 12, 'text-anchor': 'middle' };
  return tag('svg', { viewBox: `0 0 ${width} ${height}`, ...type }, lifelines, rows);
}
