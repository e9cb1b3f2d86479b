import type { Value } from '../../../src/modelling';

/** A page's contents are its text and then the pages that it links to, such as `cats b c`. */

/** Every key is declared up front, so there are few hashes. Each has a topic, by which pages are clustered. */
export const TOPIC_OF_HASH: Readonly<Record<string, string>> = { cats: 'pets', dogs: 'pets', misc: 'other' };

export const HASHES = Object.keys(TOPIC_OF_HASH);
export const TOPICS = [...new Set(Object.values(TOPIC_OF_HASH))];

/** The index's own cells all have a colon in their key. */
export function isPage(key: string): boolean {
  return !key.includes(':');
}

export function wordsOf(value: Value | null): string[] {
  return value === null ? [] : String(value).split(' ');
}

/** A set of words as a cell holds it. An empty set is stored as an absent cell. */
export function setOf(words: readonly string[]): string | null {
  return words.length === 0 ? null : [...new Set(words)].sort().join(' ');
}

export function hashOf(contents: Value): string {
  const [text] = wordsOf(contents);
  return HASHES.includes(text) ? text : 'misc';
}

export function linksOf(contents: Value | null): string[] {
  return wordsOf(contents).slice(1);
}
