import { join } from 'node:path';
import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { megastore } from '../../models/megastore';
import { isFault } from '../../src/kernel/steps';
import { resolveCase, resolveScenario } from '../../src/load/resolve';
import { defineVariant } from '../../src/modelling';
import { readCase } from '../../src/replay/case-file';
import { Guided } from '../../src/replay/guided';
import { drive, replay, stepsOf } from '../../src/replay/replay';
import { shrink } from '../../src/replay/shrink/shrink';
import { plainSetup } from '../../src/run/scenario';
import { Random } from '../../src/support/random';
import { investigate } from '../../src/sweep/investigate';
import { sweep } from '../../src/sweep/sweep';
import { inProcess, ROOT } from '../cli';
import { sampled } from '../effort';

const MOST_TRANSACTIONS = {
  'any-primary-lock-means-undecided': 3,
  'cleanup-after-unknown-commit': 3,
  'retry-replays-stale-writes': 3,
};

const bugs = catalogue[0].bugs.map(({ name }) => name).filter((name) => !/observer|notification/.test(name));

test('every bug of Percolator is found within 1,000 seeds, and half of them within 20', async () => {
  const needed = [];
  for (const { name } of catalogue[0].bugs) {
    const { seeds, causes } = await sweep({ bug: name }, { seeds: { first: 1, last: 1000 }, bail: true });
    expect(causes, name).not.toEqual({});
    needed.push(seeds);
  }
  expect(needed.sort((a, b) => a - b)[needed.length >> 1]).toBeLessThanOrEqual(20);
});

test.each(sampled(bugs, 3))('%s shrinks to a small case from which nothing can be removed', async (name) => {
  const { json, cwd } = await inProcess(['sweep', '--bug', name, '--bail', '--jobs', '1', '--json']);
  const [failure] = json.failures;
  const saved = readCase(`${cwd}/${failure.case}`);
  expect(failure.transactions, name).toBeLessThanOrEqual(MOST_TRANSACTIONS[name] ?? 2);
  expect(failure.steps, name).toBeLessThanOrEqual(60);
  const setup = resolveCase(saved, true);
  const fails = (transactions, steps) => replay({ ...setup, transactions }, steps).violation !== undefined;
  const { transactions, steps } = saved;
  expect(fails(transactions, steps), name).toBe(true);
  for (const [index, transaction] of transactions.entries()) {
    expect(fails(transactions.toSpliced(index, 1), steps), name).toBe(false);
    for (const position of transaction.operations.keys()) {
      const operations = transaction.operations.toSpliced(position, 1);
      expect(fails(transactions.with(index, { ...transaction, operations }), steps), name).toBe(false);
    }
  }
  for (const [index, step] of steps.entries()) {
    // The timeout that follows a loss is part of that one fault, and replay puts it back.
    const isAfterLoss = steps
      .slice(0, index)
      .some(
        (earlier) => earlier.do === 'drop' && JSON.stringify({ ...earlier, do: 'timeout' }) === JSON.stringify(step),
      );
    if (isFault(step) && !isAfterLoss) expect(fails(transactions, steps.toSpliced(index, 1)), name).toBe(false);
  }
});

test('a failure that two transactions show is shrunk in a few hundred runs', async () => {
  const spec = { bug: 'no-write-conflict-check' };
  const { causes } = await sweep(spec, { seeds: { first: 1, last: 1000 }, bail: true });
  const [[property, { seed }]] = Object.entries(causes);
  const scenario = resolveScenario(spec);
  let runs = 0;
  const deploy = (blueprint) => {
    runs++;
    return scenario.model.deploy(blueprint);
  };
  const shrunk = investigate({ ...scenario, model: { ...scenario.model, deploy } }, seed, property);
  expect(shrunk.setup.transactions).toHaveLength(2);
  expect(runs).toBeGreaterThan(20);
  expect(runs).toBeLessThan(500);
});

test('where a rival transaction keeps a replica out of a write, a fault takes its place', () => {
  const rules = () => ({ mayValidate: () => true });
  const model = defineVariant(megastore, { name: 'credulous', summary: 'any validation counts', rules });
  const saved = readCase(join(ROOT, 'test/fixtures/megastore-stalled-edits.json'));
  const stalled = replay(resolveCase(saved, false, model), saved.steps);
  expect([stalled.verdict, stalled.setup.transactions.length]).toEqual(['fail', 4]);
  const shrunk = shrink(stalled, { faults: ['delay', 'server-crash', 'duplicate'] });
  expect(shrunk.setup.transactions.length).toBeLessThan(4);
  expect(replay(shrunk.setup, stepsOf(shrunk)).verdict).toBe('fail');
});

test.each([
  [['reordering', 'client-crash'], []],
  [['delay'], ['timeout reply', 'timeout request']],
  [['lost-request'], ['drop request']],
  [['lost-reply'], ['drop reply']],
  [['duplicate'], ['duplicate request']],
  [['server-crash'], ['crash server']],
  [['disturbance'], ['disturb server']],
])('schedules near an old one meet the faults %j and no others', (faults, expected) => {
  const setup = plainSetup(resolveScenario({ model: 'tikv' }), [[{ op: 'w', key: 'a' }]]);
  const steps = stepsOf(replay(setup, []));
  const random = new Random(1);
  const met = new Set();
  for (let tries = 0; tries < 20; tries++) {
    for (const { step, message } of drive(setup, (world) => new Guided(world, steps, random, faults)).entries) {
      // A loss, or a request that a crash has cut off, ends in a timeout.
      if (!isFault(step) || (step.do === 'timeout' && faults.some((kind) => kind !== 'delay'))) continue;
      if (message) met.add(`${step.do} ${message.wasHandled ? 'reply' : 'request'}`);
      else if (step.node) met.add(`${step.do} ${/^(T|client)/.test(step.node) ? 'client' : 'server'}`);
    }
  }
  expect([...met].sort()).toEqual(expected);
});
