import { expect, test } from 'vitest';
import { cockroachdb as model } from '../../models/cockroachdb';
import { resolveScenario } from '../../src/load/resolve';
import { everyOrder, script } from '../../src/scripting';
import { simulate } from '../../src/simulate/seed';
import { sized } from '../effort';
import { expectPassesWithEveryProbe } from './probes';

const slow = (node) => ({ do: 'skew', node, offset: -5 });
const whole = (run, name) => run.begin(name).proceed(name);

function sweep(spec, seeds) {
  const scenario = resolveScenario({ model: model.name, ...spec });
  return Array.from({ length: seeds }, (_, seed) => simulate(scenario, seed + 1));
}

test('it passes seeds of every workload and fault, and reaches every probe', () =>
  expectPassesWithEveryProbe(model, sized(150, 400)));

test('beyond the clock bound it loses real-time order, and stays serializable', () => {
  const broken = (level) =>
    sweep({ faults: 'clock-beyond-bound', level }, 40).flatMap(({ violation }) => violation?.anomaly.type ?? []);
  const types = broken('per-key-strict-serializable');
  expect(types.length).toBeGreaterThan(5);
  expect(types.filter((type) => !type.endsWith('-realtime'))).toEqual([]);
  expect(sweep({ faults: 'clock-beyond-bound', level: 'serializable' }, 40).some((run) => run.violation)).toBe(false);
});

test.each([
  ['write skew', ['r a, w b', 'r b, w a']],
  ['a lost update, or a reader and a writer that push each other on and on', ['r a, w a', 'r a, w a']],
])('no order gives %s', (_, transactions) => {
  expect(everyOrder({ model, transactions }, { ticks: 0 }).broken).toEqual([]);
});

test('a transaction has committed once it is staged and its writes are there, even if its gateway never learns it', () => {
  const finalAfter = (...written) => {
    const run = script({ model, transactions: ['w a = 1, w b = 2'] })
      .begin('T1')
      .deliver('T1', 'stage');
    for (const key of ['a', 'b']) run[written.includes(key) ? 'deliver' : 'drop']('T1', 'write', key);
    return run.crash('T1').finish().final;
  };
  expect([finalAfter('a', 'b'), finalAfter('a')]).toEqual([{ a: 1, b: 2 }, {}]);
});

test('with only values uncertain, two readers of a key can come in the wrong order', () => {
  const race = (uncertainty) => {
    const transactions = ['r m, w j', 'w m', 'r k, r m', 'r k, r j'];
    const run = script({ model, transactions, settings: { uncertainty } }).take(slow('T1'), slow('T4'));
    run.begin('T1').call('T1', 'get');
    return whole(whole(whole(run, 'T2'), 'T3'), 'T4').proceed('T1');
  };
  const { violation } = race('values').finish({ breaks: 'per-key-strict-serializable' });
  expect(violation.transactions.toSorted()).toEqual([1, 2, 3, 4]);
  expect(race('reads-too').outcome('T1')).toBe('aborted');
});
