import { describe, expect, test } from 'vitest';
import { catalogue } from '../../../models';
import { percolator } from '../../../models/percolator';
import { call } from '../../../src/kernel/effects';
import { defineModel, defineVariant, lineageOf } from '../../../src/model/model';
import { generationOf } from '../../../src/model/rules';
import { violationWithBaseFrom } from '../../../src/replay/divergence/find';
import { withStore } from '../../../src/replay/inspect';
import { replay, stepsOf } from '../../../src/replay/replay';
import { toldDivergence, whyNoDivergence } from '../../../src/report/cause/divergence';
import { setupOf } from '../../../src/script/scene';
import { isThorough } from '../../effort';
import { shrunk, unshrunk } from '../../report/failures';

const bugs = catalogue.flatMap((entry) => entry.bugs);
const bugNamed = (name) => bugs.find((bug) => bug.name === name);
const variant = (base, rules, others = {}) => defineVariant(base, { name: 'mine', summary: '', rules, ...others });
const told = (run) => toldDivergence(withStore(run));
const runOf = (model, transactions, level = undefined, steps = []) =>
  replay(setupOf({ model, transactions, level }), steps);

/** The saved case of a bug, on another model. */
function caseOn(bug, model) {
  const run = shrunk(bug);
  return replay({ ...run.setup, model }, stepsOf(run));
}

test.each(bugs.map(({ name }) => name))(
  '%s: a replaced rule is named, and with the base from there on the case passes',
  (bug) => {
    const run = shrunk(bug);
    const { rule, call: first } = withStore(run).divergence;
    expect(lineageOf(bugNamed(bug)).replaced).toContain(rule);
    const subject = { run, generation: generationOf(run.setup.model.rules) - 1 };
    expect(violationWithBaseFrom(subject, first)).toBeUndefined();
    expect(violationWithBaseFrom(subject, Number.POSITIVE_INFINITY).property).toBe(run.violation.property);
    expect(told(run).message).toMatch(/^At step \d+, .*`\w+` .*\. (The|With the) base rule.* would /);
    expect(told(run).message).not.toMatch(/undefined|\[object|NaN/);
  },
);

test.each([
  ['commit-skips-lock-check', /commit of a, `commitPrimaryRow` added write .* would have answered "lock-gone"/],
  ['prewrite-races-read', /`isMemoryLocked` returned false, so store-1 answered .* returned true, .* "memory locked"/],
  ['rollback-leaves-no-record', /`writeRollback` left something out.* have added write "\d+: rollback"/],
  ['commit-ts-before-prewrite', /`prepare` sent the timestamp request.* would have sent prewrite of/],
  ['client-stockpiles-timestamps', /`timestamp` returned \d+ without waiting.* would have sent the timestamp request/],
  ['unlock-before-write-record', /`commitPrimary` sent unlock of a.* would have sent commit of a/],
  ['oracle-forgets-on-restart', /`reserve` left "reserved up to 2" in the server's state.* "reserved up to \d\d+"/],
  ['no-uncertainty-interval', /would have returned 1005, .*"uncertain up to 1005"/],
  ['dead-primary-never-cleaned', /`isAbandoned` returned false.*"undecided".* would have removed .*lock/],
])('%s is told with both behaviours', (bug, sentence) => {
  expect(told(shrunk(bug)).message).toMatch(sentence);
});

test('a process leaves its base at the step where it acts otherwise, and not where it began', () => {
  const run = shrunk('cleanup-after-unknown-commit');
  expect(run.entries[told(run).step - 1].step).toMatchObject({ do: 'timeout', request: 'commit' });
});

describe('differences with no bearing are passed over', () => {
  test('in a long run, where others meet the same wrong rule', () => {
    for (const bug of ['read-ignores-locks', 'commit-ts-before-prewrite']) {
      const run = unshrunk(bug);
      const { by } = run.entries[told(run).step - 1].step;
      expect(run.violation.transactions.map((id) => `T${id}`)).toContain(by);
    }
  });

  test('where another replaced rule differs first, and harmlessly', () => {
    const both = variant(percolator, (base) => ({
      commitPrimaryRow: bugNamed('commit-skips-lock-check').rules.commitPrimaryRow,
      lockRow: (tablet, row, request) => ({ ...base.lockRow(tablet, row, request), remark: 'new' }),
    }));
    expect(told(caseOn('commit-skips-lock-check', both)).rule).toBe('commitPrimaryRow');
  });
});

describe('a variant of a variant', () => {
  const harmless = (base) => ({ readRow: (...args) => ({ ...base.readRow(...args), remark: 'new' }) });
  const blind = (base) => ({ readRow: (tablet, row, ts) => base.readRow(tablet, { ...row, lock: null }, ts) });

  test('is blamed for its own rule', () => {
    const run = caseOn('read-ignores-locks', variant(variant(percolator, harmless), blind));
    expect(told(run)).toEqual(told(shrunk('read-ignores-locks')));
  });

  test("is blamed for its base's, if that fails too", () => {
    const run = caseOn('commit-skips-lock-check', variant(bugNamed('commit-skips-lock-check'), harmless));
    expect(told(run)).toEqual(told(shrunk('commit-skips-lock-check')));
  });
});

test('a model that was spread from another is a variant of it', () => {
  const spread = defineModel({ ...percolator, rules: { ...percolator.rules, isAbandoned: () => false } });
  expect(told(caseOn('dead-primary-never-cleaned', spread)).rule).toBe('isAbandoned');
});

test('a rule may be a plain value', () => {
  const { rules } = percolator;
  const readRow = (tablet, row, ts) => rules.readRow(tablet, tablet.rules.minds ? row : { ...row, lock: null }, ts);
  const base = defineModel({ ...percolator, rules: { ...rules, readRow, minds: true } });
  const run = caseOn(
    'read-ignores-locks',
    variant(base, () => ({ minds: false })),
  );
  expect(told(run).message).toMatch(/`minds` returned false.* would have returned true.*locked by T1/);
});

test('a rule that throws is held against one that does not', () => {
  const rules = () => ({
    commitRow() {
      throw new Error('no');
    },
  });
  const run = runOf(variant(percolator, rules), ['w a']);
  expect(told(run).step).toBe(run.entries.length);
  expect(told(run).message).toMatch(/`commitRow` threw Error: no\. The base rule would have .*added write/);
});

test.runIf(isThorough)(
  "what only the audit's trial of a key meets is found there, be it an exception or an endless loop",
  () => {
    const inTrial = (rules) => runOf(variant(percolator, rules), ['r a']);
    const thrown = inTrial(() => ({ lockRow() {} }));
    expect(thrown.violation.property).toBe('model-error');
    expect(told(thrown).message).toMatch(
      /newcomer's prewrite of a, `lockRow` returned nothing.* answered "prewritten"/,
    );
    const stuck = inTrial((base) => ({
      commitPrimaryRow: () => 'lock-gone',
      readRow: (...args) => ({ ...base.readRow(...args), remark: 1 }),
    }));
    expect(stuck.violation.property).toBe('progress');
    expect(told(stuck).message).toMatch(/newcomer's commit of a, `commitPrimaryRow` answered "lock-gone"/);
  },
);

test('a rule that gives a single call, and no generator, is followed to its end', () => {
  const commitPrimary = ({ cluster }, { primary: key, startTs }) =>
    call(cluster.tabletOf(key), { type: 'refresh', key, startTs });
  const run = runOf(
    variant(percolator, () => ({ commitPrimary })),
    ['w a'],
  );
  expect(told(run).message).toMatch(/`commitPrimary` sent refresh of a.* would have sent commit of a/);
});

test("a loop among the run's own steps is blamed in its first round, although no step ended the lease", () => {
  const forgetful = variant(percolator, () => ({ *rollBack() {}, isAbandoned: () => false }));
  const steps = [
    { do: 'begin', by: 'T1' },
    ...['deliver', 'reply'].map((action) => ({ do: action, by: 'T1', request: 'timestamp' })),
    ...['deliver', 'timeout'].map((action) => ({ do: action, by: 'T1', request: 'prewrite', key: 'a' })),
  ];
  const run = runOf(forgetful, ['w a', 'r a'], undefined, steps);
  expect(run.entries.length).toBeGreaterThan(300);
  expect(told(run)).toMatchObject({ rule: 'isAbandoned', step: expect.toSatisfy((step) => step < 30) });
});

test('no rule is blamed for what the base does too, nor is a model that has no base', () => {
  const steps = ['T1', 'T2'].map((by) => ({ do: 'begin', by }));
  const skew = (model) => withStore(runOf(model, ['r a, w b', 'r b, w a'], 'serializable', steps));
  expect(whyNoDivergence(skew(bugNamed('read-ignores-locks')))).toMatch(/fail with the base rules too/);
  expect(skew(percolator).divergence).toBeUndefined();
});
