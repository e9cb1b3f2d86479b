/**
 * JSON whose numbers come back as they were written. Maelstrom keeps integers of any size, and tells 1.0 from 1, where
 * JavaScript would round the first and merge the second. Such a number is held as a string with a mark before it.
 */

const MARK = '\uF8FF#';
const MAY_BE_INEXACT = /\d(?:\d{15}|[.eE])/;
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/g;
const MARKED = new RegExp(`"${MARK}([^"]*)"`, 'g');

function marked(token: string, fraction?: string, exponent?: string): string {
  if (token[0] === '"' || (!fraction && !exponent && Number.isSafeInteger(Number(token)))) return token;
  return `"${MARK}${fraction || exponent ? String(Number(token)).replace(/^-?\d+$/, '$&.0') : token}"`;
}

export function parseExactly(text: string): unknown {
  return JSON.parse(MAY_BE_INEXACT.test(text) ? text.replace(TOKENS, marked) : text);
}

export function stringifyExactly(data: unknown): string {
  const text = JSON.stringify(data);
  return text.includes(MARK) ? text.replace(MARKED, '$1') : text;
}
