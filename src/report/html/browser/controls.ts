import type { Child } from '../tags';
import type { AccessView, Caption, RunView, TransactionView } from '../view';
import type { Cursor } from './cursor';
import { counted, fill, h } from './dom';
import { causeAfter, causeBefore, isNamedIn, sceneEndingAt } from './landmarks';
import { marks } from './signs';

const MOST_ACCESSES_TOLD = 4;
const MOST_READS_RECALLED = 3;
const MOST_FAULTS_RECALLED = 3;

/** The buttons, and the selected step in words. */
export function controls(run: RunView, cursor: Cursor): HTMLElement {
  /** `target` gives the step that the button leads to, if there is one. */
  const button = (label: string, key: string, how: 'go' | 'jump', target: () => number | undefined): HTMLElement => {
    const element = h('button', { title: key, click: () => cursor[how](target() ?? cursor.step) }, label);
    cursor.onMove(() => element.setAttribute('aria-disabled', String(target() === undefined)));
    return element;
  };
  const within = (step: number): number | undefined => (step >= 0 && step <= cursor.last ? step : undefined);
  const play = h('button', { class: 'play', title: 'Space', click: () => cursor.togglePlay() });
  const hasCauses = (run.finding?.causes.length ?? 0) > 0;
  const { captions } = run;
  const scenes = [...captions.map(({ last }) => last), cursor.last];
  const buttons = [
    button('← Previous', 'Left arrow', 'go', () => within(cursor.step - 1)),
    play,
    button('Next →', 'Right arrow', 'go', () => within(cursor.step + 1)),
    captions.length > 0
      ? button('Next scene ⇥', 'The next caption', 'jump', () => scenes.find((step) => step > cursor.step))
      : hasCauses && [
          button('⇤ ★', 'P: the previous step that led to it', 'jump', () => causeBefore(run, cursor.step)),
          button('★ ⇥', 'N: the next step that led to it', 'jump', () => causeAfter(run, cursor.step)),
        ],
  ];
  const slider: HTMLInputElement = h('input', {
    type: 'range',
    min: 0,
    max: cursor.last,
    'aria-label': 'Step',
    input: () => cursor.go(slider.valueAsNumber),
  });
  const position = h('span', { class: 'position' });
  const words = h('div', { class: captions.length > 0 ? 'words narrated' : 'words', 'aria-live': 'polite' });
  const accesses = Map.groupBy(
    run.transactions.flatMap(({ name, accesses }) => accesses.map((access) => ({ name, ...access }))),
    ({ step }) => step,
  );
  cursor.onMove(() => {
    const { step } = cursor;
    slider.valueAsNumber = step;
    fill(play, cursor.isPlaying ? 'Pause' : 'Play');
    fill(
      position,
      cursor.link(step, { title: 'A link to this step' }, `Step ${counted(step)} of ${counted(cursor.last)}`),
    );
    const caption =
      captions.findLast((each) => each.step <= step)?.text ?? (captions[0] && `Coming up: ${captions[0].text}`);
    const scene = sceneEndingAt(run, step);
    fill(
      words,
      caption && h('p', { class: 'caption' }, caption),
      scene ? recap(run, scene, cursor) : sentence(run, cursor, accesses.get(step) ?? []),
    );
  });
  const help = `Keys: ← → one step, ten with Shift · Home, End · Space plays${hasCauses ? ' · P, N the starred steps' : ''}`;
  const element = h(
    'div',
    { class: 'controls', tabindex: -1 },
    h('div', { class: 'buttons' }, buttons, slider, position),
    h('p', { class: 'note help' }, help),
    words,
  );
  // The panels below share what is left of the screen.
  cursor.onMove(() => element.parentElement!.style.setProperty('--controls-height', `${element.offsetHeight}px`));
  return element;
}

/** A scene may have more steps than the diagram has room for, so its faults and its transactions are summed up. */
function recap({ steps, transactions }: RunView, scene: Caption, cursor: Cursor): Child {
  const { step: first, last } = scene;
  const faults = steps
    .map((view, index) => ({ ...view, number: index + 1 }))
    .filter(({ shape, number }) => first <= number && number <= last && /crash|expiry|fault|lost/.test(shape));
  const distinct = [...Map.groupBy(faults, ({ label }) => label).values()].slice(0, MOST_FAULTS_RECALLED);
  const takesPart = ({ name, begin, end }: TransactionView): boolean =>
    begin <= last && (end >= first || isNamedIn(scene, name));
  const summary = h(
    'p',
    { class: 'recap' },
    distinct.map(([{ number, label }]) => cursor.link(number, { class: 'mark' }, label)),
    transactions.filter(takesPart).map(({ name, end, outcome, accesses }) => {
      const reads = accesses.filter(({ kind, step }) => kind === 'read' && step <= last).map(({ text }) => text);
      if (reads.length > MOST_READS_RECALLED) reads.splice(1, reads.length - 2, '…');
      const state = end <= last && outcome !== 'unfinished' ? outcome : undefined;
      const told = [...reads, state ?? 'under way'].join(', ');
      return h('span', { class: `mark ${state ?? 'access'}` }, `${name}: ${told}`);
    }),
  );
  return [h('p', { class: 'sentence' }, steps[last - 1]?.sentence), summary];
}

function sentence(run: RunView, cursor: Cursor, accesses: readonly (AccessView & { name: string })[]): Child {
  const { step } = cursor;
  const view = run.steps[step - 1];
  if (!view) return h('p', { class: 'sentence' }, 'Nothing has happened yet. Step with the buttons or the arrow keys.');
  const { sentAt = step } = view;
  const told = accesses.slice(0, MOST_ACCESSES_TOLD).map(({ name, text }) => `${name}: ${text}`);
  if (accesses.length > told.length) told.push(`and ${counted(accesses.length - told.length)} more`);
  return h(
    'p',
    { class: 'sentence' },
    view.sentence,
    sentAt < step - 1 && [' The message set out at ', cursor.link(sentAt, {}, `step ${counted(sentAt)}`), '.'],
    told.map((text) => [' ', h('span', { class: 'mark access' }, text)]),
    marks(view),
    step === cursor.last && run.loop && ` ${run.loop.sentence}`,
  );
}
