import { describe, expect, test } from 'vitest';
import { canonical, copy } from '../../src/kernel/data';
import { again, all, call, ready, retry } from '../../src/kernel/effects';
import { FairOrder } from '../../src/kernel/fair-order';
import { Trace } from '../../src/kernel/trace';
import { World } from '../../src/kernel/world';
import { resolveScenario } from '../../src/load/resolve';
import { Execution } from '../../src/run/execution';
import { plainSetup } from '../../src/run/scenario';

const counter = () => ({
  name: 'counter',
  role: 'counter',
  durable: { total: 0 },
  volatile: () => ({ sinceRestart: 0 }),
  handle(host, { type }) {
    if (type === 'wait') return host.later('waiting');
    host.answer('waiting', 'released');
    host.volatile.sinceRestart++;
    return ++host.durable.total;
  },
});

function start(body) {
  const trace = new Trace();
  const world = new World({ rules: {}, cluster: {}, servers: [counter()] }, { listener: { notice() {} }, trace });
  const order = new FairOrder(world);
  const results = [];
  world.addClient(
    'C',
    function* () {
      results.push(yield* body());
    },
    undefined,
  );
  const take = (action, request, key = undefined, more = {}) =>
    world.take({ do: action, by: 'C', request, key, ...more });
  return { world, order, results, take, trace, host: world.hostOf(world.nodeOf('counter')) };
}
const add = (key) => call('counter', { type: 'add', key });

describe('the world', () => {
  test('a fan-out gives its replies in request order', () => {
    const { take, order, results } = start(() => all([add('a'), add('b')]));
    take('deliver', 'add', 'b');
    take('reply', 'add', 'b');
    while (order.step());
    expect(results).toEqual([[2, 1]]);
  });

  test('a request that timed out can still arrive, and nobody hears its reply', () => {
    const { take, results, host } = start(() => add('a'));
    take('timeout', 'add', 'a');
    expect(results).toEqual(['timeout']);
    expect(take('deliver', 'add', 'a')).toBe(true);
    expect(host.durable.total).toBe(1);
    expect(take('reply', 'add', 'a')).toBe(false);
  });

  test('a crash drops volatile state only, and a server that is down takes no delivery', () => {
    const { take, world, host } = start(() => all([add('a'), add('b')]));
    take('deliver', 'add', 'a');
    world.take({ do: 'crash', node: 'counter' });
    expect([host.durable, host.volatile]).toEqual([{ total: 1 }, { sinceRestart: 0 }]);
    expect(take('deliver', 'add', 'b')).toBe(false);
  });

  test('a parked call is answered by a later request', () => {
    const { order, results } = start(() => all([call('counter', { type: 'wait' }), add('a')]));
    while (order.step());
    expect(results).toEqual([['released', 1]]);
  });

  test('among equal messages the oldest matches, and a trace says when it was another', () => {
    const { take, order, results, trace } = start(() => all([add('a'), add('a')]));
    take('deliver', 'add', 'a', { skip: 1 });
    while (order.step());
    expect(results).toEqual([[2, 1]]);
    expect(trace.steps()[0].skip).toBe(1);
  });

  test('it lists what is enabled, and takes nothing else', () => {
    const { world, take } = start(() => add('a'));
    const enabled = () => world.enabled().map((move) => `${move.do} ${move.call?.request.type ?? move.node.name}`);
    expect(enabled()).toEqual(['deliver add', 'drop add', 'timeout add', 'duplicate add', 'crash counter', 'crash C']);
    expect([take('reply', 'add', 'a'), world.take({ do: 'restart', node: 'counter' })]).toEqual([false, false]);
    world.apply(world.enabled()[0]);
    expect(enabled()).toEqual(['reply add', 'drop add', 'timeout add', 'crash counter', 'crash C']);
  });

  test('a retry that never waits is an error, not a hang', () => {
    expect(() => start(() => retry(0, () => ready(again(0))))).toThrow(/without waiting/);
  });

  test('state that is not plain data is refused', () => {
    expect(() => copy({ locks: new Map() })).toThrow(/not a Map/);
    expect(() => canonical([() => 1])).toThrow(/not a Function/);
  });

  test('data that code can tell apart has different texts, and a copy has the same', () => {
    const wide = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`"${at}\n`, [at]]));
    const values = [{ a: 1, b: 2 }, { b: 2, a: 1 }, { a: undefined }, {}, [], [undefined], 0, -0, 0n, '0', null, wide];
    expect(new Set(values.map(canonical)).size).toBe(values.length);
    expect(values.map(copy).map(canonical)).toEqual(values.map(canonical));
  });
});

test("a blocked reader's state after two retries equals its state after one", () => {
  const scenario = resolveScenario({ txn: ['w a', 'r a'] });
  const execution = new Execution(plainSetup(scenario, scenario.transactions), undefined, canonical);
  const { world } = execution;
  new FairOrder(world);
  execution.start();
  const take = (step) => expect(world.take(step), JSON.stringify(step)).toBe(true);
  const exchange = (by, request, key = undefined) => {
    for (const action of ['deliver', 'reply']) take({ do: action, by, request, key });
  };
  const state = () => ({
    reader: [...world.coroutines().find(({ actor }) => actor === 'T2').inputLog.entries],
    calls: world.calls.map((each) => canonical(each.request)),
    servers: world.serverStates().map(({ rows, durable, volatile }) => canonical([[...rows], durable, volatile])),
  });
  take({ do: 'begin', by: 'T1' });
  exchange('T1', 'timestamp');
  exchange('T1', 'prewrite', 'a');
  take({ do: 'begin', by: 'T2' });
  exchange('T2', 'timestamp');
  const midway = [];
  const retryOnce = () => {
    exchange('T2', 'get', 'a');
    midway.push(state());
    for (let next = world.calls.at(-1); next.actor === 'T2'; next = world.calls.at(-1)) {
      exchange('T2', next.request.type, next.request.key);
    }
    take({ do: 'wake', by: 'T2' });
    return state();
  };
  const afterOne = retryOnce();
  expect(retryOnce()).toEqual(afterOne);
  expect(midway[0].reader).not.toEqual(afterOne.reader);
});
