import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../cli';
import { project } from '../load/project';

// Users' definitions are checked by code that is required late, so these come from the build.
const {
  defineFaultProfile,
  defineModel,
  defineVariant,
  defineWorkload,
  explore,
  percolator,
  ready,
  replay,
  run,
  sweep,
  withObservers,
} = createRequire(__filename)('../../dist/src');

const variant = (rules, more = {}, base = percolator) =>
  defineVariant(base, { name: 'mine', summary: '', rules, ...more });
const keeping = (rule) => (base) => ({ [rule]: (...args) => base[rule](...args) });
const QUICK = { seeds: 3, faults: 'none', set: { transactions: 6 } };
const COUNTERS = { ...QUICK, workload: 'counters' };
const IDLE = 'the replaced rule isListed was never called, so it was not tested';
const NO_WRITE = 'no write was ever committed, so there was nothing to check';
const doubting = (doubt) => ({
  verdict: 'inconclusive',
  warnings: expect.arrayContaining([expect.stringContaining(doubt)]),
});

describe('a replaced rule that is never called', () => {
  const listing = variant(keeping('isListed'));
  const spread = { ...percolator, rules: { ...percolator.rules, ...keeping('isListed')(percolator.rules) } };

  test.each([
    ['a variant', listing],
    ['a variant of a variant', variant(keeping('readRow'), {}, listing)],
    ['a spread', spread],
    ['a spread given to defineModel', defineModel(spread)],
    ['a variant of a spread', variant(keeping('readRow'), {}, spread)],
  ])('makes %s inconclusive, until it is called', async (_, model) => {
    const idle = { ...doubting(IDLE), rules: { isListed: 0 } };
    expect(await sweep({ model, ...COUNTERS })).toMatchObject(idle);
    expect(await explore({ model, txn: ['r a, w a'] })).toMatchObject(idle);
    const scanning = { model, txn: ['s a..b, r a, w a'] };
    expect((await sweep({ ...scanning, ...QUICK })).verdict).toBe('pass');
    expect((await explore(scanning)).verdict).toBe('pass');
  });

  test('is not one that is handed back unchanged, or reached through `base`', async () => {
    expect((await sweep({ model: variant((base) => ({ ...base })), ...COUNTERS })).verdict).toBe('pass');
    const outer = (base) => ({
      readRow(tablet, ...args) {
        base.isListed(tablet.peek('a'), 0);
        return base.readRow(tablet, ...args);
      },
    });
    const model = variant(
      outer,
      {},
      variant(() => ({ isListed: () => true })),
    );
    expect((await sweep({ model, txn: ['r a, w a'], ...QUICK })).verdict).toBe('pass');
  });

  test("is noticed under a workload's `equip`, even one that covers it up", async () => {
    const writing = (equip) =>
      defineWorkload({ name: 'w', summary: '', transaction: ({ key }) => [{ op: 'w', key: key() }], equip });
    const observed = { ...QUICK, workload: writing(withObservers({ observers: [] })) };
    expect(await sweep({ model: listing, ...observed })).toMatchObject(doubting(IDLE));
    const locking = variant(keeping('lockRow'));
    expect((await sweep({ model: locking, ...observed })).verdict).toBe('pass');
    const covering = writing((model) => ({ ...model, rules: { ...model.rules, lockRow: percolator.rules.lockRow } }));
    expect(await sweep({ model: locking, ...QUICK, workload: covering })).toMatchObject(
      doubting('rule lockRow was never'),
    );
  });
});

test('rules are counted once for each seed, though some seeds are run again', async () => {
  const options = { txn: ['w a'], faults: 'none' };
  const { rules, seeds } = await sweep({ ...options, seeds: { first: 63, last: 66 } });
  // The audit commits too.
  expect([rules.commit, rules.isListed]).toEqual([2 * seeds, 0]);
});

test('no committed write is inconclusive, unless none was asked for', async () => {
  const operations = [{ op: 'w', key: 'a' }, { op: 'abort' }];
  const workload = { name: 'aborts', summary: '', transaction: () => operations, explored: [operations] };
  expect(await sweep({ workload, ...QUICK })).toMatchObject(doubting(NO_WRITE));
  expect(await explore({ workload })).toMatchObject(doubting(NO_WRITE));
  const model = {
    ...percolator,
    *begin(client, name) {
      const transaction = yield* percolator.begin(client, name);
      return name === 'T1' ? Object.assign(transaction, { set: () => ready('aborted') }) : transaction;
    },
  };
  expect(await sweep({ model, txn: ['w a'], ...QUICK })).toMatchObject(doubting(NO_WRITE));
  expect(await explore({ model, txn: ['w a'] })).toMatchObject(doubting(NO_WRITE));
  const txn = ['w a, abort', 'r a'];
  expect([(await sweep({ txn, ...QUICK })).verdict, (await explore({ txn })).verdict]).toEqual(['pass', 'pass']);
});

test('a write that outlived its client was committed', async () => {
  const options = { txn: ['w a'], faults: { name: 'deaths', always: ['client-crash'], intensity: 5 } };
  const seed = Array.from({ length: 60 }, (_, index) => index + 1).find((seed) => {
    const [writer, audit] = run({ ...options, seed }).history.transactions;
    return writer.outcome === 'unknown' && audit.accesses[0].value === 11;
  });
  expect(await sweep({ ...options, seeds: { first: seed, last: seed } })).toMatchObject({
    verdict: 'pass',
    committed: 0,
  });
});

test.each([
  ['x writes { a: 1 }', { operations: { x: (store) => store.write('a', { a: 1 }) } }],
  ['x writes NaN', { operations: { x: (store) => store.write('a', Number.NaN) } }],
  ['x writes [ [Array] ]', { operations: { x: (store) => store.write('a', [[1]]) } }],
  ['initial() gives Promise', { operations: { x: (store) => store.read('a') }, initial: () => Promise.resolve(1) }],
])('what is no value is refused, and not blamed on the model: %s', (message, parts) => {
  const workload = { name: 'w', summary: '', transaction: () => [{ op: 'x', key: 'a' }], ...parts };
  expect(() => run({ workload, faults: 'none' })).toThrow(message);
});

test('clocks beyond the bound test nothing in a model that reads none', async () => {
  const beyond = { ...QUICK, faults: 'clock-beyond-bound', level: 'snapshot-isolation' };
  expect(await sweep(beyond)).toMatchObject(doubting('the fault clock-beyond-bound never struck'));
  expect((await sweep({ ...beyond, model: 'spanner' })).verdict).toBe('pass');
});

describe('misspellings', () => {
  const withServers = (change) => ({
    ...percolator,
    deploy(blueprint) {
      const deployment = percolator.deploy(blueprint);
      return { ...deployment, servers: deployment.servers.map((server) => ({ ...server, ...change })) };
    },
  });
  const none = () => ({});

  test.each([
    ['slip for invariants', { ...percolator, invariant: [] }],
    ['slip for assumesAway', { ...percolator, assumes_away: [] }],
    ['slip for invariants', variant(none, { invariant: [] })],
    ['slip for promise', variant(none, {}, variant(none, { promsie: 'serializable' }))],
    ['settings, which defineVariant ignores', variant(none, { settings: [] })],
    ['readRow, which defineVariant ignores', variant(none, { readRow() {} })],
    ['slip for applies', variant(none, { probes: [{ name: 'p', applys: () => true }] })],
    ['slip for handled', variant(none, { probes: [{ name: 'p', crashDuring: { request: 'get', handeld: true } }] })],
    ['slip for draw', { ...percolator, settings: percolator.settings.map((each) => ({ ...each, draws: 1 })) }],
    ['slip for recover', withServers({ recovers() {} })],
    ['slip for jobs', { ...percolator, deploy: (blueprint) => ({ ...percolator.deploy(blueprint), job: [] }) }],
  ])('a near miss is inconclusive: %s', async (doubt, model) => {
    const scenario = { model, txn: ['w a'] };
    for (const result of [run(scenario), await sweep({ ...scenario, ...QUICK }), await explore(scenario)])
      expect(result).toMatchObject(doubting(doubt));
  });

  test('so is an idle rule that is nearly a real one, but not fields and rules of your own', async () => {
    const adding = (rule) => ({
      ...withServers({ zone: 1 }),
      author: 'me',
      rules: { ...percolator.rules, [rule]() {} },
    });
    expect(await sweep({ model: adding('readRows'), ...COUNTERS })).toMatchObject(doubting('slip for readRow'));
    expect((await sweep({ model: adding('compact'), ...COUNTERS })).verdict).toBe('pass');
  });

  test('nor does it let a saved case pass', () => {
    const saved = JSON.parse(readFileSync(join(ROOT, 'sims/saved/commit-ts-before-prewrite.json'), 'utf8'));
    const file = join(
      project({
        'case.json': JSON.stringify({ ...saved, bug: undefined, property: undefined, transactions: [], steps: [] }),
      }),
      'case.json',
    );
    expect(replay(file).verdict).toBe('pass');
    expect(replay(file, { model: { ...percolator, invariant: [] } })).toMatchObject(doubting('slip for invariants'));
  });

  const workload = { name: 'w', summary: '', transaction: () => [] };
  test.each([
    ['the nearest is readRow', () => variant(() => ({ readRows() {} }))],
    ['the nearest is invariants', () => defineWorkload({ ...workload, invariant: [] })],
    ['chek looks like a slip', () => defineWorkload({ ...workload, invariants: [{ name: 'i', chek() {} }] })],
    ['slip for key', () => defineWorkload({ ...workload, explored: [[{ op: 'w', keys: 'a' }]] })],
    ['the nearest is key', () => run({ workload: { ...workload, transaction: () => [{ op: 'w', keys: 'a' }] } })],
    ['the nearest is always', () => defineFaultProfile({ name: 'f', summary: '', allways: [] })],
    ['the nearest is seed', () => run({ sede: 1 })],
    ['chek looks like a slip', () => run({ model: variant(none, { invariants: [{ name: 'i', chek() {} }] }) })],
  ])('is refused: %s', (message, define) => expect(define).toThrow(message));
});

test('a variant can set its promise, and add invariants and probes', async () => {
  const none = () => ({});
  const serializable = variant(none, { promise: 'serializable' });
  const skew = { txn: ['r a, w b', 'r b, w a'], ...QUICK, shrink: false };
  expect((await sweep({ model: serializable, ...skew })).failures).toMatchObject([{ property: 'serializable' }]);
  const broken = variant(none, { invariants: [{ name: 'never', check: () => 'It broke.' }] });
  expect(broken.invariants.map(({ name }) => name)).toEqual([
    'records-have-data',
    'writers-take-turns',
    'locks-have-data',
    'oracle-bound-never-falls',
    'never',
  ]);
  expect((await sweep({ model: broken, ...QUICK, shrink: false })).failures).toMatchObject([
    { property: 'never', count: 3 },
  ]);

  const bare = { ...percolator, probes: [] };
  const probing = (applies) => ({
    model: variant(none, { probes: [{ name: 'rare', applies: () => applies }] }, bare),
    ...COUNTERS,
  });
  const warnings = ['the probe "rare" was never reached'];
  expect(await sweep(probing(true))).toMatchObject({ verdict: 'pass', warnings });
  expect(await sweep({ ...probing(true), requireProbes: true })).toMatchObject({ verdict: 'inconclusive', warnings });
  expect((await sweep({ ...probing(false), requireProbes: true })).verdict).toBe('pass');
});

const rejection = () => Promise.reject(new Error('no'));
const checking = (check) => variant(() => ({}), { invariants: [{ name: 'mine', check }] });

test.each([
  ['mine must return a sentence if it is broken, and otherwise undefined, not true', checking(() => true)],
  ['not false', checking(() => false)],
  ["not ''", checking(() => '')],
  ['assumptions: expected array', { ...percolator, assumptions: 'One sentence.' }],
  ['mine returned a promise', checking(rejection)],
  ['cannot be async', checking(async () => undefined)],
  ['the rule readRow returned a promise', variant(() => ({ readRow: rejection }))],
  ['the rule get returned a promise', variant(() => ({ get: () => Promise.resolve(null) }))],
  [
    'the rule get returned a promise',
    variant(() => ({
      *get() {
        yield* ready(undefined);
        return rejection();
      },
    })),
  ],
  ['the rule get returned a promise', { ...percolator, rules: { ...percolator.rules, async *get() {} } }],
])("a user's mistake is named by every driver: %s", async (message, model) => {
  const scenario = { model, txn: ['r a, w a'] };
  expect(() => run({ ...scenario, faults: 'none' })).toThrow(message);
  await expect(sweep({ ...scenario, ...QUICK })).rejects.toThrow(message);
  await expect(explore(scenario)).rejects.toThrow(message);
});
