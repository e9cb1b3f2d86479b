import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KeyWriter } from '../../src/explore/meaning/key-writer';
import { describeState } from '../../src/explore/meaning/server-state';
import { canonical, copy } from '../../src/kernel/data';

/** On either side of each length of a token, and of the numbers that stand for themselves. */
const EDGES = [0, 1, 2, 61, 62, 125, 126, 128, 8_189, 8_190, 2 ** 20 - 1, 2 ** 20, 2 ** 31, 2 ** 32];
const LOOKALIKES = [-0, -1, 0.5, Number.NaN, 0n, 1n, '', '0', '1', 'a', 'null', '\0', null, undefined, true, false];

/** So few leaves and names make many values that differ only in their shape. */
const dataOf = (leaves) =>
  fc.letrec((tie) => ({
    data: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...leaves),
      fc.array(tie('data'), { maxLength: 3 }),
      fc.array(fc.tuple(fc.constantFrom('a', 'b', '0'), tie('data')), { maxLength: 2 }).map(Object.fromEntries),
    ),
  })).data;

function expectAgreement(values) {
  const writer = new KeyWriter();
  const keys = values.map((value) => writer.keyOf(value));
  const texts = values.map(canonical);
  const textByKey = new Map(keys.map((key, at) => [key, texts[at]]));
  expect(texts.filter((text, at) => textByKey.get(keys[at]) !== text).slice(0, 3)).toEqual([]);
  expect(textByKey.size).toBe(new Set(texts).size);
  expect(values.map((value) => writer.keyOf(copy(value)))).toEqual(keys);
}

test.each([
  ['leaves', [...EDGES, ...LOOKALIKES]],
  ['shapes', [0, 'a']],
])('keys are equal exactly when canonical texts are, for data of many %s', (_name, leaves) => {
  expectAgreement([...leaves, ...fc.sample(dataOf(leaves), { seed: 1, numRuns: 3_000 })]);
});

test('a token of several bytes is never taken for several tokens', () => {
  const numbers = Array.from({ length: 400 }, (_, at) => at);
  const few = numbers.slice(0, 64);
  const pairs = few.flatMap((first) => few.slice(0, 4).map((second) => [first, second]));
  expectAgreement([...numbers.flatMap((each) => [[each], [`${each}`], [each, []], [each * 64]]), ...pairs]);
});

test('a key that outgrows the buffer keeps both its ends', () => {
  const zeros = new Array(10_000).fill(0);
  expectAgreement([zeros, zeros.with(0, 1), zeros.with(-1, 1)]);
});

test.each([[new Map()], [new Date(0)], [() => 0], [Symbol('s')], [Object.create(null)]])(
  'data that is not plain is refused, as in a canonical text: %o',
  (value) => {
    expect(() => new KeyWriter().keyOf({ value })).toThrow(/must be plain/);
    expect(() => canonical({ value })).toThrow(/must be plain/);
  },
);

test.each([0, 100])("a server's key tells copies, shared objects and constants apart, after %i objects", (count) => {
  const writer = new KeyWriter();
  const [first, second] = [{}, {}];
  const constants = Array.from({ length: count + 5 }, () => ({}));
  const numbers = new Map(constants.map((constant, at) => [constant, at]));
  const keyWith = (volatile) => {
    const durable = [first, ...Array.from({ length: count }, () => ({})), second];
    return describeState({ rows: new Map(), durable, volatile }, numbers, writer).key;
  };
  const keys = [{}, first, second, ...constants].map(keyWith);
  expect(new Set(keys).size).toBe(keys.length);
  expect(keyWith({})).toBe(keys[0]);
});
