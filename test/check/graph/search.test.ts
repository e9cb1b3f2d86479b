import fc from 'fast-check';
import { expect, test } from 'vitest';
import { record } from '../../../bench/recording';
import { findFailingWindow } from '../../../src/check/graph/attempts';
import { decide } from '../../../src/check/graph/decide';
import { checkEveryLevel } from '../../../src/check/graph/every-level';
import { excerptsOf } from '../../../src/check/graph/excerpt';
import { checkIsolation } from '../../../src/check/graph/isolation';
import { indexByKey } from '../../../src/check/graph/keys';

const SERIAL = { reads: 'serial', realTime: false };

const transaction = (operations, id) => ({
  id,
  process: id,
  outcome: 'committed',
  invokedAt: 0,
  completedAt: 1,
  operations,
});

/**
 * A history that is serializable exactly when the formula can be satisfied. A variable is the order of two writes to
 * one key. Each use of it is a copy on a key of its own, and a clause is a ring that closes if all its copies are false.
 */
function historyOf(variableCount, clauses) {
  const all = [];
  const add = (kind, key, value) => all[all.push([{ kind, key, value }]) - 1];
  let keys = variableCount;
  const link = (writer, reader) => {
    writer.push({ kind: 'write', key: keys, value: 0 });
    reader.push({ kind: 'read', key: keys++, value: 0 });
  };
  const writers = Array.from({ length: variableCount }, (_, key) => [add('write', key, 0), add('write', key, 1)]);
  for (const clause of clauses) {
    const copies = clause.map(([variable, value]) => {
      const key = keys++;
      link(add('write', key, 'true'), add('read', variable, value));
      link(writers[variable][1 - value], add('read', key, 'false'));
      return { reader: add('read', key, 'true'), overwriter: add('write', key, 'false') };
    });
    for (const [i, { overwriter }] of copies.entries()) link(overwriter, copies[(i + 1) % copies.length].reader);
  }
  return all.map(transaction);
}

test('decides hard orders as a truth table does', () => {
  const variables = 9;
  const names = Array.from({ length: variables }, (_, i) => i);
  const clause = fc
    .tuple(fc.shuffledSubarray(names, { minLength: 3, maxLength: 3 }), fc.nat(7))
    .map(([chosen, signs]) => chosen.map((variable, i) => [variable, (signs >> i) & 1]));
  const seen = new Set();
  const property = fc.property(fc.noBias(fc.array(clause, { minLength: 44, maxLength: 44 })), (clauses) => {
    const satisfies = (bits) =>
      clauses.every((one) => one.some(([variable, value]) => ((bits >> variable) & 1) === value));
    const expected = Array.from({ length: 2 ** variables }).some((_, bits) => satisfies(bits))
      ? 'ordered'
      : 'impossible';
    const history = indexByKey(historyOf(variables, clauses));
    for (const [reads, approach] of [
      ['serial', {}],
      ['snapshot', { infer: false, restart: false }],
    ]) {
      expect(decide(history, { reads, realTime: false }, { steps: 1e8 }, approach).outcome).toBe(expected);
    }
    seen.add(expected);
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 30) });
  expect(seen.size).toBe(2);
});

test.each([
  ['strong-snapshot-isolation', { control: 'writes', clients: 50 }],
  ['snapshot-isolation', { control: 'writes', staleness: 50, keys: 50 }],
  ['snapshot-isolation', { control: 'turns', clients: 50, readShare: 0.2, writesPerKey: Infinity }],
  ['serializable', { control: 'reads', clients: 50, unknownShare: 0.3 }],
  ['strict-serializable', { control: 'turns', clients: 100 }],
])('a correct store passes %s under contention: %o', (level, recording) => {
  for (const lists of [false, true]) {
    expect(checkIsolation(record({ ...recording, lists, transactions: 1200 }).history, level).verdict).toBe('pass');
  }
});

test('an anomaly that only the search can find is cut out of a long history', () => {
  const { history } = record({ control: 'turns', lists: false, transactions: 1500 });
  const write = (key, value) => ({ kind: 'write', key, value });
  const read = (key, value) => ({ kind: 'read', key, value });
  const fracture = [
    [write('x', 1), write('y', 1)],
    [write('x', 2), write('y', 2)],
    [read('x', 1), read('y', 2)],
  ];
  for (const [i, operations] of fracture.entries())
    history.splice(500 * i, 0, { ...history[500 * i], outcome: 'committed', operations });
  const { anomalies } = checkIsolation(history, 'snapshot-isolation');
  expect(anomalies.map(({ transactions }) => transactions.toSorted((a, b) => a - b))).toEqual([[0, 500, 1000]]);
  expect(checkIsolation(excerptsOf(history, [[0, 500, 1000]])[0], 'snapshot-isolation').verdict).toBe('fail');
});

test('a history that stalls the first search is still settled', () => {
  const recording = { seed: 2, transactions: 3500, lists: false, clients: 50, keys: 300, writesPerKey: Infinity };
  const { history } = record(recording);
  const plain = { infer: false, restart: false };
  expect(decide(indexByKey(history), SERIAL, { steps: 2e6 }, plain).outcome).toBe('exhausted');
  expect(checkIsolation(history, 'serializable').verdict).toBe('pass');
});

test('a failing stretch is found in a long history, and none in a sound one', () => {
  const windowIn = (control) => {
    const { history } = record({ control, lists: false, transactions: 1000, clients: 4 });
    return findFailingWindow(indexByKey(history), SERIAL, { steps: 1e7 });
  };
  expect(windowIn('writes').length).toBeLessThan(200);
  expect(windowIn('reads')).toBeUndefined();
});

test('a spent budget is inconclusive, unless a hint is right', () => {
  const { history, commitOrder } = record({ control: 'turns', lists: false, transactions: 300 });
  const searchBudget = 10;
  expect(checkIsolation(history, 'serializable', { searchBudget })).toEqual({ verdict: 'inconclusive', anomalies: [] });
  expect(checkIsolation(history, 'serializable', { searchBudget, orderHint: (i) => commitOrder[i] }).verdict).toBe(
    'pass',
  );
  expect(checkEveryLevel(history, { searchBudget })).toMatchObject({
    'read-committed': { verdict: 'pass' },
    'snapshot-isolation': { verdict: 'inconclusive' },
  });
});
