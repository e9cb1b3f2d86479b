import colors from 'picocolors';
import type { Verdict } from '../support/verdict';
import { notationIn } from './notation';

export { sentenceOf } from '../support/verdict';
export { plural, shellWord } from '../support/words';

export const PAINT = { pass: colors.green, fail: colors.red, inconclusive: colors.yellow } as const;

export function closingLine(verdict: Verdict, sentence: string): string {
  return PAINT[verdict](`${verdict.toUpperCase()}: ${sentence}`);
}

/** One line that explains the shorthand in a text, or none. */
export function notationLine(text: string): string[] {
  const meanings = notationIn(text).map((term) => term.join(' '));
  return meanings.length > 0 ? [colors.dim(`  Notation: ${meanings.join('; ')}.`)] : [];
}

/** Joins lines, and groups of lines. What is `false` or missing is left out. */
export function linesOf(...lines: (string | readonly string[] | false | undefined)[]): string {
  return lines.flatMap((line) => (line === false ? [] : (line ?? []))).join('\n');
}

/** Rows of cells as aligned text. Numbers stand to the right. */
export function table(rows: readonly (readonly (string | number)[])[]): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => String(row[column]).length)));
  const isNumeric = widths.map((_, column) => rows.some((row) => typeof row[column] === 'number'));
  const pad = (cell: string | number, column: number): string =>
    String(cell)[isNumeric[column] ? 'padStart' : 'padEnd'](widths[column]);
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}
