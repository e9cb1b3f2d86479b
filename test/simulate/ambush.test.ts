import { expect, test } from 'vitest';
import { Trace } from '../../src/kernel/trace';
import { resolveScenario } from '../../src/load/resolve';
import { replay, stepsOf } from '../../src/replay/replay';
import { Execution } from '../../src/run/execution';
import { drawSetup } from '../../src/simulate/draw';
import { FaultPlan } from '../../src/simulate/fault-plan';
import { Network } from '../../src/simulate/network';
import { simulate } from '../../src/simulate/seed';
import { Random } from '../../src/support/random';

const SEEDS = Array.from({ length: 26 }, (_, index) => index + 1);
const small = { model: 'tikv', set: { clients: 3, transactions: 9, keys: 3, tablets: 3 } };
const under = (...always) => ({ ...resolveScenario(small), faults: { name: 'only', summary: '', always } });
const traced = (scenario) => SEEDS.map((seed) => simulate(scenario, seed, { trace: new Trace() }));
/** No message crosses the network in this many microseconds, so two steps this close were put together. */
const AT_ONCE = 25;

/** The share of the chosen deliveries that come at once after another transaction's request for the same key. */
function shareRightAfterRival(runs, isChosen) {
  const followed = runs.flatMap(({ entries }) => {
    const deliveries = entries.filter(({ step }) => step.do === 'deliver' && step.key !== undefined);
    return deliveries.flatMap(({ step, time }, index) => {
      const isRival = (other) =>
        other.step.key === step.key && other.step.by !== step.by && time - other.time < AT_ONCE;
      return isChosen(step) ? deliveries.slice(Math.max(0, index - 8), index).some(isRival) : [];
    });
  });
  return followed.filter(Boolean).length / followed.length;
}

test("a held request arrives right after a rival's, which hardly ever happens by chance", () => {
  expect(shareRightAfterRival(traced(under('delay')), () => true)).toBeGreaterThan(0.02);
  expect(shareRightAfterRival(traced(under()), () => true)).toBeLessThan(0.005);
});

test('echoes follow other requests, and outlive their transaction', () => {
  const runs = traced(under('duplicate'));
  expect(shareRightAfterRival(runs, ({ copy }) => copy)).toBeGreaterThan(0.3);
  const outlives = ({ entries }) => {
    const end = entries.findIndex(({ notices }) => notices.some((n) => n.type === 'outcome' && n.transaction === 'T1'));
    return entries.slice(end).filter(({ step }) => step.do === 'deliver' && step.copy && step.by === 'T1').length > 5;
  };
  expect(runs.some(outlives)).toBe(true);
});

test.each([
  ['delay', ['timeout', 'expire']],
  ['duplicate', ['duplicate', 'expire']],
  ['client-crash', ['crash', 'expire']],
  ['disturbance', ['disturb', 'expire']],
])('with only %s allowed, an ambush injects nothing else', (kind, faultSteps) => {
  const runs = traced(under(kind));
  const taken = new Set(runs.flatMap(({ entries }) => entries.map(({ step }) => step.do)));
  const allowed = ['begin', 'wake', 'deliver', 'reply', 'timeout', ...faultSteps];
  expect([...taken].filter((step) => !allowed.includes(step))).toEqual([]);
  if (kind !== 'disturbance')
    expect(new Set(runs.flatMap(({ faults }) => [...faults.keys()]))).toEqual(new Set([kind]));
});

test('a model that assumes duplicates away meets none', () => {
  const scenario = resolveScenario({ set: small.set });
  expect(SEEDS.filter((seed) => simulate(scenario, seed).faults.has('duplicate'))).toEqual([]);
});

test('runs with every kind of ambush replay from their steps', () => {
  for (const run of traced(resolveScenario(small))) {
    const replayed = replay(run.setup, stepsOf(run));
    expect(JSON.stringify(stepsOf(replayed))).toBe(JSON.stringify(stepsOf(run)));
    expect(JSON.stringify(replayed.history.transactions)).toBe(JSON.stringify(run.history.transactions));
  }
});

test('a workload is bent towards collisions only where there are faults', () => {
  const aborts = (faults) =>
    SEEDS.flatMap((seed) => drawSetup(resolveScenario({ workload: 'counters', faults }), seed).transactions).filter(
      ({ operations }) => operations.at(-1).op === 'abort',
    ).length;
  expect(aborts('none')).toBe(0);
  expect(aborts('swarm')).toBeGreaterThan(0);
});

test('a request can stay late across its timeout, the end of another transaction and a restart of its server', () => {
  const staysLate = ({ entries }) =>
    entries.some(({ step, message }, timedOut) => {
      const arrived =
        step.do === 'timeout' &&
        entries.findIndex((each) => each.step.do === 'deliver' && each.message.id === message.id);
      const between = entries.slice(timedOut, Math.max(0, arrived));
      const hasEnded = ({ notices }) => notices.some((each) => each.type === 'outcome' && each.transaction !== step.by);
      return between.some(hasEnded) && between.some((each) => each.step.do === 'restart' && each.node === message.to);
    });
  const faults = { name: 'some', summary: '', sometimes: ['delay', 'server-crash'] };
  expect(traced({ ...resolveScenario(small), faults }).some(staysLate)).toBe(true);
});

test('a partition can cut off from everyone a server that makes no calls', () => {
  const cuts = Array.from({ length: 40 }, (_, seed) => {
    const execution = new Execution(drawSetup(resolveScenario(small), 1));
    const random = new Random(seed);
    const plan = new FaultPlan({ always: ['partition'], intensity: 1_000 }, execution.setup.model, random, 1);
    const network = new Network(execution.world, random, plan, execution.clientCount);
    execution.start();
    while (network.nemesis.partitions.length === 0) network.step();
    const oracle = execution.world.nodeOf('oracle');
    return execution.world.nodes.every((node) => node === oracle || network.nemesis.isCut(node, oracle));
  });
  expect(cuts).toContain(true);
});

test('a caller can be frozen at its commit point, and hear nothing for longer than any other stall', () => {
  const faults = { name: 'some', summary: '', sometimes: ['stall', 'lost-reply'] };
  const waits = traced({ ...resolveScenario({ set: small.set }), faults }).flatMap(({ entries }) =>
    entries.flatMap(({ notices, message, time }) =>
      notices.some(({ type }) => type === 'commit-point')
        ? (entries.find((each) => each.step.do === 'drop' && each.message.id === message.id)?.time ?? 0) - time
        : [],
    ),
  );
  expect(Math.max(...waits)).toBeGreaterThan(1_000_000);
});
