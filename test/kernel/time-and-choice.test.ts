import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { faultProfiles } from '../../sims/faults';
import { Trace } from '../../src/kernel/trace';
import { call, sleep } from '../../src/modelling';
import { caseOf, formatCase } from '../../src/replay/case';
import { parseCase } from '../../src/replay/case-file';
import { replay, stepsOf } from '../../src/replay/replay';
import { storyOf } from '../../src/report/story';
import { simulateSetup } from '../../src/simulate/simulate';
import { setupOf } from '../explore/scenes';
import { BOUND, OBSERVATIONS, observerModel } from './observer-model';

const SEEDS = Array.from({ length: 60 }, (_, seed) => seed);
const setupFor = (txn, model = observerModel()) => setupOf({ txn }, model);
const observed = ({ history }) => JSON.parse(history.transactions[0].accesses[0].value);

function runs(txn, faults = 'none', model = undefined) {
  const profile = faultProfiles.find(({ name }) => name === faults);
  return SEEDS.map((seed) => simulateSetup(setupFor(txn, model), profile, seed, { trace: new Trace() }));
}

const offsetsIn = (all) => all.flatMap(stepsOf).flatMap((step) => (step.do === 'skew' ? step.offset : []));

test('clocks reach both ends of the bound, and pass it only by a fault that the model can assume away', () => {
  const within = offsetsIn(runs(['r remote'], 'swarm'));
  expect([Math.min(...within), Math.max(...within)]).toEqual([-BOUND, BOUND]);
  for (const beyond of [
    runs(['r remote'], 'clock-beyond-bound'),
    runs(['r remote'], 'swarm', { ...observerModel(), assumesAway: [] }),
  ]) {
    expect(Math.max(...offsetsIn(beyond))).toBeGreaterThan(BOUND);
    expect(beyond.some(({ faults }) => faults.has('clock-beyond-bound'))).toBe(true);
  }
});

test('a step takes no time, and a wait ends once the clock shows what it waited for', () => {
  for (const [, second, third] of runs(['r twice']).map(observed)) expect(third).toBe(second);
  for (const [first, later] of runs(['r wait']).map(observed)) expect(later).toBeGreaterThan(first + 2 * BOUND);
});

test('a sweep draws every option, and a quorum goes on without the rest', () => {
  const distinct = (txn) => [...new Set(runs([txn]).map((run) => observed(run).join()))].sort();
  expect(distinct('r choice')).toHaveLength(12);
  expect(distinct('r majority')).toEqual(['1,1,timeout', '1,timeout,1', 'timeout,1,1']);
  // Two refusals settle it, and a yes and a no do not.
  expect(distinct('r votes')).toEqual(['timeout,no,no', 'yes,no,no']);
});

test.each(['swarm', 'clock-beyond-bound'])('a saved run under %s replays to the same steps and readings', (faults) => {
  const txn = Object.keys(OBSERVATIONS).map((key) => `r ${key}, r remote`);
  for (const run of runs(txn, faults).slice(0, 15)) {
    const saved = parseCase(formatCase(caseOf(run, { model: 'observer' })));
    const replayed = replay(run.setup, saved.steps);
    expect([saved.version, replayed.skipped, stepsOf(replayed)]).toEqual([3, [], stepsOf(run)]);
    expect(replayed.history.transactions).toEqual(run.history.transactions);
  }
});

test('a case of version 2 opens, and is told in words', () => {
  const { steps } = parseCase(readFileSync('test/fixtures/case-version-2.json', 'utf8'));
  const run = replay(setupFor(['r remote, r choice']), steps);
  expect(observed(run)).toEqual([1007 - BOUND, 1047]);
  expect(storyOf(run.entries, run.setup.model).map(({ text }) => text)).toEqual(
    expect.arrayContaining([
      "T1's clock is 5 ms slow",
      'true time reaches 1007',
      "x's clock is 40 ms fast, which is beyond the bound",
      'T1 chooses side: right',
    ]),
  );
});

test('waiting for the clock or for an option is not being stuck', () => {
  function* waits(client) {
    const deadline = client.now() + 3_600_000;
    while (client.now() < deadline || client.choose('door', ['shut', 'open']) === 'shut')
      yield* call('x', { type: 'now' });
  }
  expect(replay(setupFor(['r a'], observerModel({ a: waits })), []).violation).toBeUndefined();
});

test.each([
  ['must return a `clockBound`', observerModel(OBSERVATIONS, {})],
  [
    'a job must wait once',
    observerModel(OBSERVATIONS, { clockBound: 1, jobs: [{ name: 'j', run: (self) => sleep(self.now()) }] }),
  ],
  ['needs a list of strings', observerModel({ now: (client) => client.choose('object', [{}, {}]) })],
])('a mistake is named: %s', (message, model) => {
  expect(replay(setupFor(['r now'], model), []).violation.message).toContain(message);
});
