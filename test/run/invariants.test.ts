import { describe, expect, test } from 'vitest';
import { explore } from '../../src/explore/explore';
import {
  call,
  defineModel,
  defineVariant,
  defineWorkload,
  neverFalls,
  percolator,
  ready,
  script,
} from '../../src/index';
import { Trace } from '../../src/kernel/trace';
import { resolveScenario } from '../../src/load/resolve';
import { replay, stepsOf } from '../../src/replay/replay';
import { plainSetup } from '../../src/run/scenario';
import { simulate } from '../../src/simulate/seed';

/** A read visits the room that its key names, and leaves again. Nothing else is stored. */
const rooms = (...invariants) =>
  defineModel({
    name: 'rooms',
    summary: '',
    promise: 'read-committed',
    rules: { enter: (room, by) => void room.durable.inside.push(by) },
    invariants,
    deploy: () => ({
      cluster: {},
      servers: ['a', 'b'].map((name) => ({
        name,
        role: 'room',
        durable: { inside: [] },
        volatile: () => ({ visits: 0, isOpen: true }),
        recover: (room) => Object.assign(room.volatile, { isOpen: false }),
        handle(room, { type, by }) {
          room.volatile.visits++;
          if (type === 'enter') room.rules.enter(room, by);
          else room.durable.inside = room.durable.inside.filter((each) => each !== by);
          return 'done';
        },
      })),
    }),
    begin: (_client, by) =>
      ready({
        *get(key) {
          for (const type of by.startsWith('T') ? ['enter', 'leave'] : []) yield* call(key, { type, by });
          return null;
        },
        scan: () => ready(new Map()),
        set: () => ready(undefined),
        commit: () => ready('committed'),
        abort: () => ready(undefined),
      }),
  });

const always = (isBroken, more = {}) => ({
  name: 'mine',
  always: true,
  check: (_cluster, hostOf, history, step) => (isBroken(hostOf, history, step) ? 'It broke.' : undefined),
  ...more,
});
const inside = (hostOf, room) => hostOf(room).durable.inside.join();
const crowded = always((hostOf) => hostOf('a').durable.inside.length > 1);
const SEEDS = Array.from({ length: 23 }, (_, at) => at + 1);
const scenarioOf = (model, txn, faults = 'delay') =>
  resolveScenario({ model, txn, faults, set: { initial: 'absent' } });
const searches = (scenario, faults = {}) =>
  [{ reduce: false }, { groupAfter: Number.POSITIVE_INFINITY }, { groupAfter: 0 }].map((how) => {
    const setup = plainSetup(scenario, scenario.transactions);
    const found = explore(setup, { ...faults, ...how });
    return { ...found, replayed: found.failure && replay(setup, found.failure.steps).violation?.property };
  });

describe.each([
  ['one server', crowded, ['r a', 'r a']],
  ['two servers', always((hostOf) => inside(hostOf, 'a') && inside(hostOf, 'b')), ['r a', 'r b']],
  ['the names of like transactions', always((hostOf) => inside(hostOf, 'a') === 'T2,T1'), ['r a', 'r a']],
  [
    'the history',
    always(
      (_hostOf, { transactions }) =>
        transactions.length === 2 &&
        transactions.every(({ outcome, accesses }) => outcome === 'unknown' && accesses.length === 1),
    ),
    ['r a, r b', 'r b, r a'],
  ],
  [
    'the state before the step',
    always((hostOf, _history, { server, before }) => before === 'T1,T2' && inside(hostOf, server) === 'T1', {
      keep: (room) => room.durable.inside.join(),
    }),
    ['r a', 'r a'],
  ],
])('an invariant of %s that heals before the end', (_what, invariant, txn) => {
  test('ends a run at the step that breaks it, and so does the replay', () => {
    const scenario = scenarioOf(rooms(invariant), txn);
    const failed = SEEDS.map((seed) => simulate(scenario, seed, { trace: new Trace() })).find((run) => run.violation);
    expect(failed.violation).toMatchObject({ property: 'mine', message: 'It broke.' });
    const replayed = replay(failed.setup, stepsOf(failed));
    expect([replayed.violation.property, replayed.entries.length]).toEqual(['mine', failed.entries.length]);
  });

  test('is found by every kind of search', () => {
    expect(searches(scenarioOf(rooms(invariant), txn)).map(({ replayed }) => replayed)).toEqual([
      'mine',
      'mine',
      'mine',
    ]);
  });

  test('holds where one transaction runs alone', () => {
    for (const { complete, basis } of searches(scenarioOf(rooms(invariant), txn.slice(0, 1))))
      expect([complete, basis.checked.includes('mine')]).toEqual([true, true]);
  });
});

test('without `always`, only the end is checked', () => {
  const scenario = scenarioOf(rooms({ ...crowded, always: false }), ['r a', 'r a']);
  expect(searches(scenario).map(({ complete }) => complete)).toEqual([true, true, true]);
});

test('the first state is checked too', () => {
  const scenario = scenarioOf(rooms(always((hostOf) => hostOf('a').volatile.visits === 0)), ['r a']);
  expect(simulate(scenario, 1)).toMatchObject({ steps: 0, violation: { property: 'mine' } });
  expect(searches(scenario).map(({ replayed }) => replayed)).toEqual(['mine', 'mine', 'mine']);
});

test('a check runs only after steps of the servers that it looks at', () => {
  let checks = 0;
  const counted = always((hostOf) => hostOf('b') && ++checks < 0);
  simulate(scenarioOf(rooms(counted), ['r a, r a, r a, r b', 'r a'], 'none'), 1);
  // At the start, after b's two steps, and at the end.
  expect(checks).toBe(4);
});

test('a check that changes what it is shown changes no run', () => {
  const vandal = always((hostOf) => hostOf('a').durable.inside.push('vandal') < 0);
  const watcher = always((hostOf) => inside(hostOf, 'a').includes('vandal'), { name: 'watcher' });
  const scenario = scenarioOf(rooms(vandal, watcher), ['r a', 'r a']);
  expect(simulate(scenario, 1).verdict).toBe('pass');
  expect(searches(scenario).map(({ complete }) => complete)).toEqual([true, true, true]);
});

test('a crash and its restart are one step', () => {
  const forgets = neverFalls('visits-never-fall', 'room', (room) => room.volatile.visits);
  const reopens = always((hostOf, _history, { server, before }) => !before && hostOf(server).volatile.isOpen, {
    keep: (room) => room.volatile.isOpen,
  });
  const found = (invariant) => {
    const scenario = scenarioOf(rooms(invariant), ['r a, r a', 'r a, r b'], 'server-crash');
    const swept = SEEDS.map((seed) => simulate(scenario, seed).violation?.property).find(Boolean);
    return new Set([swept, ...searches(scenario, { crashes: 2 }).map(({ replayed }) => replayed)]);
  };
  expect(found(forgets)).toEqual(new Set(['visits-never-fall']));
  expect(found(reopens)).toEqual(new Set([undefined]));
});

test("a workload's invariant can hold after every step too", () => {
  const isOpen = ({ outcome }) => outcome === 'unknown';
  const check = ({ transactions }) => (transactions.filter(isOpen).length > 1 ? 'Two are open.' : undefined);
  const properties = [true, false].map((isAlways) => {
    const invariants = [{ name: 'one-at-a-time', always: isAlways, check }];
    const workload = defineWorkload({
      name: 'visits',
      summary: '',
      keys: ['a'],
      transaction: () => [{ op: 'r', key: 'a' }],
      invariants,
    });
    return simulate(
      resolveScenario({ model: rooms(), workload, faults: 'none', set: { clients: 4, initial: 'absent' } }),
      1,
    ).violation?.property;
  });
  expect(properties).toEqual(['one-at-a-time', undefined]);
});

describe('in a variant', () => {
  const variant = (more = {}) =>
    defineVariant(rooms(crowded), {
      name: 'variant',
      summary: '',
      rules: (base) => ({ enter: (...args) => base.enter(...args) }),
      ...more,
    });

  test("its base's invariant is a lead, which a pass names and does not claim", () => {
    const scenario = scenarioOf(variant(), ['r a', 'r a']);
    const runs = SEEDS.map((seed) => simulate(scenario, seed));
    expect(new Set(runs.map(({ verdict }) => verdict))).toEqual(new Set(['pass']));
    for (const { basis } of [runs.find(({ leads }) => leads.length > 0), ...searches(scenario)])
      expect([basis.leads, basis.checked.includes('mine')]).toEqual([['mine'], false]);
  });

  test('its own invariant is a failure, even a copy of that one', () => {
    const scenario = scenarioOf(variant({ invariants: [{ ...crowded, name: 'copied' }] }), ['r a', 'r a']);
    expect(searches(scenario).map(({ replayed }) => replayed)).toEqual(['copied', 'copied', 'copied']);
  });
});

test('`keep` may keep a whole server, rows and all, but a row that it has not kept is refused', () => {
  const locksAppear = (keep, hostIn) => {
    const invariant = always(
      (hostOf, _history, { server, keys, before }) =>
        keys.some((key) => hostOf(server).peek(key).lock && !hostIn(before).peek(key).lock),
      { keep },
    );
    const model = defineVariant(percolator, { name: 'kept', summary: '', rules: () => ({}), invariants: [invariant] });
    return simulate(scenarioOf(model, ['w a'], 'none'), 1).violation?.property;
  };
  expect(
    locksAppear(
      (host) => host,
      (host) => host,
    ),
  ).toBe('mine');
  expect(() =>
    locksAppear(
      (host) => [host],
      ([host]) => host,
    ),
  ).toThrow('has not kept a row a');
});

test('a search finds a breach in the history that the fair order would not repeat', () => {
  const isOvertaken = (_hostOf, { transactions: [first, second] }) =>
    first?.outcome === 'unknown' && second?.outcome === 'committed';
  expect(searches(scenarioOf(rooms(always(isOvertaken)), ['r a', 'r b'])).map(({ replayed }) => replayed)).toEqual([
    'mine',
    'mine',
    'mine',
  ]);
});

test('a script goes on past a breach, and can expect it', () => {
  const run = () =>
    script({ model: rooms(crowded), transactions: ['r a', 'r a'] })
      .begin('T1')
      .begin('T2')
      .deliver('T1', 'enter')
      .deliver('T2', 'enter')
      .proceed('T1');
  expect(run().finish({ breaks: 'mine' }).violation.message).toBe('It broke.');
  expect(() => run().finish()).toThrow('expected no violation, but found mine');
});

test('a workload that equips a model as a variant leaves its invariants failures', () => {
  const equip = (model) => defineVariant(model, { name: 'equipped', summary: '', rules: () => ({}) });
  const workload = { name: 'visits', summary: '', keys: ['a'], transaction: () => [{ op: 'r', key: 'a' }], equip };
  const scenario = resolveScenario({
    model: rooms(crowded),
    workload,
    faults: 'none',
    set: { clients: 6, initial: 'absent' },
  });
  expect(simulate(scenario, 1).violation.property).toBe('mine');
});
