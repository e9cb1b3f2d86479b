/** Every element is made here, and strings become text nodes, so what a user typed is never parsed as markup. */

import type { Attributes, Child, Tag } from '../tags';

/** An element that the page goes on to change. */
export function h<Name extends keyof HTMLElementTagNameMap>(
  name: Name,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Name] {
  return render({ name, attributes, children }) as HTMLElementTagNameMap[Name];
}

export function render({ name, attributes, children }: Tag, parent: Element = document.body): Element {
  const element = document.createElementNS(name === 'svg' ? 'http://www.w3.org/2000/svg' : parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(key, value);
    else if (value !== false && value !== undefined) element.setAttribute(key, String(value));
  }
  fill(element, children);
  return element;
}

/** Replaces what the element holds. */
export function fill(parent: Element, ...children: Child[]): void {
  const append = (child: Child): void => {
    if (child === false || child === undefined || child === null) return;
    if (Array.isArray(child)) child.forEach(append);
    else if (typeof child !== 'object') parent.append(String(child));
    else parent.append(child instanceof Node ? child : render(child as Tag, parent));
  };
  parent.replaceChildren();
  append(children);
}

/** Gives `aria-current` this value on the links that lead to the step. */
export function markCurrent(links: Iterable<Element>, step: number, value: 'step' | 'true'): void {
  for (const link of links)
    link.setAttribute('aria-current', link.getAttribute('data-step') === `${step}` ? value : 'false');
}

export function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(' ');
}

export function counted(count: number): string {
  return count.toLocaleString('en-US');
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}
