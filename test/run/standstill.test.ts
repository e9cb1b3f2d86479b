import { describe, expect, test } from 'vitest';
import { again, backOff, call, defineVariant, percolator, ready, retry, run, sleep } from '../../src';
import { Trace } from '../../src/kernel/trace';
import { resolveScenario } from '../../src/load/resolve';
import { replay } from '../../src/replay/replay';
import { shrink } from '../../src/replay/shrink/shrink';
import { plainSetup } from '../../src/run/scenario';
import { simulate } from '../../src/simulate/seed';

const scenarioOf = (model, spec) => ({ ...resolveScenario(spec), model });

function setupWith(rules, txn = ['w a', 'r a']) {
  const scenario = scenarioOf(defineVariant(percolator, { name: 'odd', summary: '', rules }), { txn });
  return plainSetup(scenario, scenario.transactions);
}

/** A run in which the reads of one client begin with `delay`. */
function delayed(who, delay) {
  const setup = setupWith((base) => ({
    *get(client, key, startTs) {
      if (client.name === who) yield* delay(client, () => call('tablet-1', { type: 'get', key, startTs }));
      return yield* base.get(client, key, startTs);
    },
  }));
  return replay(setup, []);
}

describe('work that is large but finite passes', () => {
  test('an audit of two-phase commit over 400 tablets', () => {
    const set = { tablets: 400, keys: 400, transactions: 2 };
    expect(run({ model: 'two-phase-commit', faults: 'none', set }).verdict).toBe('pass');
  });

  test('a fresh client that recovers an async commit over 120 tablets', () => {
    const txn = [Array.from({ length: 120 }, (_, index) => `w k${100 + index}`).join()];
    const scenario = resolveScenario({ model: 'tikv', txn, set: { mode: 'async-commit', tablets: 120 } });
    const setup = plainSetup(scenario, scenario.transactions);
    const steps = replay(setup, []).entries.map(({ step }) => step);
    const prewritten = steps.findLastIndex((step) => step.do === 'deliver' && step.request === 'prewrite');
    const { violation, history } = replay(setup, [...steps.slice(0, prewritten + 1), { do: 'crash', node: 'T1' }]);
    expect(violation).toBeUndefined();
    expect(history.transactions[0].outcome).toBe('unknown');
    expect(history.transactions.at(-1).accesses.filter(({ value }) => value !== null)).toHaveLength(120);
  });

  test.each(['client-2', 'newcomer', 'audit'])('%s asks the same a thousand times', (who) => {
    const slow = delayed(who, function* (_, ask) {
      for (let count = 0; count < 1000; count++) yield* ask();
    });
    expect(slow.violation).toBeUndefined();
  });

  test('a count that runs down is no loop, however long it lasts', () => {
    const slow = delayed('newcomer', () =>
      retry(45_000, function* (left) {
        yield* sleep(1);
        return left === 0 ? null : again(left - 1);
      }),
    );
    expect(slow.violation).toBeUndefined();
  });

  test('a reader that polls without a pause does not starve the sleeping writer that it waits for', () => {
    const setup = setupWith((base) => ({
      isAbandoned: () => false,
      *commitPrimary(client, ...rest) {
        for (let naps = 0; naps < 50 && client.name === 'client-1'; naps++) yield* sleep(1);
        return yield* base.commitPrimary(client, ...rest);
      },
      cleanUp: () => ready(true),
    }));
    const steps = replay(setup, []).entries.map(({ step }) => step);
    const firstNap = steps.findIndex((step) => step.do === 'wake');
    const { violation, entries } = replay(setup, [...steps.slice(0, firstNap), { do: 'begin', by: 'T2' }]);
    expect(violation).toBeUndefined();
    expect(entries.filter(({ step }) => step.request === 'get').length).toBeGreaterThan(300);
  });
});

describe('a stuck run has evidence', () => {
  test.each(['client-2', 'newcomer', 'audit'])('%s polls, and the first round of its loop is named', (who) => {
    const { violation, entries, auditEntries } = delayed(who, (_, ask) =>
      retry(null, function* () {
        yield* ask();
        return backOff(null, 1);
      }),
    );
    const { first, last } = violation.loop;
    const round = (who === 'client-2' ? entries : auditEntries).slice(first - 1, last).map(({ step }) => step);
    const by = who === 'client-2' ? 'T2' : who;
    const get = { by, request: 'get', key: 'a' };
    expect(violation.property).toBe('progress');
    expect(violation.message).toContain('in 600 s of simulated time (--set progressBound)');
    expect(round).toEqual([
      { do: 'deliver', ...get },
      { do: 'reply', ...get },
      { do: 'wake', by },
    ]);
  });

  test.each([
    [
      'counts up',
      (_, ask) =>
        retry(0, function* (count) {
          yield* ask();
          return again(count + 1);
        }),
    ],
    [
      'fetches fresh timestamps',
      function* (client) {
        for (;;) yield* sleep(yield* client.rules.timestamp(client));
      },
    ],
    [
      'polls outside `retry`',
      function* (_, ask) {
        for (;;) yield* ask();
      },
    ],
  ])('a livelock that %s', (_, delay) => {
    const { violation, entries } = delayed('client-2', delay);
    expect(violation).toMatchObject({ property: 'progress', transactions: [2] });
    expect(entries.length).toBeGreaterThanOrEqual(violation.loop.last);
    expect(entries.length).toBeLessThan(400);
  });

  test('a fresh client whose every commit aborts, shrunk', () => {
    const failing = replay(
      setupWith(() => ({ prewriteConflict: () => ({ status: 'write-conflict', commitTs: 1 }) }), ['r a']),
      [],
    );
    const { violation, auditEntries } = shrink(failing);
    expect(violation).toMatchObject({ property: 'progress', key: 'a' });
    expect(auditEntries.slice(violation.loop.first - 1, violation.loop.last).map(({ step }) => step.request)).toContain(
      'prewrite',
    );
  });

  test('keys that share a copy of the servers are all tried', () => {
    const rules = (base) => ({
      lockRow: (tablet, row, request) =>
        request.key === 'k299' ? { status: 'write-conflict' } : base.lockRow(tablet, row, request),
    });
    const model = defineVariant(percolator, { name: 'odd', summary: '', rules });
    const scenario = scenarioOf(model, { faults: 'none', set: { keys: 300, transactions: 1 } });
    expect(simulate(scenario, 1, { auditTrace: new Trace() }).violation).toMatchObject({
      property: 'progress',
      key: 'k299',
    });
  });
});

describe('what ends a run is stated', () => {
  test('work that outlasts the bound fails, and passes under a higher one', () => {
    const rules = (base) => ({
      *get(client, ...rest) {
        for (let count = 0; count < 500 && client.name === 'client-1'; count++) yield* client.rules.timestamp(client);
        return yield* base.get(client, ...rest);
      },
    });
    const setup = setupWith(rules, ['r a']);
    const under = (progressBound) => replay({ ...setup, settings: { ...setup.settings, progressBound } }, []);
    expect(under(5).violation.message).toContain('in 5 s of simulated time (--set progressBound)');
    expect(under(50).verdict).toBe('pass');
  });

  test('a job that never runs out of transactions', () => {
    const job = {
      name: 'busy',
      *run(_, transact) {
        for (let serial = 1; ; serial++) yield* transact(serial, ({ store }) => store.read('a'));
      },
    };
    const withJob = { ...percolator, deploy: (blueprint) => ({ ...percolator.deploy(blueprint), jobs: [job] }) };
    const runOf = (model) => simulate(scenarioOf(model, { txn: ['w a'], faults: 'none' }), 1);
    expect(runOf(withJob)).toMatchObject({
      verdict: 'pass',
      basis: { bounds: [expect.stringContaining('background work was still going on')] },
    });
    expect(runOf({ ...percolator, closingJob: job })).toMatchObject({
      verdict: 'inconclusive',
      reason: expect.stringContaining('still beginning'),
    });
  });
});

test('an operation that reads for ever is ended', () => {
  const workload = {
    name: 'endless',
    summary: '',
    transaction: ({ key }) => [{ op: 'spin', key: key() }],
    operations: {
      *spin(store, { key }) {
        for (;;) yield* store.read(key);
      },
    },
  };
  const scenario = {
    ...resolveScenario({ model: 'two-phase-commit', set: { transactions: 1, keys: 1 } }),
    workloads: [workload],
  };
  expect(simulate(scenario, 1).violation.message).toMatch(/loop without end \(standstill\.test\.ts:\d+\)/);
});

test('the lists of a long run stay short', () => {
  const set = { clients: 4, keys: 1, transactions: 6000 };
  const { verdict, history } = run({ workload: 'list-append', faults: 'none', set });
  const lengths = history.transactions.flatMap(({ accesses }) => accesses.map(({ value }) => value?.length ?? 0));
  expect(verdict).toBe('pass');
  expect(Math.max(...lengths)).toBeLessThan(250);
});
