import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveScenario } from '../../../src/load/resolve';
import { CostRecorder } from '../../../src/simulate/costs/cost-recorder';
import { measure } from '../../../src/simulate/costs/measure';
import { WriteCounter } from '../../../src/simulate/costs/write-counter';
import { simulate } from '../../../src/simulate/seed';
import { parseContender } from '../../../src/sweep/compare/contenders';
import { inProcess } from '../../cli';
import { sized } from '../../effort';
import { project } from '../../load/project';

const costsOf = (spec, last = 20) => measure(resolveScenario({ faults: 'none', ...spec }), { first: 1, last }).costs;

test("round trips are those of Percolator's paper", () => {
  // Without the timer that refreshes a lock, which adds one now and then.
  const fewest = (txn) => {
    const costs = [];
    const scenario = resolveScenario({ faults: 'none', txn: [txn] });
    for (let seed = 1; seed <= 10; seed++)
      simulate(scenario, seed, { trace: new CostRecorder((cost) => costs.push(cost)) });
    return ['roundTrips', 'transactionRoundTrips'].map((field) => Math.min(...costs.map((cost) => cost[field])));
  };
  // Prewrite, timestamp and commit; before them, the start timestamp.
  expect(fewest('w a')).toEqual([3, 4]);
  // The secondaries are prewritten together, and committed in the background.
  expect(fewest('r a, w a, w b, w c')).toEqual([4, 6]);
});

test('latency is that of commit alone: six messages of 1 to 10 ms, however long the reads took', () => {
  const { medianLatencyMs, p99LatencyMs } = costsOf({ txn: ['r a, r b, r c, r d, r e, r f, w a'] });
  expect(medianLatencyMs).toBeGreaterThan(20);
  expect(medianLatencyMs).toBeLessThan(60);
  expect(p99LatencyMs).toBeGreaterThan(medianLatencyMs);
});

test('neither the audit nor an abort that was asked for is counted, and a reader has no commit to time', () => {
  expect(costsOf({ txn: ['r a', 'w a, abort'] })).toMatchObject({ committed: 20, abortRate: 0, medianLatencyMs: null });
});

test('storage writes are the rows that change, and probes are counted for each commit', () => {
  const writesOf = (txn) => costsOf({ txn: [txn], set: { oracleRange: 100 } }).storageWritesPerCommit;
  // The oracle saves its range once in a run. Each key is prewritten and committed, and reading writes nothing.
  expect(writesOf('r a')).toBe(1);
  expect(writesOf('r b, w a')).toBe(1 + 2);
  expect(writesOf('w a, w b, w c') - writesOf('w a')).toBe(2 * 2);
  const { costs, probesPerCommit } = measure(resolveScenario({ faults: 'none', txn: ['w a', 'w a'] }), {
    first: 1,
    last: 20,
  });
  const conflicts = (probesPerCommit['write conflict'] ?? 0) + probesPerCommit['prewrite met a lock'];
  expect(conflicts).toBeCloseTo(costs.aborted / costs.committed);
});

test('measuring a run does not change it', () => {
  const scenario = resolveScenario({ set: { transactions: 8 } });
  for (let seed = 1; seed <= 10; seed++) {
    expect(simulate(scenario, seed, { trace: new CostRecorder(() => {}, new WriteCounter()) }).digest).toEqual(
      simulate(scenario, seed).digest,
    );
  }
});

test('a run that is made for its costs is still checked', () => {
  const scenario = resolveScenario({
    bug: 'no-write-conflict-check',
    faults: 'none',
    workload: 'counters',
    set: { clients: 4, keys: 2, transactions: 12 },
  });
  expect(measure(scenario, { first: 1, last: 3 }).failure).toBeDefined();
});

test('a contender is a model with settings of its own, but never transactions of its own', () => {
  expect(parseContender('m: Mode = a, bug=b', { set: { keys: 2, mode: 'z' } }).spec).toEqual({
    model: 'm',
    bug: 'b',
    set: { keys: 2, mode: 'a' },
  });
  expect(parseContender('C:\\m.ts:level=l', {}).spec).toMatchObject({ model: 'C:\\m.ts', level: 'l' });
  expect(() => parseContender('m:clients=3', {})).toThrow('the same transactions');
  expect(() => parseContender('m:fast', {})).toThrow('MODEL:KEY=VALUE');
});

test('compare shows what an unsafe change buys, and that it is unsafe', async () => {
  const unsafe = 'percolator:bug=no-write-conflict-check';
  const { status, json, cwd } = await inProcess([
    'compare',
    '--model',
    'percolator',
    unsafe,
    '--workload',
    'counters',
    '--seeds',
    '1',
    '--jobs',
    '1',
    '--json',
  ]);
  expect([status, ...json.contenders.map(({ verdict }) => verdict)]).toEqual([1, 'pass', 'fail']);
  const [safe, reckless] = json.contenders;
  expect(reckless.contention.at(-1).abortRate).toBeLessThan(safe.contention.at(-1).abortRate);
  expect(safe.contention.at(-1).abortRate).toBeGreaterThan(safe.contention[0].abortRate);
  expect(json.failures).toMatchObject([{ contender: unsafe }]);
  expect(existsSync(join(cwd, json.failures[0].case))).toBe(true);
  expect(readFileSync(join(cwd, json.report), 'utf8')).toContain('clients on 8 keys');
});

test('a comparison in which no seed ends in time is inconclusive', async () => {
  // Dozing takes time without using the processor.
  const cwd = project({
    'dozy.cjs': `const { percolator } = require('percolab');
      const doze = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      module.exports = { ...percolator, begin: (...given) => (doze(), percolator.begin(...given)) };`,
  });
  const slow = sized('./dozy.cjs ./dozy.cjs --set transactions=2000', 'percolator tikv --set transactions=200000');
  const { json } = await inProcess(['compare', ...slow.split(' '), '--time', '20ms', '--jobs', '1', '--json'], { cwd });
  expect(json).toMatchObject({ verdict: 'inconclusive', seeds: 0 });
});
