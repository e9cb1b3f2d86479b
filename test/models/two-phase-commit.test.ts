import { expect, test } from 'vitest';
import { twoPhaseCommit as model } from '../../models/two-phase-commit';
import { twoPhaseCommitBugs } from '../../models/two-phase-commit/bugs';
import { defineVariant } from '../../src/modelling';
import { everyOrder, script } from '../../src/scripting';
import { sized } from '../effort';
import { expectPassesWithEveryProbe } from './probes';

const transactions = ['w a = 1, w b = 2', 'r a'];

const prepared = (variant = model) =>
  script({ model: variant, transactions })
    .begin('T1')
    .deliver('T1', 'commit')
    .proceed('coordinator', { before: 'log-decision' });

test('it passes seeds of every workload and fault, and reaches every probe', () =>
  expectPassesWithEveryProbe(model, sized(150, 400)));

test('every order with a crash passes, and the bug does not', () => {
  expect(everyOrder({ model, transactions }, { crashes: 1 }).broken).toEqual([]);
  expect(everyOrder({ model: twoPhaseCommitBugs[0], transactions }).broken).toContain('atomicity');
});

test('a logged commit survives a crash of the coordinator and of a participant', () => {
  const run = prepared().deliver('coordinator', 'log-decision').crash('coordinator').crash('tablet-2');
  expect(run.begin('T2').idle(100).outcome('T2')).toBe('unfinished');
  expect(run.row('b')).toEqual({ data: [], lock: ['T1, to write'], prepared: ['2'] });
  expect(run.finish().final).toEqual({ a: 1, b: 2 });
});

test('an inquiry that beats the decision aborts the transaction everywhere', () => {
  const run = prepared().crash('tablet-1').restart('tablet-1').proceed('tablet-1').proceed('coordinator');
  expect(run.reply('T1', 'commit').outcome('T1')).toBe('aborted');
  expect(run.finish().final).toEqual({});
});

test('a repeated prepare does not apply a write twice', () => {
  const prepare = { by: 'coordinator', request: 'prepare', to: 'tablet-1' };
  const run = script({ model, transactions: ['w a = 1'] })
    .begin('T1')
    .deliver('T1', 'commit');
  run.take({ do: 'duplicate', ...prepare }).call('coordinator', 'prepare');
  run
    .call('coordinator', 'log-decision')
    .call('coordinator', 'decision')
    .take({ do: 'deliver', ...prepare, copy: true });
  expect(run.row('a')).toEqual({ data: ['1'], lock: [], prepared: [] });
});

test('participants-agree fires where no read can tell', () => {
  const misremembering = defineVariant(model, {
    name: 'misremembering',
    summary: '',
    rules: (base) => ({
      obey(participant, owner, decision) {
        base.obey(participant, owner, decision);
        participant.durable.finished[owner] = 'aborted';
      },
    }),
  });
  expect(prepared(misremembering).finish({ breaks: 'participants-agree' }).violation.message).toBe(
    'tablet-1 aborted T1, which the coordinator committed.',
  );
});
