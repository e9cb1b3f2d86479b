import { parseEDNString, toEDNString } from 'edn-data';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Compound, EdnParser, MAX_DEPTH, printEdn, Token } from '../../../src/history/jepsen/edn';

function parse(text, isJson = false) {
  const records = [];
  new EdnParser(Buffer.from(`[${text}\n]`), 'f', isJson).forEachRecord((record) => records.push(record));
  return records;
}

/** Our values in edn-data's shapes. */
function asPeer(value) {
  if (Array.isArray(value)) return value.map(asPeer);
  if (value instanceof Token) {
    if (value.kind === 'constant') return JSON.parse(value.text);
    return value.kind === 'keyword' ? { key: value.name } : { sym: value.text };
  }
  if (!(value instanceof Compound)) return value;
  const items = value.items.map(asPeer);
  if (value.opener === '#{') return { set: items };
  if (value.opener !== '{') return { tag: value.opener.slice(1, -1), val: items[0] };
  return { map: items.flatMap((item, i) => (i % 2 === 0 ? [[item, items[i + 1]]] : [])) };
}

const name = fc.stringMatching(/^[a-m][a-z0-9?*-]{0,5}(\/[a-z]{1,3})?$/).filter((text) => text !== 'false');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      fc.constant(null),
      fc.boolean(),
      fc.maxSafeInteger(),
      fc.nat(20),
      fc.integer().map((n) => n + 0.25),
      fc.string({ unit: fc.constantFrom(...'ab ,;"\\\n\t[]{}()#:é鍵😀') }),
      name.map((key) => ({ key })),
      name.map((sym) => ({ sym })),
    ),
    fc.array(tie('value'), { maxLength: 6 }),
    fc.array(tie('value'), { maxLength: 3 }).map((set) => ({ set })),
    fc.array(fc.tuple(tie('value'), tie('value')), { maxLength: 3 }).map((map) => ({ map })),
    fc.array(tie('value'), { maxLength: 2 }).map((val) => ({ tag: 'my.app/Tag', val })),
  ),
}));

test('reads what edn-data reads', () => {
  const property = fc.property(value, (original) => {
    const text = toEDNString(original);
    expect(parse(text).map(asPeer)).toEqual(parseEDNString(`[${text}]`));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('reads what JSON.parse reads', () => {
  const plain = (peer) => {
    if (Array.isArray(peer)) return peer.map(plain);
    return peer?.map ? Object.fromEntries(peer.map.map(([key, item]) => [key, plain(item)])) : peer;
  };
  const property = fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.nat(2), (original, indent) => {
    const text = JSON.stringify(original, null, indent);
    expect(plain(asPeer(parse(text, true)[0]))).toEqual(JSON.parse(text));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([
  ['(1 #_ 2 #_#_ 3 4 5) ; ]', '[1 5]'],
  ['[\\] \\newline ##Inf 1/2 1.5M -7 +7 7N]', '[\\] \\newline ##Inf 1/2 1.5M -7 7 7]'],
  ['[9007199254740993 9007199254740993N]', '[9007199254740993 9007199254740993]'],
  ['#object[java.lang.Object 0x1f "o"]', '#object [java.lang.Object 0x1f "o"]'],
  ['#:db{:b 1, :a #"x]"}', '#:db {:a # "x]", :b 1}'],
])('reads %s', (text, printed) => {
  expect(parse(text).map((record) => printEdn(record))).toEqual([printed]);
});

test.each(['[', '{:a ', '#{', '#tag ', '#_'])('refuses endless nesting of %s', (opener) => {
  expect(() => parse(opener.repeat(100_000))).toThrow(`nested more than ${MAX_DEPTH} deep`);
});
