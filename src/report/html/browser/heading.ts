import { badge } from '../tags';
import type { Link, Links, Page } from '../view';
import { h } from './dom';

export function heading({ title, tone, verdict, notes = [], command, links }: Page): HTMLElement {
  const code = h('code', {}, command);
  const copy = (): void => {
    getSelection()?.selectAllChildren(code);
    void navigator.clipboard?.writeText(command);
  };
  return h(
    'header',
    {},
    links && neighbours(links),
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

export function neighbours({ previous, index, next }: Links): HTMLElement {
  const to = ({ href }: Link, rel: string, text: string): HTMLElement => h('a', { class: 'button', href, rel }, text);
  return h(
    'nav',
    { class: 'neighbours', 'aria-label': 'Demos' },
    previous && to(previous, 'prev', `← ${previous.name}`),
    to(index, 'index', index.name),
    next && to(next, 'next', `${next.name} →`),
  );
}

function switchTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}
