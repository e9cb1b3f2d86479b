import { expect, test } from 'vitest';
import { bank } from '../../sims/workloads/bank';
import { counters } from '../../sims/workloads/counters';
import { doctors } from '../../sims/workloads/doctors';
import { checkTimestamps } from '../../src/check/timestamps';
import { resolveScenario } from '../../src/load/resolve';
import { simulate } from '../../src/simulate/seed';

function runs(spec, count = 60) {
  const scenario = resolveScenario(spec);
  return Array.from({ length: count }, (_, seed) => simulate(scenario, seed));
}

test.each([
  [bank, { bug: 'no-write-conflict-check' }],
  [counters, { bug: 'no-write-conflict-check' }],
  [doctors, { level: 'serializable' }],
])('the invariant of $name fires when it should', (workload, spec) => {
  const audited = runs({ ...spec, workload: workload.name }).filter(
    ({ violation }) => violation?.property !== 'progress',
  );
  expect(audited.some(({ history, setup }) => workload.invariants[0].check(history, setup.transactions))).toBe(true);
});

test('write skew is legal at snapshot isolation, and G2-item at serializable', () => {
  const txn = ['r a, r b, w a', 'r a, r b, w b'];
  expect(runs({ txn }).filter(({ violation }) => violation)).toEqual([]);
  const failed = runs({ txn, level: 'serializable' }).filter(({ violation }) => violation);
  expect(new Set(failed.map(({ violation }) => violation.anomaly.type))).toEqual(new Set(['G2-item']));
});

test("Percolator's own invariant fires on a write record without data", () => {
  const properties = runs({ bug: 'commit-skips-lock-check' }, 150).map(({ violation }) => violation?.property);
  expect(properties).toContain('records-have-data');
});

test('a commit timestamp must exceed its start timestamp', () => {
  const transactions = [{ id: 1, outcome: 'committed', startTs: 5, commitTs: 5, accesses: [] }];
  expect(checkTimestamps({ transactions, regression: undefined }).property).toBe('increasing-timestamps');
});
