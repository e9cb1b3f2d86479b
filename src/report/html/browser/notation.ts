import type { Term } from '../tags';

/** An operation starts a line or a quotation, or follows a comma. */
const operation = (pattern: string): RegExp => new RegExp(`(?:^|\\W['"“]|[\\t\\n]|, )${pattern}`);

const SIGNS: readonly (readonly [RegExp, ...Term])[] = [
  [operation('r \\w'), 'r a', 'reads the key a'],
  [operation('w \\w'), 'w a', 'writes the key a; "w a = 1" also names the value'],
  [operation('l \\w'), 'l a', 'reads the key a and locks it, as SELECT FOR UPDATE does'],
  [operation('d \\w'), 'd a', 'deletes the key a'],
  [operation('s \\S+\\.\\.'), 's a..b', 'scans: reads every key from a to b, both included'],
  [/\bread \S+ \[/, 'read 4 [2]', 'a read of the key 4, which found a list that holds just 2'],
  [operation('read \\S+ (\\d|nil\\b)'), 'read 4 2', 'a read of the key 4, which found 2; nil is nothing'],
  [operation('write \\S+ \\d'), 'write 4 2', 'writes 2 to the key 4'],
  [/\bappend \S+ \d/, 'append 4 2', 'adds 2 to the end of the list under the key 4'],
  [/[\d\]"]#-?\d/, '21#20001', 'the value 21, with a tag that tells this write from every other write of 21'],
  [/\bW\d+\.\d/, 'W2.8', 'transaction 8 of worker-2, a background process'],
];

/** Explains the bench's own shorthand, as far as the text uses any. */
export function notationIn(text: string): Term[] {
  return SIGNS.filter(([pattern]) => pattern.test(text)).map(([, ...term]) => term);
}
