import { badge } from '../tags';
import type { Page } from '../view';
import { h } from './dom';

export function heading({ title, tone, verdict, notes = [], command }: Page): HTMLElement {
  const code = h('code', {}, command);
  const copy = (): void => {
    getSelection()?.selectAllChildren(code);
    void navigator.clipboard?.writeText(command);
  };
  return h(
    'header',
    {},
    h(
      'div',
      { class: 'title' },
      tone && badge(tone),
      h('h1', {}, title),
      h('button', { click: switchTheme }, '◐ Theme'),
    ),
    h('p', { class: 'verdict' }, verdict),
    notes.map((text) => h('p', { class: 'aside' }, text)),
    h('p', { class: 'command' }, code, h('button', { click: copy }, 'Copy')),
  );
}

function switchTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}
