import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { excerptsOf } from '../../../src/check/graph/excerpt';
import { checkIsolation } from '../../../src/check/graph/isolation';
import { showList } from '../../../src/check/graph/sentences';
import { parseHistory } from '../../../src/history/jepsen/read';
import { renderHistoryReport, reportAnomaly } from '../../../src/report/anomalies';
import { histories } from './histories';
import { holdsByBruteForce } from './oracle';
import { ednOf, transactionsOf } from './script';

const stories = (script, level) =>
  checkIsolation(transactionsOf(script), level).anomalies.map(({ type, message }) => `${type}: ${message}`);

test.each([
  ['1 [:r :a nil] [:w :a 1]; 2 [:r :a nil] [:w :a 2]', [/^lost-update/]],
  ['1 [:r :a []] [:append :a 1]; 2 [:r :a []] [:append :a 2]', [/^lost-update/]],
  ['1 [:r :a []] [:append :a 1]; 2 [:r :a []] [:append :a 2]; 3 [:r :a [1 2]]', [/^lost-update/, /\(lost update\)/]],
  ['1 [:r :a nil] [:w :b 1] [:w :c 1]; 2 [:r :b nil] [:w :a 1] [:w :c 2]', [/^G-single: Every order .* key :c/]],
  [
    '1 [:r :a nil] [:w :a 1]; 2 [:r :a nil] [:w :a 2]; 1 [:r :b nil] [:w :c 1]; 2 [:r :c nil] [:w :b 1]',
    [/^lost-update/, /\(write skew\): T5 → T7/],
  ],
  [
    '1 [:r :a nil] [:w :b 1] [:w :c 1]; 2 [:r :b nil] [:w :a 1] [:w :c 2]; 1 [:r :d nil] [:w :e 1]; 2 [:r :e nil] [:w :d 1]',
    [/^G-single/, /\(write skew\): T5 → T7/],
  ],
  [
    '1 [:w :a 1] [:r :b nil]; 2 [:w :a 2]; 3 [:w :b 1] [:r :a 1]; 4 [:r :b nil] [:w :b 2] [:r :a 2]',
    [/^G2-item: Every order/],
  ],
  ['1 [:w :a 1] [:w :b 1]; 2 [:r :a nil] [:r :b 1]', [/\(read skew\)/]],
  ['1 [:r :a nil] [:w :b 1]; 2 [:w :a 1]; 3 [:r :a 1] [:r :b nil]', [/^G2-item: .*\(read-only anomaly\)/]],
  ['1 [:r :a nil] [:w :b 1]; 2 [:r :b nil] [:w :c 1]; 3 [:r :c nil] [:w :a 1]', [/^G2-item: .* what was read: T/]],
])('%s is told as %s', (script, expected) => {
  expect(stories(script, 'serializable')).toEqual(expected.map((words) => expect.stringMatching(words)));
});

test.each([
  ['1 [:w :a 1]; 2 [:r :a nil]', 'stale read'],
  ['1 info [:w :a 1]; 2 [:r :a 1]; 3 [:r :a nil]', 'stale read'],
  ['3 invoke [:r :a] [:r :b]; 1 [:w :a 1]; 2 [:w :b 1]; 3 ok [:r :a nil] [:r :b 1]', 'causal reverse'],
  [
    '1 invoke [:w :a 1]; 3 invoke [:r :a] [:r :b]; 1 ok [:w :a 1]; 2 [:w :b 1]; 3 ok [:r :a nil] [:r :b 1]',
    'causal reverse',
  ],
])('%s is told as a %s', (script, name) => {
  expect(stories(script, 'strict-serializable')).toEqual([expect.stringContaining(`(${name})`)]);
});

test('whatever is told as write skew keeps snapshot isolation', () => {
  let skews = 0;
  const property = fc.property(fc.oneof(histories('list-append'), histories('rw-register')), (history) => {
    const { anomalies } = checkIsolation(history, 'serializable');
    for (const { type, message, transactions, edges } of anomalies) {
      const [excerpt] = excerptsOf(history, [transactions]);
      if (message.includes('write skew')) {
        skews++;
        expect(edges.map(({ kind }) => kind)).toEqual(['rw', 'rw']);
      }
      if (/write skew|read-only anomaly/.test(message) || (type === 'G2-item' && message.startsWith('Every'))) {
        expect(holdsByBruteForce(excerpt, 'snapshot-isolation')).toBe(true);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 600) });
  expect(skews).toBeGreaterThan(3);
});

test('a lost update that only a later read shows is told as one, with the reason for its order', () => {
  const script =
    '1 invoke [:w :a 1]; 2 invoke [:r :a] [:w :a 2]; 1 ok [:w :a 1]; 2 ok [:r :a nil] [:w :a 2]; 3 [:r :a 2]';
  const [{ type, message, edges }] = checkIsolation(transactionsOf(script), 'strong-snapshot-isolation').anomalies;
  expect([type, message]).toEqual(['G-single', expect.stringMatching(/which it never saw \(lost update\)/)]);
  expect(edges[0].sentence).toMatch(/began after T\d was acknowledged/);
});

const upTo = (last) => Array.from({ length: last }, (_, at) => at + 1);
const appends = (values) => values.map((value) => `[:append :a ${value}]`).join(' ');
const read = (values) => `[:r :a [${values.join(' ')}]]`;
const withoutFive = upTo(30).filter((value) => value !== 5);
const oneByOne = upTo(30)
  .map((value) => `1 ${appends([value])}`)
  .join('; ');

test.each([
  [
    'a skipped append',
    `1 ${appends(upTo(4))}; 1 ${appends([5, 6])}; 1 ${appends(upTo(30).slice(6))}; 2 ${read(withoutFive)}`,
    /read :a \[[^\]]*4 6 7 /,
  ],
  [
    'two reads that part',
    `${oneByOne}; 2 ${read(upTo(30))}; 3 ${read(withoutFive)}`,
    /as \[… 4 6 7 ….* as \[… 4 5 6 7 …/,
  ],
  [
    'an own append that is missing',
    `1 ${appends(upTo(30))} ${read(withoutFive)}`,
    /as \[… 3 4 6 ….* imply \[… 3 4 5 6 …/,
  ],
])('a long list is not cut at %s', (_, script, gap) => {
  const [history, level] = [parseHistory(Buffer.from(ednOf(script)), 'h.edn'), 'serializable'];
  const anomalies = checkIsolation(history.transactions, level).anomalies.map((each) =>
    reportAnomaly(each, history, ''),
  );
  const report = { file: 'h.edn', transactions: 0, committed: 0, anomalies, warnings: [] };
  const text = stripVTControlCharacters(
    renderHistoryReport({ ...report, levels: [{ level, verdict: 'fail', anomalies }] }),
  );
  expect(text).toMatch(gap);
  expect(text).toMatch(/Notation: "read :a \[.*\]" read key :a as \[.*\]; "append :a \d+" appended \d+ to key :a\./);
});

test('a list that is cut names the elements that matter and that it lacks', () => {
  expect(showList([1, ...upTo(12).slice(2)], new Set([2, 12]))).toMatch(/^\[… .* 11 12; no 2\]$/);
  expect(showList([1, 3], new Set([2]))).toBe('[1 3]');
});

const BROKEN_BY = {
  'G-single': 'snapshot-isolation',
  'G-nonadjacent': 'snapshot-isolation',
  'G2-item': 'serializable',
};

test.each(['serializable', 'strong-snapshot-isolation', 'strong-session-serializable', 'strict-serializable'])(
  'at %s, a cycle is named without real time, or as more than write skew, only if its witness deserves that',
  (level) => {
    let named = 0;
    const property = fc.property(histories('rw-register', { keys: 2 }), (history) => {
      for (const { type, message, transactions } of checkIsolation(history, level).anomalies) {
        if (!(type in BROKEN_BY) || message.endsWith('which it never saw (lost update).')) continue;
        named++;
        expect(holdsByBruteForce(excerptsOf(history, [transactions])[0], BROKEN_BY[type]), type).toBe(false);
      }
    });
    fc.assert(property, { seed: 3, numRuns: Number(process.env.PROPERTY_RUNS ?? 300) });
    expect(named).toBeGreaterThan(10);
  },
);

test('a lost update that rests on real time is named so', () => {
  const lines = [
    ['invoke', 1, '[:r 0 nil] [:w 0 1]'],
    ['invoke', 2, '[:w 0 2]'],
    ['ok', 1, '[:r 0 nil] [:w 0 1]'],
    ['ok', 2, '[:w 0 2]'],
    ['invoke', 3, '[:r 0 nil]'],
    ['ok', 3, '[:r 0 1]'],
  ].map(([type, process, value]) => `{:type :${type}, :process ${process}, :f :txn, :value [${value}]}`);
  const { transactions } = parseHistory(Buffer.from(lines.join('\n')), 'lost.edn');
  expect(checkIsolation(transactions, 'snapshot-isolation').anomalies).toEqual([]);
  expect(checkIsolation(transactions, 'strong-snapshot-isolation').anomalies).toMatchObject([
    { type: 'G-single-realtime', message: expect.stringContaining('(lost update)') },
  ]);
});
