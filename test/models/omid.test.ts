import { expect, test } from 'vitest';
import { omid as model } from '../../models/omid';
import { omidBugs } from '../../models/omid/bugs';
import { defineVariant } from '../../src/modelling';
import { everyOrder, script } from '../../src/scripting';
import { expectPassesWithEveryProbe } from './probes';

const transactions = ['w a = 1', 'r a'];

/** T1 has its commit timestamp, and the oracle's write of it is on its way. */
const decided = (variant = model) =>
  script({ model: variant, transactions }).begin('T1').proceed('T1', { before: 'commit' }).deliver('T1', 'commit');
const failedOver = (variant = model) =>
  decided(variant).take({ do: 'disturb', node: 'oracle', fault: 'oracle-failover' });

test('it passes seeds of every workload and fault, and reaches every probe', () => expectPassesWithEveryProbe(model));

test('every order with a crash or a failover passes', () => {
  expect(everyOrder({ model, transactions }, { crashes: 1 }).broken).toEqual([]);
});

test.each([
  ['start-before-commit-persisted', transactions, 'snapshot-read'],
  ['shadow-cell-not-reread', transactions, 'snapshot-read'],
  ['low-watermark-ignored', ['w a, w b', 'w a'], 'first-committer-wins'],
])('some order shows %s', (name, transactions, property) => {
  const bug = omidBugs.find((each) => each.name === name);
  expect(everyOrder({ model: bug, transactions }).broken).toContain(property);
});

test('a dead writer holds nobody up', () => {
  const run = script({ model, transactions }).begin('T1').proceed('T1', { before: 'commit' }).crash('T1');
  expect(run.begin('T2').proceed('T2').outcome('T2')).toBe('committed');
  expect(run.reads('T2')).toEqual([['a', null]]);
});

test('a small conflict map aborts a transaction that conflicts with nothing', () => {
  const outcome = (conflictMapSize) => {
    const run = script({ model, transactions: ['w a, w b', 'w c'], settings: { conflictMapSize } });
    run.begin('T2').proceed('T2', { before: 'commit' }).begin('T1').proceed('T1').proceed('oracle');
    run.finish();
    return run.outcome('T2');
  };
  expect([outcome(1), outcome(3)]).toEqual(['aborted', 'committed']);
});

test("a reader's invalidation beats a deposed oracle's write", () => {
  const run = failedOver().begin('T2').proceed('T2').proceed('oracle');
  expect(run.finish().final).toEqual({});
  expect(run.outcome('T1')).toBe('aborted');
});

test('a client that finds its commit in the table has to leave the entry there', () => {
  const race = (variant) => {
    const run = failedOver(variant).begin('T2').proceed('T2', { before: 'invalidate' });
    return run.proceed('oracle').proceed('T1').proceed('T2');
  };
  const tidy = defineVariant(model, {
    name: 'tidy',
    summary: '',
    rules: (base) => ({
      *settle(client, writes) {
        const outcome = yield* base.settle(client, writes);
        yield* base.complete(client, { ...writes, commitTs: 2 });
        return outcome;
      },
    }),
  });
  expect(race(model).reads('T2')).toEqual([['a', 1]]);
  race(tidy).finish({ breaks: 'snapshot-read' });
});
