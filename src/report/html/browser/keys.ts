import type { RunView } from '../view';
import type { Cursor } from './cursor';
import { causeAfter, causeBefore } from './landmarks';

/** Does what `actions` has for the key, named in lower case, unless the browser or the focused element needs that key. */
export function act(event: KeyboardEvent, actions: Readonly<Record<string, () => void>>): void {
  const action = actions[event.key.toLowerCase()];
  if (!action || event.altKey || event.ctrlKey || event.metaKey || needsKey(event.target as HTMLElement, event.key))
    return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

/** The keys of a run. */
export function press(event: KeyboardEvent, run: RunView, cursor: Cursor): void {
  if (event.key === 'Escape') (event.target as HTMLElement).blur();
  const stride = event.shiftKey ? 10 : 1;
  act(event, {
    arrowright: () => cursor.go(cursor.step + stride),
    arrowleft: () => cursor.go(cursor.step - stride),
    home: () => cursor.jump(0),
    end: () => cursor.jump(cursor.last),
    n: () => cursor.jump(causeAfter(run, cursor.step) ?? cursor.step),
    p: () => cursor.jump(causeBefore(run, cursor.step) ?? cursor.step),
    ' ': () => cursor.togglePlay(),
  });
}

/** What was reached with Tab keeps the keys that work it, and so does a field that is being typed in. */
function needsKey(target: HTMLElement, key: string): boolean {
  if (target instanceof HTMLInputElement && target.type === 'search') {
    return target.value !== '' || (key.length === 1 && key !== ' ');
  }
  if (key === ' ') return target.matches('button, summary');
  return target.matches('.wide, .scroller') && key.startsWith('Arrow');
}

/** The mouse leaves the focus nowhere, so that the keys do the same whatever was clicked. */
export function releaseFocus(): void {
  const focused = document.activeElement as HTMLElement | null;
  if (!focused?.matches('[type=search]')) focused?.blur();
}
