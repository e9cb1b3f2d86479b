import colors from 'picocolors';
import type { Operation } from '../workload/workload';

/** Explains the notation that some output uses, and no other, with examples from that output. */

const OPERATIONS: Readonly<Record<string, (operation: Operation) => string>> = {
  r: () => 'r reads a key',
  l: () => 'l reads a key and locks it',
  w: () => 'w writes a key',
  d: () => 'd deletes a key',
  s: ({ key, to }) => `s ${key}..${to} reads every key from ${key} to ${to}`,
};

type Terms = readonly (readonly [pattern: RegExp, meaning: (...match: string[]) => string])[];

const IN_A_RUN: Terms = [
  [/\bW(\d+)\.(\d+)\b/, (name, worker, serial) => `${name} is transaction ${serial} of worker ${worker}`],
  [
    /(-?\d+|\[[\d,]*\])#\d+\b/,
    (text, value) => `${text} is the value ${value}, with a tag that tells which write made it`,
  ],
  [/\bbase rules?\b/, () => 'a base rule is the code that this variant replaces'],
];

const IN_A_HISTORY: Terms = [
  [
    /(?:^|, )(read (\S+) (\[[^\]]*\]|[^\s,]+))(?:,|$)/m,
    (_, text, key, value) => `"${text}" read key ${key} as ${value}`,
  ],
  [/(?:^|, )(write (\S+) ([^\s,]+))(?:,|$)/m, (_, text, key, value) => `"${text}" wrote ${value} to key ${key}`],
  [/(?:^|, )(append (\S+) ([^\s,]+))(?:,|$)/m, (_, text, key, value) => `"${text}" appended ${value} to key ${key}`],
];

function meaningsIn(text: string, terms: Terms): string[] {
  return terms.flatMap(([pattern, meaning]) => {
    const match = pattern.exec(text);
    return match ? meaning(...match) : [];
  });
}

function lineOf(meanings: readonly string[]): string[] {
  return meanings.length > 0 ? [colors.dim(`  Notation: ${meanings.join('; ')}.`)] : [];
}

/** One line, or none. `operations` are those that the text lists as after `--txn`. */
export function notationOfRun(text: string, operations: readonly Operation[]): string[] {
  const letters = Object.entries(OPERATIONS).flatMap(([letter, meaning]) => {
    const example = operations.find(({ op }) => op === letter);
    return example ? meaning(example) : [];
  });
  return lineOf([...letters, ...meaningsIn(text, IN_A_RUN)]);
}

/** One line, or none. Each of `transactions` is as `showOperations` gives it. */
export function notationOfHistory(transactions: readonly string[]): string[] {
  return lineOf(meaningsIn(transactions.join('\n'), IN_A_HISTORY));
}
