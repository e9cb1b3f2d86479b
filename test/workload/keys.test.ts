import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { percolator } from '../../models/percolator';
import { drawPlan } from '../../src/database/plan';
import { familiesOf } from '../../src/explore/small-setups';
import { survey } from '../../src/explore/survey';
import { guarded } from '../../src/load/guarded-workload';
import { resolveScenario } from '../../src/load/resolve';
import { script } from '../../src/scripting';
import { drawSetup } from '../../src/simulate/draw';
import { simulate } from '../../src/simulate/seed';
import { investigate } from '../../src/sweep/investigate';
import { keysOf } from '../../src/workload/operations';

const SEEDS = Array.from({ length: 12 }, (_, index) => index + 1);
const SMALL = { clients: 3, transactions: 9 };
const BOUNDS = { crashes: 0, drops: 0, duplicates: 0, reduce: true };

function scenarioOf({ model, workload, set, ...spec }) {
  const [isOwnModel, isOwnWorkload] = [typeof model === 'object', typeof workload === 'object'];
  return {
    ...resolveScenario({ ...spec, ...(!isOwnModel && { model }), ...(!isOwnWorkload && { workload }) }),
    ...(isOwnModel && { model }),
    ...(isOwnWorkload && { workloads: [guarded(workload)] }),
    settings: set ?? {},
  };
}

const signUps = {
  name: 'sign-ups',
  transaction: ({ random }) => [{ op: 'claim', key: `user/${random.between(1, 2)}`, value: random.pick(['x', 'y']) }],
  operations: {
    *claim(store, { key, value }) {
      if ((yield* store.read(`email/${value}`)) !== null) return;
      yield* store.write(`email/${value}`, key);
      yield* store.write(key, value);
    },
  },
};

test.each(catalogue.map(({ model }) => model.name))('%s runs a workload that names and makes up keys', (model) => {
  const scenario = scenarioOf({ model, workload: signUps, set: SMALL });
  expect(drawSetup(scenario, 1).keys).toEqual(['email/x', 'email/y', 'user/1', 'user/2']);
  for (const seed of SEEDS) expect(simulate(scenario, seed).violation).toBeUndefined();
});

test('searches, scripts and databases get those keys too', () => {
  const scenario = scenarioOf({ workload: signUps, set: { initial: 'absent' } });
  expect(survey(scenario, BOUNDS)).toMatchObject({ complete: true, failure: undefined });
  const transactions = [[{ op: 'claim', key: 'user/2', value: 'x' }]];
  const { final } = script({ model: percolator, workload: signUps, transactions }).finish();
  expect(final).toEqual({ 'email/x': 'user/2', 'user/2': 'x' });
  expect(drawPlan(scenario.workloads[0], { ...SMALL, keys: 2 }, false, 1).keys).toContain('email/x');
});

test('a failure shrinks, and keeps the keys that its operations make up', () => {
  const scenario = scenarioOf({ bug: 'no-write-conflict-check', workload: signUps, set: { initial: 'absent' } });
  const seed = Array.from({ length: 500 }, (_, index) => index + 1).find((each) => simulate(scenario, each).violation);
  const { setup, violation } = investigate(scenario, seed, simulate(scenario, seed).violation.property);
  expect(setup.transactions).toHaveLength(2);
  expect(violation.property).toBe('first-committer-wins');
});

test('listed keys are drawn from, and hold data, whether or not they are used', () => {
  const keys = (count) => Array.from({ length: count }, (_, index) => `user/${count - index}`);
  const workload = { name: 'users', keys, initial: (key) => key, transaction: ({ key }) => [{ op: 'r', key: key() }] };
  const setup = drawSetup(scenarioOf({ workload, set: { keys: 3, transactions: 1 } }), 1);
  expect([...setup.initial.values()]).toEqual(['user/1', 'user/2', 'user/3']);
  expect(setup.keys).toContain(setup.transactions[0].operations[0].key);
});

test('a key that only another order makes up is blamed on the workload', () => {
  const workload = {
    name: 'late',
    operations: {
      *note(store) {
        yield* store.write(`saw/${yield* store.read('a')}`);
      },
    },
  };
  const run = script({ model: percolator, workload, transactions: [[{ op: 'note' }], 'w a = 7'] });
  expect(() => run.begin('T2').proceed('T2').finish()).toThrow(/T1 touches "saw\/7".*list it in the keys/);
});

const groupOf = (key, { groups }) => key.charCodeAt(0) % groups;

/** Percolator, but it throws if a transaction spans groups. */
const grouped = (base = percolator) => ({
  ...base,
  name: 'grouped',
  groupOf,
  settings: [...base.settings, { name: 'groups', summary: '', default: 1, draw: (random) => random.between(2, 3) }],
  deploy(blueprint) {
    const deployment = base.deploy(blueprint);
    return { ...deployment, cluster: { ...deployment.cluster, groups: blueprint.settings.groups } };
  },
  *begin(client, name) {
    const transaction = yield* base.begin(client, name);
    const groups = new Set();
    for (const method of ['get', 'set', 'scan']) {
      const original = transaction[method].bind(transaction);
      transaction[method] = (key, other) => {
        if (groups.add(groupOf(key, client.cluster)).size > 1) throw new Error('spanned');
        return original(key, other);
      };
    }
    return transaction;
  },
});

test.each(['registers', 'list-append', 'bank', 'counters', 'doctors'])(
  '%s and the audit keep to groups',
  (workload) => {
    const scenario = scenarioOf({ model: grouped(), workload, set: { ...SMALL, keys: 6 } });
    for (const seed of SEEDS) {
      const { violation, history } = simulate(scenario, seed);
      expect(violation).toBeUndefined();
      expect(history.transactions.at(-1).accesses).toHaveLength(6);
    }
  },
);

test('one group draws the transactions that any other model meets', () => {
  const drawn = (options) => drawSetup(scenarioOf(options), 5).transactions;
  expect(drawn({ model: grouped(), set: { groups: 1 } })).toEqual(drawn({}));
});

test('a bug is still found, and shrinks within the groups', () => {
  const bug = catalogue[0].bugs.find(({ name }) => name === 'read-ignores-locks');
  const scenario = scenarioOf({ model: grouped(bug) });
  const seed = SEEDS.find((each) => simulate(scenario, each).violation);
  const { violation, setup } = investigate(scenario, seed, simulate(scenario, seed).violation.property);
  expect(violation.property).not.toBe('model-error');
  expect(setup.transactions.length).toBeLessThanOrEqual(3);
});

test('given transactions choose among drawn settings, and are refused under fixed ones', () => {
  const txn = ['r a, w b'];
  expect(drawSetup(scenarioOf({ model: grouped(), txn }), 1).settings.groups).toBe(1);
  expect(drawSetup(scenarioOf({ model: grouped(), txn: ['w a', 'w b'] }), 1).settings.groups).toBeGreaterThan(1);
  const fixed = scenarioOf({ model: grouped(), txn, set: { groups: 2 } });
  expect(() => simulate(fixed, 1)).toThrow(/T1 touches a and b, but .* one group/);
  expect(() => survey(fixed, BOUNDS)).toThrow(/T1 touches a and b/);
});

test('the small workloads are those within groups, none left to a swap of keys', () => {
  const scenario = scenarioOf({
    model: grouped(),
    set: { groups: 2, keys: 3, transactions: 1, initial: 'absent' },
  });
  const families = [...familiesOf(scenario)];
  const spans = families.map(({ setup }) => keysOf([setup.transactions[0].operations]).join(''));
  expect(new Set(spans)).toEqual(new Set(['a', 'b', 'c', 'ac']));
  expect(families.flatMap(({ renamings }) => renamings).every(({ keys }) => keys.size === 0)).toBe(true);
  const apart = scenarioOf({ model: grouped(), txn: ['r a, w a', 'w b'], set: { groups: 2 } });
  expect(survey(apart, BOUNDS)).toMatchObject({ complete: true, failure: undefined });
});
