import { describe, expect, test } from 'vitest';
import { percolator } from '../../models/percolator';
import { withObservers } from '../../models/percolator/observers';
import { observerBugs } from '../../models/percolator/observers/bugs';
import { indexing } from '../../sims/workloads/indexing';
import { cells, observers } from '../../sims/workloads/indexing/observers';
import { sweep } from '../../src/api/library';
import { explore } from '../../src/explore/explore';
import { resolveScenario } from '../../src/load/resolve';
import { defineVariant, ready } from '../../src/modelling';
import { setupOf } from '../../src/script/scene';
import { script } from '../../src/scripting';
import { simulate } from '../../src/simulate/seed';
import { isThorough } from '../effort';

const [lateNotification, skippedAck] = observerBugs;
const crawl = (key, value) => [{ op: 'w', key, value }];
const pipeline = (observers, ...cells) => ({ equip: withObservers({ observers, cells: () => cells }) });
const watching = (key, run, rest = {}) => ({ name: `on-${key}`, watches: (each) => each === key, run, ...rest });
const variant = (rules) => defineVariant(percolator, { name: 'variant', summary: '', rules });

function firstViolation(model, seeds, workload = indexing) {
  const scenario = resolveScenario({ workload: 'indexing', set: { clients: 2, transactions: 6, keys: 2 } });
  for (let seed = 1; seed <= seeds; seed++) {
    const { violation } = simulate({ ...scenario, model: workload.equip(model) }, seed);
    if (violation) return violation.property;
  }
  return undefined;
}

describe('the indexing workload', () => {
  test('deduplicates, clusters and inverts links, and follows changes and deletions', () => {
    const indexOf = (...transactions) => {
      const { final } = script({ model: percolator, workload: indexing, transactions }).finish();
      return Object.fromEntries(
        Object.entries(final).filter(([key]) => /^(dups|canonical|cluster):\w+$|inlinks$/.test(key)),
      );
    };
    const pages = [crawl('a', 'cats c'), crawl('b', 'cats a c'), crawl('c', 'dogs')];
    expect(indexOf(...pages)).toEqual({
      'a:inlinks': 'b',
      'c:inlinks': 'a b',
      'dups:cats': 'a b',
      'dups:dogs': 'c',
      'canonical:cats': 'a',
      'canonical:dogs': 'c',
      'cluster:pets': 'a c',
    });

    const run = script({
      model: percolator,
      workload: indexing,
      settings: { workers: 1, workerRuns: 100 },
      transactions: [...pages, 'd a', crawl('c', 'misc')],
    });
    for (const name of ['T1', 'T2', 'T3']) run.begin(name).proceed(name);
    run.wake('worker-1').proceed('worker-1');
    for (let serial = 1; run.row('cluster:pets').write.length === 0; serial++)
      run.begin(`W1.${serial}`).proceed(`W1.${serial}`);
    const { final } = run.finish();
    expect(final).toMatchObject({ 'c:inlinks': 'b', 'canonical:cats': 'b', 'cluster:pets': 'b', 'cluster:other': 'c' });
    expect(final).not.toHaveProperty('canonical:dogs');
  });

  test('passes a sweep that reaches every probe', async () => {
    const { verdict, probes } = await sweep({ workload: 'indexing', seeds: 400 });
    expect(verdict).toBe('pass');
    expect(probes).toHaveProperty('worker met another and jumped');
    expect(Object.keys(probes).filter((name) => probes[name] === 0)).toEqual([]);
  });

  test('is refused by a model that has no observers', () => {
    expect(() => resolveScenario({ model: 'two-phase-commit', workload: 'indexing' })).toThrow(
      /cannot run the workload/,
    );
  });

  test('is the default for a bug of observers, and leaves other runs without them', () => {
    expect(resolveScenario({ bug: skippedAck.name }).workloads).toEqual([indexing]);
    expect([{ bug: skippedAck.name }, {}].map((spec) => 'closingJob' in resolveScenario(spec).model)).toEqual([
      true,
      false,
    ]);
  });
});

describe('a sweep finds', () => {
  test.each([
    ['a notification written at commit', lateNotification, 'observer-completeness'],
    ['a missing ack', skippedAck, 'observer-at-most-once'],
    [
      'a notification cleared whatever has happened',
      variant(() => ({ mayClearNotification: () => true })),
      /completeness|batch/,
    ],
    [
      'a notification cleared under a lock',
      variant((base) => ({ mayClearNotification: (row, at) => base.mayClearNotification({ ...row, lock: null }, at) })),
      'observer-completeness',
    ],
    [
      'changes judged by their start timestamps',
      variant(() => ({
        countChanges: ({ write }, after, upTo) =>
          write.filter((each) => each.startTs > after && each.commitTs <= upTo).length,
      })),
      'observer-completeness',
    ],
    ['lost weak notifications', variant(() => ({ sendWeakNotifications: () => ready(true) })), 'index-matches-batch'],
    [
      'a notification that is never cleared',
      variant(() => ({ mayClearNotification: () => false })),
      'observers-come-to-rest',
    ],
  ])('%s', (_, model, property) => {
    expect(firstViolation(model, 300)).toMatch(property);
  });

  test("a mistake in a user's observer", () => {
    const forgetful = observers.map((observer) => ({
      ...observer,
      run: (store, observation) =>
        observer.name === 'file' && observation.value === null ? ready() : observer.run(store, observation),
    }));
    const workload = { ...indexing, equip: withObservers({ observers: forgetful, cells }) };
    expect(firstViolation(percolator, 300, workload)).toBe('index-matches-batch');
  });
});

test.runIf(isThorough)('a missing ack shrinks to one write and a short story', async () => {
  const [failure] = (await sweep({ bug: skippedAck.name, seeds: 50, bail: true })).failures;
  expect(failure.transactions).toBe(1);
  expect(failure.steps).toBeLessThan(70);
  expect(failure.story).toMatch(/Then R\d, dedupe of dups:/);
});

describe('observers of your own', () => {
  test('an endless chain is reported', () => {
    const bounce = (from, to) => watching(from, (store) => store.write(to));
    const workload = pipeline([bounce('a', 'b'), bounce('b', 'a')], 'b');
    script({ model: percolator, workload, transactions: ['w a'] }).finish({ breaks: 'observers-come-to-rest' });
  });

  test('initial data counts as observed', () => {
    const workload = pipeline([watching('a', (store) => store.write('seen'))], 'seen');
    expect(script({ model: percolator, workload, initial: { a: 1 }, transactions: ['r a'] }).finish().final).toEqual({
      a: 1,
    });
  });

  test('a weak observer that writes nothing still passes its notifications on', () => {
    const relay = (from, to, weak) => watching(from, (_, { notify }) => ready(notify(to)), { weak });
    const last = watching('c', (store) => store.write('c', 'reached'), { weak: true });
    const workload = pipeline([relay('a', 'b', false), relay('b', 'c', true), last], 'b', 'c');
    expect(script({ model: percolator, workload, transactions: ['w a'] }).finish().final.c).toBe('reached');
  });

  test('two of one name are refused', () => {
    expect(() => pipeline([watching('a', ready), watching('a', ready)])).toThrow(/two observers are named/);
  });

  test('their transactions meet the isolation checks', () => {
    const workload = pipeline([watching('a', (store) => store.read('b'))]);
    const model = variant((base) => ({
      get: (client, key, startTs) =>
        client.name === 'relief' && key === 'b' ? ready(null) : base.get(client, key, startTs),
    }));
    const run = script({ model, workload, settings: { workers: 0 }, transactions: ['w a, w b'] });
    expect(run.finish({ breaks: 'atomicity' }).violation.message).toMatch(/^R1 found no b/);
  });
});

describe('a search of one write and two workers', () => {
  const search = (model, crashes) =>
    explore(setupOf({ model, workload: indexing, transactions: ['w a'] }), { crashes });

  test('passes', () => {
    const { complete, probes } = search(percolator, 0);
    expect(complete).toBe(true);
    expect(probes).toEqual(expect.arrayContaining(['advisory lock taken over', 'observer transaction aborted']));
  });

  test('finds both bugs', () => {
    expect(search(skippedAck, 0).failure.violation.property).toBe('observer-at-most-once');
    expect(search(lateNotification, 1).failure.violation.property).toBe('observer-completeness');
  });
});
