import type { Child } from '../tags';
import type { Mark, RunView, StepView } from '../view';
import { counted, h } from './dom';
import type { Row } from './folds';

/** How a step is drawn, on the page and in a saved diagram. */

const MARK_SIGNS: Record<Mark['kind'], string> = {
  'commit-point': '◆',
  committed: '✓',
  aborted: '✕',
  unknown: '?',
  bad: '!',
  note: '',
};
const SHAPE_SIGNS: Partial<Record<StepView['shape'], string>> = {
  lost: '✕',
  crash: '✕',
  expiry: '◷',
  fault: '↯',
  event: '●',
};

export function markText({ kind, text }: Mark): string {
  return `${MARK_SIGNS[kind]} ${text}`;
}

export function marks(step: StepView): Child {
  return step.marks?.map((mark) => [' ', h('span', { class: `mark ${mark.kind}` }, markText(mark))]);
}

/** In percent of the width of all lanes. */
export function centre({ lanes }: RunView, lane: string): number {
  return ((lanes.findIndex(({ name }) => name === lane) + 0.5) / lanes.length) * 100;
}

/** A step's arrow, which stops short for a message that does not arrive, and the sign at its end. */
export function courseOf(run: RunView, step: StepView): { from: number; end: number; sign: string | undefined } {
  const [from, to] = [centre(run, step.from), centre(run, step.to)];
  const end = step.shape === 'lost' || step.shape === 'duplicate' ? from + (to - from) * 0.6 : to;
  return { from, end, sign: SHAPE_SIGNS[step.shape] ?? (from === to ? '↻' : undefined) };
}

/** The words of a row that is no step. */
export function remarkOf({ kind, first, last }: Row): string {
  if (kind === 'fold') return `⋯ steps ${counted(first)} to ${counted(last)}`;
  return kind === 'for ever' ? '↻ and so on until the bound on progress' : 'The run is over. Now the checks.';
}
