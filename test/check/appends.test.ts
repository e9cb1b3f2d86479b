import { expect, test } from 'vitest';
import { checkHistory } from '../../src/check/history';

const append = (key, element) => ({ kind: 'write', key, value: [element], tag: 0, appended: true });
const read = (key, ...value) => ({ kind: 'read', key, value, tag: 0 });

/** Transactions that all overlap, each an outcome and its accesses, and then the audit. */
function violationOf(level, audit, ...others) {
  const transactions = others.map(([outcome, ...accesses], at) => {
    return { id: at + 1, client: at + 1, outcome, accesses, invokedAt: 1, completedAt: 2 };
  });
  transactions.push({ id: 0, client: 0, outcome: 'committed', accesses: audit, invokedAt: 3, completedAt: 4 });
  return checkHistory({ initial: new Map(), transactions, hasAppends: true }, level).violation;
}

test.each(['read-uncommitted', 'snapshot-isolation', 'strict-serializable'])('a lost append fails %s', (level) => {
  const appends = [11, 21].map((element) => ['committed', append('a', element)]);
  expect(violationOf(level, [read('a', 21, 11)], ...appends)).toBeUndefined();
  expect(violationOf(level, [read('a', 21)], ...appends)).toMatchObject({
    property: 'truthful-outcome',
    transactions: [1, 0],
  });
});

test('a transaction of unknown outcome takes effect whole, or not at all', () => {
  const unknown = ['unknown', append('a', 11), append('b', 12)];
  expect(violationOf('read-committed', [read('a'), read('b')], unknown)).toBeUndefined();
  expect(violationOf('read-committed', [read('a', 11), read('b')], unknown).message).toContain(
    "missing T1's append of 12",
  );
});

test.each([
  ['G1a', [read('a', 11)], ['aborted', append('a', 11)]],
  ['duplicate-elements', [read('a', 11, 11)], ['committed', append('a', 11)]],
  ['garbage-read', [read('a', 11, 5)], ['committed', append('a', 11)]],
])('%s is found', (type, audit, transaction) => {
  expect(violationOf('snapshot-isolation', audit, transaction).anomaly.type).toBe(type);
});

test('write skew is allowed by snapshot isolation alone', () => {
  const history = [
    [read('a', 21), read('b', 11)],
    ['committed', read('a'), append('b', 11)],
    ['committed', read('b'), append('a', 21)],
  ];
  expect(violationOf('strong-snapshot-isolation', ...history)).toBeUndefined();
  expect(violationOf('serializable', ...history).anomaly.type).toBe('G2-item');
});
