import { describe, expect, test } from 'vitest';
import { tikv as model } from '../../models/tikv';
import { MODES } from '../../models/tikv/modes';
import { Explorer, explore } from '../../src/explore/explore';
import { everyRenaming } from '../../src/explore/reductions/renaming';
import { resolveScenario } from '../../src/load/resolve';
import { defineVariant } from '../../src/modelling';
import { setupOf } from '../../src/script/scene';
import { everyOrder, script } from '../../src/scripting';
import { simulate } from '../../src/simulate/seed';
import { sized } from '../effort';

const inMode = (mode, transactions, variant = model) => script({ model: variant, settings: { mode }, transactions });

describe.each(MODES)('in %s mode', (mode) => {
  test('seeds of every workload and fault pass', () => {
    const scenario = resolveScenario({ model: 'tikv', set: { mode } });
    for (let seed = 1; seed <= sized(20, 40); seed++)
      expect(simulate(scenario, seed).violation, `seed ${seed}`).toBeUndefined();
  });

  test('every order of a writer and a reader passes, and a writer may crash', () => {
    const scene = { model, settings: { mode }, transactions: ['w a, w b', 'r b'] };
    expect(everyOrder(scene, { crashes: sized(0, 1) }).broken).toEqual([]);
    expect(everyOrder({ ...scene, transactions: ['w a, w b'] }, { crashes: 1 }).broken).toEqual([]);
  });
});

test('a reader pushes a live writer above its snapshot, and does not wait', () => {
  const run = inMode('optimistic', ['w a = 1', 'r a']).begin('T1').proceed('T1', { before: 'commit' });
  expect(run.begin('T2').proceed('T2').reads('T2')).toEqual([['a', null]]);
  const [writer, reader] = run.finish().history.transactions;
  expect(writer.outcome).toBe('committed');
  expect(writer.commitTs).toBeGreaterThan(reader.startTs);
});

test('an async commit is decided by its locks alone', () => {
  const prewriting = () =>
    inMode('async-commit', ['w a = 1, w b = 2'])
      .begin('T1')
      .proceed('T1', { before: 'prewrite' })
      .deliver('T1', 'prewrite', 'a');
  expect(prewriting().deliver('T1', 'prewrite', 'b').crash('T1').finish().final).toEqual({ a: 1, b: 2 });
  expect(prewriting().drop('T1', 'prewrite', 'b').crash('T1').finish().final).toEqual({});
});

test('a pipelined lock is lost with its leader, and its owner then aborts if the key has changed', () => {
  const run = inMode('pipelined', ['w a = 1', 'w a = 2']).begin('T1').proceed('T1', { before: 'prewrite' });
  run.take({ do: 'disturb', node: 'store-1', fault: 'leader-change' }).begin('T2').proceed('T2').proceed('T1');
  expect([run.outcome('T1'), run.outcome('T2')]).toEqual(['aborted', 'committed']);
  expect(run.finish().final).toEqual({ a: 2 });
});

test('an async commit must fence a refused key before it reports an abort', () => {
  const trusting = defineVariant(model, {
    name: 'trusting',
    summary: '',
    rules: () => ({
      // biome-ignore lint/correctness/useYield: the rule is a process that needs no step
      *confirmRefusal() {
        return 'aborted';
      },
    }),
  });
  // T1 meets T2's pessimistic lock, which then goes without leaving a record.
  const scene = { settings: { mix: 72 }, transactions: ['w a', 'l a, abort'] };
  expect(everyOrder({ ...scene, model: trusting }, { duplicates: 1 }).broken).toContain('truthful-outcome');
  expect(everyOrder({ ...scene, model }, { duplicates: 1 }).broken).toEqual([]);
});

test('records-agree fires where no read can tell', () => {
  const backdating = defineVariant(model, {
    name: 'backdating',
    summary: '',
    rules: (base) => ({
      commitKey: (store, draft, key, row, commitTs) => {
        base.commitKey(store, draft, key, row, commitTs);
        if (key === 'b') row.writes = row.writes.map((record) => ({ ...record, ts: record.ts - 0.5 }));
      },
    }),
  });
  expect(inMode('optimistic', ['w a, w b'], backdating).finish({ breaks: 'records-agree' }).violation.message).toBe(
    'The transaction that started at 3 committed a at 4, and b at 3.5.',
  );
});

test('records-agree finds a lost write that a later one has covered', () => {
  const losing = defineVariant(model, {
    name: 'losing',
    summary: '',
    rules: (base) => ({
      commitKey: (store, draft, key, row, commitTs) =>
        key === 'b' && row.lock.owner === 'T1'
          ? base.rollBackKey(store, row, row.lock.startTs, true)
          : base.commitKey(store, draft, key, row, commitTs),
    }),
  });
  const run = inMode('optimistic', ['w a, w b', 'w b'], losing).begin('T1').proceed('T1');
  expect(run.finish({ breaks: 'records-agree' }).violation.message).toBe(
    'The transaction that started at 3 committed a at 4, and was rolled back on b.',
  );
});

test('the explorer takes transactions for symmetric only if they run in the same style', () => {
  const states = (mode, symmetry) =>
    explore(setupOf({ model, settings: { mode }, transactions: ['w a', 'w a'] }), { symmetry }).states;
  expect(states('optimistic', true)).toBeLessThan(states('optimistic', false));
  expect(states('mixed', true)).toBe(states('mixed', false));

  const searched = (mode) => {
    const explorer = new Explorer({ expiries: false });
    const setup = setupOf({ model, settings: { mode }, transactions: ['w a', 'r a'] });
    expect(explorer.explore(setup, everyRenaming(2, ['a']))).toBe(true);
    return explorer.finished.length;
  };
  expect([searched('optimistic'), searched('mixed')]).toEqual([1, 2]);
});
