import { type Tag, table, tableRow, tag, wide, withCode } from '../tags';
import type { Passage } from '../view';
import { h } from './dom';

/** Tables are written for the terminal too, where capitals are how a cell is stressed. */
const STRESSED = /^[A-Z ]{4,}$/;

export function passage(part: Passage): HTMLElement {
  const place = { 'data-runs-before': part.runsBefore };
  if (part.kind === 'paragraph') return h('div', { class: 'passage', ...place }, h('p', {}, withCode(part.text)));
  const exhibit =
    part.kind === 'figure' ? Object.assign(h('div'), { innerHTML: part.html }) : table(part.header, part.rows.map(row));
  return h('div', { class: 'panel exhibit', ...place }, wide(exhibit));
}

function row([heading, ...texts]: readonly string[]): Tag {
  const cells = texts.map((text) => tag('td', { class: STRESSED.test(text) && 'stressed' }, text));
  return tableRow(heading, cells);
}
