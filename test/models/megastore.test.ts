import { expect, test } from 'vitest';
import { megastore as model } from '../../models/megastore';
import { megastoreBugs } from '../../models/megastore/bugs';
import { defineVariant } from '../../src/modelling';
import { everyOrder, script } from '../../src/scripting';
import { expectPassesWithEveryProbe } from './probes';

const transactions = ['w a = 1', 'r a'];
const bug = (name) => megastoreBugs.find((each) => each.name === name);
const variant = (rules) => defineVariant(model, { name: 'variant', summary: '', rules });

/** The leader, replica-3, has accepted T1's entry, and the other two are being asked. */
const led = (scene = {}) =>
  script({ model, transactions, ...scene })
    .begin('T1')
    .proceed('T1', { before: 'accept' })
    .call('T1', 'accept', 'replica-3');

/** T1's entry has won without replica-1, which is every client's local one. */
const missed = (scene) =>
  led(scene).call('T1', 'accept', 'replica-2').drop('T1', 'accept', 'replica-1').timeout('T1', 'accept', 'replica-1');

test('it passes seeds of every workload and fault, and reaches every probe', () => expectPassesWithEveryProbe(model));

test('every order of a writer and a reader passes, but not without catching up', () => {
  expect(everyOrder({ model, transactions }).broken).toEqual([]);
  expect(everyOrder({ model: bug('current-read-skips-catch-up'), transactions }).broken).not.toEqual([]);
});

test('writers of different keys conflict within a group, and not across groups', () => {
  const outcomes = (groups) => {
    const run = led({ transactions: ['w a', 'w b'], settings: { groups } });
    run.begin('T2').proceed('T2', { before: 'accept' }).proceed('T1').finish();
    return [run.outcome('T1'), run.outcome('T2')];
  };
  expect(outcomes(1)).toEqual(['committed', 'aborted']);
  expect(outcomes(2)).toEqual(['committed', 'committed']);
});

test('a write that a replica missed is acknowledged only once that replica is invalidated', () => {
  const run = missed();
  expect(run.outcome('T1')).toBe('unfinished');
  expect(run.call('T1', 'invalidate').outcome('T1')).toBe('committed');
  expect(run.begin('T2').proceed('T2').reads('T2')).toEqual([['a', 1]]);
});

test("a reader finishes a dead writer's entry", () => {
  const run = led().call('T1', 'accept', 'replica-1').crash('T1').begin('T2').proceed('T2');
  expect(run.reads('T2')).toEqual([['a', 1]]);
  expect(run.finish().final).toEqual({ a: 1 });
});

test("a reader's no-op shuts out an entry that only the leader has accepted", () => {
  const run = led().crash('coordinator-1').restart('coordinator-1').begin('T2').call('T2', 'query');
  run.call('T2', 'position', 'replica-3').call('T2', 'position', 'replica-1').proceed('T2').proceed('T1');
  expect(run.finish().final).toEqual({});
  expect(run.outcome('T1')).toBe('aborted');
});

test.each([
  ['a later invalidation', (run) => run],
  ['a restart', (run) => run.crash('coordinator-1').restart('coordinator-1')],
])('a late validation does not undo %s', (_, afterwards) => {
  const lastRead = (tried) => {
    const run = script({ model: tried, transactions: [...transactions, 'r a'] });
    run.crash('coordinator-1').restart('coordinator-1').begin('T2').proceed('T2', { before: 'validate' });
    run.begin('T1').proceed('T1', { before: 'accept' }).call('T1', 'validate');
    run.call('T1', 'accept', 'replica-3').call('T1', 'accept', 'replica-2');
    run.drop('T1', 'accept', 'replica-1').timeout('T1', 'accept', 'replica-1').call('T1', 'invalidate');
    return afterwards(run).call('T2', 'validate').begin('T3').proceed('T3').reads('T3');
  };
  expect(lastRead(model)).toEqual([['a', 1]]);
  expect(lastRead(variant(() => ({ mayValidate: () => true })))).toEqual([['a', null]]);
});

test('replicas-agree fires where no read can tell', () => {
  const misremembering = variant((base) => ({
    applyEntry: (replica, slot, entry) =>
      base.applyEntry(replica, slot, replica.name === 'replica-2' ? { ...entry, owner: null } : entry),
  }));
  expect(led({ model: misremembering }).finish({ breaks: 'replicas-agree' }).violation.message).toBe(
    "At position 1, replica-1 has T1's entry, and replica-2 has a different one, a no-op.",
  );
});
