import { expect, test } from 'vitest';
import { forgetUses, overlap, StateWatcher } from '../../src/replay/state-watcher';

function usageOf(durable, step) {
  const watcher = new StateWatcher();
  watcher.look({ durable });
  forgetUses();
  step(durable);
  const { uses, writes } = watcher.look({ durable });
  return { uses: uses.map(({ path }) => path).sort(), writes };
}

const state = () => ({ epoch: 1, marks: { 1: { at: 2, isSet: true }, 2: { at: 0 } }, log: [{ at: 1 }] });

test.each([
  ['a read', (durable) => durable.marks[1].at, ['durable.marks[1].at'], []],
  ['a missing field', (durable) => durable.marks[3], ['durable.marks'], []],
  ['a write', (durable) => durable.epoch++, ['durable.epoch'], [{ path: 'durable.epoch', before: 1, value: 2 }]],
  [
    'a deletion',
    (durable) => delete durable.marks[2],
    ['durable.marks[2]'],
    [{ path: 'durable.marks[2]', before: { at: 0 }, value: undefined }],
  ],
  [
    'a change within a list',
    (durable) => durable.log[0].at++,
    ['durable.log'],
    [{ path: 'durable.log', before: [{ at: 1 }], value: [{ at: 2 }] }],
  ],
  [
    'a record that moves',
    (durable) => (durable.marks[2] = durable.marks[1]),
    ['durable.marks[1]', 'durable.marks[2]'],
    [
      { path: 'durable.marks[2].at', before: 0, value: 2 },
      { path: 'durable.marks[2].isSet', before: undefined, value: true },
    ],
  ],
])('%s is seen, and nothing else', (_, step, uses, writes) => {
  expect(usageOf(state(), step)).toEqual({ uses, writes });
});

test('watched state keeps its identity, its order and its copies, even if it is frozen or refers to itself', () => {
  const mark = { at: 1 };
  const durable = { z: mark, a: Object.freeze({ at: 2 }), loop: {} };
  durable.loop.self = durable.loop;
  const before = structuredClone(durable);
  usageOf(durable, () => {});
  expect(durable.z).toBe(mark);
  expect(Object.keys(durable)).toEqual(['z', 'a', 'loop']);
  expect(structuredClone(durable)).toEqual(before);
});

test('paths overlap only at the end of a name', () => {
  expect(
    ['row(a).lock.ttl', 'row(a)', 'row(a).locks', 'row(ab)'].filter((path) => overlap('row(a).lock', path)),
  ).toEqual(['row(a).lock.ttl', 'row(a)']);
});
