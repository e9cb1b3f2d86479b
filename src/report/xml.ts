/** Builds XML and SVG so that a string is always text: only `element` makes markup. */

export interface Markup {
  readonly markup: string;
}

type Attributes = Readonly<Record<string, string | number | undefined>>;

/** XML 1.0 has no way to write these, not even as a character reference. */
const UNWRITABLE = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

function escaped(text: string, special: RegExp): string {
  return text.replace(UNWRITABLE, '\ufffd').replace(special, (character) => `&#${character.charCodeAt(0)};`);
}

/** An attribute or child that is `undefined` is left out. */
export function element(
  name: string,
  attributes: Attributes,
  children: readonly (Markup | string | undefined)[] = [],
): Markup {
  const written = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ` ${key}="${escaped(String(value), /[&<>"\t\n\r]/g)}"`);
  const content = children.map((child) => (typeof child === 'string' ? escaped(child, /[&<>\r]/g) : child?.markup));
  return { markup: `<${name}${written.join('')}>${content.join('')}</${name}>` };
}
