import { expect, test } from 'vitest';
import { spanner as model } from '../../models/spanner';
import { spannerBugs } from '../../models/spanner/bugs';
import { resolveScenario } from '../../src/load/resolve';
import { defineVariant } from '../../src/modelling';
import { everyOrder, script } from '../../src/scripting';
import { simulate } from '../../src/simulate/seed';
import { isThorough, sized } from '../effort';
import { expectPassesWithEveryProbe } from './probes';

const leaderChange = { do: 'disturb', node: 'group-1', fault: 'leader-change' };

/** T1 commits through group-1 alone, commit wait and all. */
const commitOf = (run, owner) =>
  run.proceed(owner).wake('group-1', `completion of ${owner}`).proceed('group-1').proceed(owner);

test('it passes seeds of every workload and fault, and reaches every probe', () =>
  expectPassesWithEveryProbe(model, sized(80, 500)));

test('with clocks beyond the bound it loses real-time order, and nothing else', () => {
  const broken = (level) => {
    const scenario = resolveScenario({ model: model.name, faults: 'clock-beyond-bound', level });
    // In seeds 92 and 110 it is real time that rules out the other deletes which a read may have seen.
    const seeds = [92, 110, ...Array.from({ length: sized(15, 200) }, (_, index) => index + 1)];
    return seeds.map((seed) => ({ seed, ...simulate(scenario, seed).violation })).filter(({ property }) => property);
  };
  const violations = broken('strict-serializable');
  expect(violations.length).toBeGreaterThan(0);
  expect(violations.filter(({ anomaly }) => !anomaly.type.endsWith('-realtime')).map(({ seed }) => seed)).toEqual([]);
  expect(broken('serializable')).toEqual([]);
});

test.each([
  ['no-commit-wait', ['w a', 'r a'], 4, 0],
  ['read-above-safe-time', ['w a', 'r a, r a'], 4, 0],
  ['commit-ts-below-prepare', ['w b, w a', 'r a, r b'], 4, 0],
  ['read-locks-lost-on-leader-change', ['r a, w a', 'w a'], 0, 1],
])('some order shows %s', (name, transactions, epsilon, crashes) => {
  const broken = (model) =>
    everyOrder({ model, transactions, settings: { epsilon } }, { crashes, ticks: 0, expiries: false }).broken;
  expect(broken(spannerBugs.find((each) => each.name === name))).toEqual(['strict-serializable']);
  if (isThorough) expect(broken(model)).toEqual([]);
});

test('a read-only transaction takes no lock, and a later write goes above its snapshot', () => {
  const run = script({ model, transactions: ['r a, r a', 'w a = 1'] });
  run.skew('T1', 4).skew('group-1', -4).begin('T1').call('T1', 'snapshot-read');
  expect(run.row('a').lock).toEqual([]);
  commitOf(run.begin('T2'), 'T2').proceed('T1');
  expect(run.row('a').data).toEqual(['1009: 1']);
  expect(run.reads('T1').map(([, value]) => value)).toEqual([null, null]);
  run.finish();
});

test('the older transaction wounds the younger, whatever their names', () => {
  const run = script({ model, transactions: ['r a, w a = 1', 'r a, w a = 2'] });
  run.begin('T2').call('T2', 'read').tick(1001).begin('T1').proceed('T1');
  expect(run.row('a').lock).toEqual(['T1, to read', 'T2, to read']);
  commitOf(run, 'T2').proceed('T1');
  expect([run.outcome('T1'), run.outcome('T2')]).toEqual(['aborted', 'committed']);
});

test('a younger transaction that has prepared is wounded through its coordinator, with no timeout', () => {
  const run = script({ model, transactions: ['r a, w b = 1', 'r b, w a = 2'] });
  run.begin('T1').call('T1', 'read').begin('T2').proceed('T2').proceed('T1');
  expect(run.row('b').lock).toEqual(['T2, to read']);
  run.proceed('group-2').proceed('T2');
  expect(run.outcome('T2')).toBe('aborted');
  expect(run.finish().final).toEqual({ b: 1 });
});

test('a late copy of a read does not pass for the lock that a leader change lost', () => {
  const race = (variant) => {
    const run = script({ model: variant, transactions: ['r a, w a = 1', 'w a = 2'] });
    run
      .begin('T1')
      .take({ do: 'duplicate', by: 'T1', request: 'read', key: 'a' })
      .call('T1', 'read')
      .take(leaderChange);
    return commitOf(run.begin('T2'), 'T2').deliver('T1', 'read');
  };
  const trusting = defineVariant(model, {
    name: 'trusting',
    summary: '',
    rules: () => ({ holdsReadLock: (group, owner, { key }) => group.peek(key).readers.includes(owner) }),
  });
  expect(race(model).finish().final).toEqual({ a: 2 });
  race(trusting).finish({ breaks: 'strict-serializable' });
});

test('a commit that is logged outlives its client and its coordinator', () => {
  const run = script({ model, transactions: ['w a = 1, w b = 1'] });
  run.begin('T1').proceed('T1').deliver('group-2', 'vote').crash('T1').crash('group-1');
  expect(run.finish().final).toEqual({ a: 1, b: 1 });
});
