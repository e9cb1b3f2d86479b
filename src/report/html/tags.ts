/** Parts of a page as plain data, which Node can write and the browser can draw. A string is always text, never markup. */

import type { Verdict } from '../../support/verdict';

export interface Tag {
  readonly name: string;
  readonly attributes: Attributes;
  readonly children: readonly Child[];
}

/** In the browser, a function listens for the event that its attribute names. */
export type Attributes = Readonly<Record<string, string | number | boolean | undefined | (() => void)>>;

/** In the browser, a child may also be a node of the DOM. JSON turns `undefined` into `null`. */
export type Child = Tag | { nodeType: number } | string | number | false | null | undefined | readonly Child[];

export function tag(name: string, attributes: Attributes = {}, ...children: Child[]): Tag {
  return { name, attributes, children };
}

/** Sentences are written for the terminal too, where backticks mark code. */
export function withCode(text: string): Child {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 === 1 ? tag('code', {}, part) : part));
}

export function badge(verdict: Verdict): Tag {
  return tag(
    'span',
    { class: `badge ${verdict}` },
    `${{ pass: '✓', fail: '✕', inconclusive: '?' }[verdict]} ${verdict}`,
  );
}

export function titled(title: string, subtitle: Child): Child {
  return [title, ' ', subtitle && tag('small', {}, subtitle)];
}

export function panel(name: string, title: Child, ...children: Child[]): Tag {
  return tag('section', { class: `panel ${name}`, tabindex: -1 }, tag('h2', {}, title), children);
}

export function table(headings: readonly string[], rows: Child): Tag {
  const head = headings.map((text) => tag('th', { scope: 'col' }, text));
  return tag('table', {}, tag('thead', {}, tag('tr', {}, head)), tag('tbody', {}, rows));
}

export function tableRow(heading: Child, cells: Child, attributes: Attributes = {}): Tag {
  return tag('tr', attributes, tag('th', { scope: 'row' }, heading), cells);
}

/** A frame for what may be wider than the screen. */
export function wide(content: Child): Tag {
  return tag('div', { class: 'framed' }, tag('div', { class: 'wide' }, tag('div', {}, content)));
}

export type Term = readonly [sign: Child, meaning: string];

/** Explains the signs of a panel. */
export function legend(terms: readonly (Term | false | undefined)[]): Tag {
  return tag('details', { class: 'legend' }, tag('summary', {}, 'How to read this'), glossary(terms));
}

export function glossary(terms: readonly (Term | false | undefined)[]): Tag {
  const entries = terms.map((term) => term && tag('div', {}, tag('dt', {}, term[0]), tag('dd', {}, term[1])));
  return tag('dl', { class: 'glossary' }, entries);
}
