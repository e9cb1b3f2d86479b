import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExactly, stringifyExactly } from '../../src/nodes/maelstrom/exact-json';
import { STORES } from '../../src/nodes/maelstrom/stores';

/** `choice` picks among so many options. */
function storeOf(name) {
  const store = STORES[name]();
  return (body, client = 'n1', choice = (_count) => 0) => {
    const given = typeof body === 'string' ? parseExactly(body) : body;
    return store(given, { client, choose: (_name, count) => choice(count), remark() {} });
  };
}
const oldest = (count) => count - 1;

test.each(['lin-kv', 'seq-kv', 'lww-kv'])('%s reads, writes and compares', (name) => {
  const ask = storeOf(name);
  expect(ask({ type: 'read', key: 1 })).toMatchObject({ type: 'error', code: 20 });
  expect(ask({ type: 'cas', key: 1, from: null, to: 2 })).toMatchObject({ code: 20 });
  expect(ask({ type: 'write', key: 1, value: { a: 1, b: [2] } })).toEqual({ type: 'write_ok' });
  expect(ask({ type: 'read', key: '1' })).toMatchObject({ code: 20 });
  expect(ask({ type: 'cas', key: 1, from: { a: 1 }, to: 2, create_if_not_exists: true })).toMatchObject({ code: 22 });
  expect(ask({ type: 'cas', key: 1, from: { b: [2], a: 1 }, to: null })).toEqual({ type: 'cas_ok' });
  expect(ask({ type: 'read', key: 1 })).toEqual({ type: 'read_ok', value: null });
  ask({ type: 'write', key: { x: 1, y: 2 }, value: 3 });
  expect(ask({ type: 'read', key: { y: 2, x: 1 } }).value).toBe(3);
  expect(ask({ type: 'delete', key: 1 })).toBeUndefined();
  // Maelstrom's lww-kv does not look at this field.
  const created = ask({ type: 'cas', key: 2, from: 7, to: 8, create_if_not_exists: true });
  expect(created.type).toBe(name === 'lww-kv' ? 'error' : 'cas_ok');
});

test('numbers keep every digit, and 1.0 is not 1', () => {
  const ask = storeOf('lin-kv');
  ask('{"type":"write","key":1,"value":[1577836800000000001,1.0,"2.50"]}');
  expect(stringifyExactly(ask({ type: 'read', key: 1 }).value)).toBe('[1577836800000000001,1.0,"2.50"]');
  const cas = (from) => ask(`{"type":"cas","key":1,"from":${from},"to":0}`).type;
  expect(cas('[1577836800000000002,1.0,"2.50"]')).toBe('error');
  expect(cas('[1577836800000000001,1,"2.50"]')).toBe('error');
  expect(cas('[1577836800000000001,1.00,"2.50"]')).toBe('cas_ok');
});

test('all that JavaScript writes as JSON comes back as it was', () => {
  const comesBack = (text) => {
    expect(JSON.parse(stringifyExactly(parseExactly(text)))).toEqual(JSON.parse(text));
  };
  fc.assert(fc.property(fc.json(), comesBack), { seed: 1, numRuns: 300 });
});

test('lin-tso counts from 0', () => {
  const ask = storeOf('lin-tso');
  expect([ask({ type: 'ts' }), ask({ type: 'ts' })]).toEqual([0, 1].map((ts) => ({ type: 'ts_ok', ts })));
});

test('seq-kv may answer from the past, but never from before what a client has seen', () => {
  const ask = storeOf('seq-kv');
  const read = (client, choice) => ask({ type: 'read', key: 1 }, client, choice).value;
  for (const value of [1, 2, 3]) ask({ type: 'write', key: 1, value });
  expect([read('n1', oldest), read('n2', oldest), read('n2', () => 1), read('n2', oldest)]).toEqual([
    3,
    undefined,
    2,
    2,
  ]);
  // What would change an old state is done to the latest.
  expect(ask({ type: 'cas', key: 1, from: 2, to: 9 }, 'n2', oldest).code).toBe(22);
  expect(read('n2', oldest)).toBe(3);
  for (let value = 4; value <= 100; value++) ask({ type: 'write', key: 1, value });
  expect(read('n3', oldest)).toBe(69);
});

test("lww-kv's other replica does not have a write", () => {
  const ask = storeOf('lww-kv');
  ask({ type: 'write', key: 1, value: 5 });
  expect([ask({ type: 'read', key: 1 }, 'n1', oldest).code, ask({ type: 'read', key: 1 }).value]).toEqual([20, 5]);
});
