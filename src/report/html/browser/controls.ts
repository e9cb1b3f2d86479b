import type { RunView } from '../view';
import type { Cursor } from './cursor';
import { counted, fill, h } from './dom';
import { sceneEnds } from './explanation';
import { marks } from './sequence';

/** The buttons, and the selected step in words. */
export function controls(run: RunView, cursor: Cursor): HTMLElement {
  const previous = h('button', { title: 'Left arrow', click: () => cursor.go(cursor.step - 1) }, '← Previous');
  const next = h('button', { title: 'Right arrow', click: () => cursor.go(cursor.step + 1) }, 'Next →');
  const skip = (): void => cursor.go(sceneEnds(run).find((step) => step > cursor.step) ?? cursor.last);
  const scene = run.captions.length > 0 && h('button', { click: skip }, 'Next scene ⇥');
  const play = h('button', { class: 'play', title: 'Space', click: () => cursor.togglePlay() });
  const slider: HTMLInputElement = h('input', {
    type: 'range',
    min: 0,
    max: cursor.last,
    'aria-label': 'Step',
    input: () => cursor.go(slider.valueAsNumber),
  });
  const position = h('span', { class: 'position' });
  const words = h('div', { class: run.captions.length > 0 ? 'words narrated' : 'words', 'aria-live': 'polite' });
  cursor.onMove(() => {
    const { step } = cursor;
    const view = run.steps[step - 1];
    previous.setAttribute('aria-disabled', String(step === 0));
    next.setAttribute('aria-disabled', String(step === cursor.last));
    slider.valueAsNumber = step;
    fill(play, cursor.isPlaying ? 'Pause' : 'Play');
    const place =
      step > run.lastOwnStep
        ? `Audit step ${counted(step - run.lastOwnStep)} of ${counted(cursor.last - run.lastOwnStep)}`
        : `Step ${counted(step)} of ${counted(run.lastOwnStep)}`;
    fill(position, cursor.link(step, { title: 'A link to this step' }, place));
    const caption = run.captions.findLast((each) => each.step <= step);
    const sentAt = view?.sentAt !== undefined && view.sentAt < step - 1 ? view.sentAt : undefined;
    fill(
      words,
      caption && h('p', { class: 'caption' }, caption.text),
      h(
        'p',
        { class: 'sentence' },
        view?.sentence ?? 'Nothing has happened yet. Step with the buttons or the arrow keys.',
        sentAt && [' The message set out at ', cursor.link(sentAt, {}, `step ${counted(sentAt)}`), '.'],
        view && marks(view),
      ),
    );
  });
  return h(
    'div',
    { class: 'controls' },
    h('div', { class: 'buttons' }, previous, play, next, scene, slider, position),
    words,
  );
}
