import { expect, test } from 'vitest';
import { percolator } from '../../models/percolator';
import { all, run, sleep } from '../../src';
import { guarded } from '../../src/load/guarded-workload';
import { script } from '../../src/scripting';
import { parseTransaction } from '../../src/workload/operations';
import { inProcess } from '../cli';

test.each([
  ['r a..c', "the scan 's a..c'"],
  ['R a .. c', "the scan 's a..c'"],
  ['l a..c', "give each key its own 'l', or read the range with the scan 's a..c'"],
  ['w a..c = 1', "'s a..c'"],
  ['d a...c', "'s a..c'"],
  ['append a…c', "'s a..c'"],
  ['r a to c', "'s a..c'"],
  ['r user/1..user/9', "'s user/1..user/9'"],
  ['r a..', "'s a..LAST'"],
  ['s a...c', "'s FIRST..LAST'"],
  ['r *', 'no wildcards'],
  ['r user:*', 'no wildcards'],
  ['r a|w a', 'comma'],
  ['r a b', 'one key'],
  ['s a..c d', 'one key'],
  ['r a and w b', 'comma'],
  ['r a | w b', 'comma'],
  ['r a;w b', 'comma'],
  ['r a;', 'comma'],
  ['r "a"', 'without quotes'],
  ['w a += 1', "'w KEY = NUMBER'"],
  ['w a == 1', "'w KEY = NUMBER'"],
  ['w a := 1', "'w KEY = NUMBER'"],
])('%s is refused', (text, words) => {
  expect(() => parseTransaction(text)).toThrow(words);
});

test.each(['a.b', 'user-1', 'my key', '../a', 'a/../b', 'a=b', 'c++', 'user:', "it's", 'é'])('%s is a key', (key) => {
  expect(parseTransaction(`r ${key}, w ${key} = 1`)).toEqual([
    { op: 'r', key },
    { op: 'w', key, value: 1 },
  ]);
});

test('a range is bad input, in one line', async () => {
  const { status, stderr } = await inProcess(['explore', '--txn', 'r a..c, w a', '--txn', 'r a..c, w b']);
  expect([status, stderr]).toEqual([2, expect.stringMatching(/^error: .*'s a\.\.c'\n$/)]);
});

test('a workload may use such a key only if it lists it', () => {
  const drawn = (operation, keys) => guarded({ name: 'mine', transaction: () => [operation] }).transaction({ keys });
  expect(() => drawn({ op: 'r', key: 'a..c' }, ['a'])).toThrow(/in the workload mine, .*'s a\.\.c'/);
  expect(() => drawn({ op: 'l', key: 'a', to: 'c' }, ['a'])).toThrow("'s a..c'");
  expect(() => guarded({ name: 'mine', explored: [[{ op: 'r', key: 'a..c' }]] })).toThrow("'s a..c'");
  expect(drawn({ op: 'r', key: 'a..c' }, ['a..c'])).toHaveLength(1);
});

test('a script is held to the same', () => {
  for (const transaction of ['r a..c', [{ op: 'r', key: 'a..c' }], [{ op: 'r', key: 'a', to: 'c' }]]) {
    expect(() => script({ model: percolator, transactions: [transaction] })).toThrow("'s a..c'");
  }
});

test.each([
  ['reads', (store) => all([store.read('a'), store.read('b')])],
  ['writes that wait for nothing', (store) => all([store.write('a'), store.write('b')])],
])('an operation that runs %s side by side is refused', (_, both) => {
  const workload = { name: 'mine', summary: '', transaction: () => [{ op: 'both' }], operations: { both } };
  expect(() => run({ workload })).toThrow(/^in the workload mine, both uses all\(\), .* yield\* each in turn$/);
});

test("a model may use all within a workload's operation", () => {
  function* begin(...args) {
    const transaction = yield* percolator.begin(...args);
    if (transaction === 'aborted') return transaction;
    const get = transaction.get.bind(transaction);
    transaction.get = function* (key) {
      return (yield* all([get(key), sleep(1)]))[0];
    };
    return transaction;
  }
  const operations = { look: (store) => store.read('a') };
  const workload = {
    name: 'mine',
    summary: '',
    transaction: () => [{ op: 'look' }, { op: 'w', key: 'a' }],
    operations,
  };
  expect(run({ model: { ...percolator, begin }, workload, faults: 'none' }).verdict).toBe('pass');
});
