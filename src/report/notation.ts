/** Explains the shorthand that a text uses, and no other, with examples from that text. */

type Term = readonly [sign: string, meaning: string];

/** An operation starts a line, a cell or a quotation, or follows a comma or a transaction's name. */
const operation = (pattern: string): RegExp =>
  new RegExp(`(?:^|\\W['"“]|[\\t\\n]|, |\\d: )${pattern}(?=[,'"”\\t\\n]|$)`);
/** A key may be called `d`, so a letter counts only if a key follows it. */
const letter = (name: string): RegExp => operation(`${name} [^\\s,=→(][^,=()'"”\\t\\n]*(?:= -?\\d+)?`);
/** In a recorded history. The value is a list, nil, a number, a string or a keyword, which keeps prose from matching. */
const access = (verb: string): RegExp => operation(`(${verb} (\\S+) (\\[[^\\]]*\\]|nil|[-\\d":][^\\s,]*))`);

const SIGNS: readonly (readonly [RegExp, (...match: string[]) => Term])[] = [
  [letter('r'), () => ['r', 'reads a key']],
  [letter('l'), () => ['l', 'reads a key and locks it']],
  [letter('w'), () => ['w', 'writes a key']],
  [letter('d'), () => ['d', 'deletes a key']],
  [
    operation(`(s ([^,\\t\\n]+?)\\.\\.([^,'"”\\t\\n]+))`),
    (_, text, from, to) => [text, `reads every key from ${from} to ${to}`],
  ],
  [access('read'), (_, text, key, value) => [`"${text}"`, `read key ${key} as ${value}`]],
  [access('write'), (_, text, key, value) => [`"${text}"`, `wrote ${value} to key ${key}`]],
  [access('append'), (_, text, key, value) => [`"${text}"`, `appended ${value} to key ${key}`]],
  [/\bW(\d+)\.(\d+)\b/, (name, worker, serial) => [name, `is transaction ${serial} of worker ${worker}`]],
  [
    /(-?[\d.]+|\[[\d,]*\]|"[^"#]*")#-?\d+\b/,
    (text, value) => [text, `is the value ${value}, with a tag that tells which write made it`],
  ],
  [/\bnewcomer\b/, () => ['newcomer', 'is a fresh client, which reads and writes a key once the faults are over']],
  [/What clients saw is ([\w-]+)/, (_, type) => [type, 'is the name of this kind of anomaly in Adya or Jepsen']],
  [/\bbase rules?\b/, () => ['a base rule', 'is the part of the protocol that this variant replaces']],
];

export function notationIn(text: string): Term[] {
  return SIGNS.flatMap(([pattern, termOf]) => {
    const match = pattern.exec(text);
    return match ? [termOf(...match)] : [];
  });
}
