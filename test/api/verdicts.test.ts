import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { NO_IO } from '../../src/api/io';
import { sweepSeeds } from '../../src/api/sweep';
import { judge, PASS, unknown } from '../../src/support/verdict';
import { api, lockedStore, SMALL, store } from '../adapter/stores';
import { inProcess, scratch } from '../cli';
import { isThorough, sampled, sized } from '../effort';
import { linkPackages, project } from '../load/project';

const { defineWorkload, explore, run, sweep } = api;
const TWO_UPDATES = ['r a, w a', 'r a, w a'];

const inconclusive = (reason) => ({ verdict: 'inconclusive', reason: expect.stringMatching(reason) });
const failing = (message) => ({ verdict: 'fail', failures: [{ message: expect.stringMatching(message) }] });

test('a failure decides, and a pass needs every result, and some, to be one', () => {
  expect(judge([PASS, unknown('why'), { verdict: 'fail' }])).toMatchObject({ verdict: 'fail', reasons: ['why'] });
  expect([[PASS, unknown('why')], [], [PASS]].map((each) => judge(each).verdict)).toEqual([
    'inconclusive',
    'inconclusive',
    'pass',
  ]);
});

describe('checks do not give up', () => {
  test.each(sized([20], [20, 600]))(
    'a tombstone that is never cleared shows in %i transactions',
    async (transactions) => {
      const apply = (rows, writes) => new Map([...rows, ...[...writes].filter(([key]) => rows.get(key) !== null)]);
      const options = { workload: 'registers', set: { transactions }, seeds: 3, shrink: false, bail: true };
      const promise = 'strict-serializable';
      expect((await sweep({ ...options, model: store({ promise, apply }) })).verdict).toBe('fail');
      expect((await sweep({ ...options, model: store({ promise }) })).verdict).toBe('pass');
    },
  );

  test.runIf(isThorough).each(['snapshot-isolation', 'serializable', 'strong-session-serializable', 'read-committed'])(
    'a write that is acknowledged and dropped is lost at %s',
    async (level) => {
      const model = store({ apply: (rows, writes) => new Map(rows.has('a') ? rows : writes) });
      const result = await explore({ model, level, txn: ['r a, w a', 'r a, w a'] });
      expect(result).toMatchObject(failing(/missing T\d's write.*a lost write.*20 more audits/));
    },
  );

  test('initial data that is gone is a lost write too', async () => {
    const model = store({ more: { get: () => undefined } });
    const result = await sweep({ model, txn: ['r a'], set: { initial: 'present' }, seeds: 1 });
    expect(result).toMatchObject(failing(/there at the start.*a lost write/));
    expect(result.failures[0].story).not.toMatch(/tag -1|garbage/);
  });

  test.runIf(isThorough)(
    'a store may converge before the audit counts, unless it promises real-time order',
    async () => {
      // Snapshots come from a copy that is refreshed at every eighth begin.
      const model = store({
        open: () => ({ begins: 0, copy: new Map() }),
        view(rows, own) {
          if (own.begins++ % 8 === 0) own.copy = rows;
          return own.copy;
        },
        skipsCheck: () => true,
      });
      const txn = ['w a', 'w b'];
      expect((await sweep({ model, txn, seeds: 5 })).verdict).toBe('pass');
      expect((await explore({ model, txn })).verdict).toBe('pass');
      expect(await explore({ model, txn, level: 'strict-serializable' })).toMatchObject(failing(/lost write/));
    },
  );

  test.each(['absent', 'present'])(
    'a copy that takes a second to refresh is waited for, with keys %s',
    async (initial) => {
      const model = store({
        open: () => ({ copy: new Map() }),
        view(rows, own) {
          if (own.next && Date.now() > own.readyAt) [own.copy, own.next] = [own.next, undefined];
          if (!own.next) Object.assign(own, { next: rows, readyAt: Date.now() + 1000 });
          return own.copy;
        },
        skipsCheck: () => true,
      });
      expect((await sweep({ model, txn: ['w a', 'r b'], set: { initial }, seeds: 5 })).verdict).toBe('pass');
    },
  );

  test('a store that promises real-time order for each key may not lag behind its initial data', async () => {
    const model = store({
      promise: 'per-key-strict-serializable',
      open: () => ({ begins: 0 }),
      view: (rows, own) => (++own.begins === 2 ? new Map() : rows),
    });
    const result = await sweep({ model, txn: ['r a'], set: { initial: 'present' }, seeds: 1 });
    expect(result).toMatchObject(failing(/there at the start/));
  });

  test("a user's invariant is checked at any level, and one that does not apply is named", async () => {
    const workloadWith = (more) =>
      defineWorkload({
        name: 'mine',
        summary: '',
        transaction: ({ key }) => [{ op: 'w', key: key() }],
        invariants: [{ name: 'never', check: () => 'It is broken.', ...more }],
      });
    for (const level of ['read-committed', 'read-uncommitted']) {
      expect(run({ workload: workloadWith({}), level, set: SMALL, shrink: false })).toMatchObject(failing(/broken/));
    }
    const workload = workloadWith({ appliesAt: api.readsOneState });
    const options = { workload, level: 'read-committed', set: { transactions: 1 } };
    for (const result of [run(options), await sweep({ ...options, seeds: 5 }), await explore(options)]) {
      expect(result.caveats).toContain(
        "Not checked: a workload's invariant, never, which does not apply at read-committed.",
      );
    }
  });

  test.each(['__proto__', 'constructor'])('an invariant or a probe may be named %s, in shards too', async (name) => {
    const cwd = linkPackages(
      project({
        'odd.cjs': `const { percolator } = require('percolab');
          const begin = (client, ...rest) => { client.probe('${name}'); return percolator.begin(client, ...rest); };
          module.exports = { ...percolator, begin, invariants: [{ name: '${name}', check: () => 'It is broken.' }] };`,
      }),
    );
    const args = ['--no-shrink', '--json'];
    const swept = await inProcess(
      ['sweep', '--model', './odd.cjs', '--txn', 'w a', '--seeds', '2', '--shard', '1/1', '--jobs', '1', ...args],
      { cwd },
    );
    for (const { json } of [swept, await inProcess(['merge', 'reports', ...args], { cwd })]) {
      expect(json).toMatchObject({ verdict: 'fail', failures: [{ property: name, count: 2 }] });
      expect(Object.entries(json.probes)).toContainEqual([name, 2]);
    }
  });
});

test('a setting and an operation may be named constructor, and an invariant determinism', async () => {
  const { percolator } = api;
  const seen = new Set();
  const model = {
    ...percolator,
    settings: [...percolator.settings, { name: 'constructor', summary: '', default: 1 }],
    deploy(blueprint) {
      seen.add(blueprint.settings.constructor);
      return percolator.deploy(blueprint);
    },
  };
  expect((await explore({ model, txn: ['w a'] })).verdict).toBe('pass');
  const workload = defineWorkload({
    name: 'mine',
    summary: '',
    transaction: ({ key }) => [{ op: 'constructor', key: key() }],
    operations: { constructor: (store, { key }) => store.write(key) },
    invariants: [{ name: 'determinism', check: () => 'It is broken.' }],
  });
  expect(await sweep({ model, workload, set: SMALL, seeds: 1 })).toMatchObject(failing(/It is broken/));
  expect([...seen]).toEqual([1]);
});

test("a model's invariant need not name transactions", () => {
  const model = { ...api.percolator, invariants: [{ name: 'mine', check: () => ({ message: 'It is broken.' }) }] };
  expect(run({ model, txn: ['w a'] })).toMatchObject(failing(/It is broken/));
});

describe('evidence is what happened', () => {
  const inMemory = store({ commit: (env) => env.pause('write') });

  test.runIf(isThorough)('a fault counts only if it reached the code', async () => {
    const mixed = await sweep({ model: inMemory, seeds: 40 });
    expect(mixed.verdict).toBe('pass');
    expect(Object.keys(mixed.faults)).toEqual(['delay', 'reordering', 'stall']);
    expect(mixed.caveats[0]).toMatch(/^Faults that never struck: lost-request, .*server-crash/);
    const stored = await sweep({
      model: lockedStore({ mayTake: () => true }),
      seeds: 30,
      set: SMALL,
      faults: 'crashes',
    });
    expect(stored.faults['tablet-crash']).toBeGreaterThan(0);
  });

  test.each([
    ['duplicates', 'duplicate'],
    ['crashes', 'server-crash'],
    ['clocks', 'lease-expiry'],
  ])('--faults %s is inconclusive if no %s strikes', async (faults, kind) => {
    expect(await sweep({ model: inMemory, seeds: 5, faults, set: sized(SMALL, {}) })).toMatchObject(
      inconclusive(`fault ${kind} never struck`),
    );
  });

  test('servers that declare no faults of their own can still pass under crashes', async () => {
    expect((await sweep({ model: 'two-phase-commit', seeds: 20, faults: 'crashes' })).verdict).toBe('pass');
  });

  test.each(sampled(['crashes', 'drops', 'duplicates'], 3))('so is a search whose %s reach nothing', async (option) => {
    expect(await explore({ model: inMemory, txn: ['w a'], [option]: 1 })).toMatchObject(inconclusive(`--${option}`));
    expect((await explore({ model: 'tikv', txn: ['w a'], [option]: 1 })).verdict).toBe('pass');
  });

  const fail = () => {
    throw new Error('not implemented');
  };
  const failsWithDeletes = (_env, writes) => [...writes.values()].includes(null) && JSON.parse('not implemented');
  test.each([
    ['delete', { more: { delete: fail } }, 'd a'],
    ['delete', { commit: failsWithDeletes }, 'd a'],
    ['scan', { more: { scan: fail } }, 's a..b'],
    ['abort', { more: { abort: fail } }, 'w a, abort'],
  ])('an operation that never succeeds is inconclusive: %s', async (operation, hooks, text) => {
    const options = { model: store(hooks), txn: ['w a', text] };
    const expected = inconclusive(new RegExp(operation, 'i'));
    expect(await sweep({ ...options, seeds: sized(5, 20) })).toMatchObject(expected);
    if (isThorough || operation === 'abort') expect(await explore(options)).toMatchObject(expected);
  });

  test('one that only ever lost to a rival is not', async () => {
    for (let seed = 1; seed <= 12; seed++) {
      const { verdict, reason } = await sweep({
        seeds: { first: seed, last: seed },
        workload: 'registers',
        faults: 'none',
        set: { clients: 4, transactions: 8 },
      });
      expect(verdict, reason).toBe('pass');
    }
  });

  test.runIf(isThorough).each([
    ['lowest', () => Math.random() < 1e-9],
    ['highest', () => crypto.getRandomValues(new Uint8Array(4)).every((byte) => byte === 255)],
  ])('a search tries a random draw at its %s', async (end, skipsCheck) => {
    const model = store({ skipsCheck });
    expect((await explore({ model, txn: TWO_UPDATES })).failures[0].story).toContain(`random number: ${end}`);
  });

  test.runIf(isThorough)('and one that is made in open(), unless that would change the set-up', async () => {
    const open = () => ({ isRare: Math.random() < 1e-9 });
    const [failure] = (await explore({ model: store({ open, skipsCheck: (own) => own.isRare }), txn: TWO_UPDATES }))
      .failures;
    expect(failure.story).toContain('random number of the set-up: lowest');
    const model = store({ open, begin: (env, own) => env.pause(`${own.isRare}`) });
    expect((await explore({ model, txn: ['w a'] })).caveats.join()).toContain('set-up was left as drawn');
  });

  test.runIf(isThorough)('but only one in a run, and says so', async () => {
    const model = store({ skipsCheck: () => Math.random() === 0 && Math.random() === 0 });
    const { verdict, caveats } = await explore({ model, txn: TWO_UPDATES });
    expect([verdict, caveats.join('\n')]).toEqual([
      'pass',
      expect.stringMatching(/one draw in a run.*Tested only on samples/s),
    ]);
  });

  test.runIf(isThorough)('a verdict states the rounds after which a loop was taken to be endless', async () => {
    const model = store({
      open: () => ({ isLocked: false }),
      async begin(env, own) {
        for (let tries = 0; own.isLocked && tries < 2000; tries++) await env.sleep(5);
        own.isLocked = true;
      },
      commit: (_env, _writes, own) => Object.assign(own, { isLocked: false }),
      skipsCheck: () => true,
    });
    const { verdict, caveats } = await explore({ model, txn: TWO_UPDATES });
    expect([verdict, caveats[0]]).toEqual(['pass', expect.stringMatching(/^Bound: a loop .* 1,024 rounds/)]);
  });

  test('pessimistic TiKV is not said to keep more than it does', async () => {
    const args = ['explore', '--model', 'tikv', ...sized(['r a, w a'], TWO_UPDATES).flatMap((each) => ['--txn', each])];
    const { stdout } = await inProcess([...args, '--set', 'mode=pessimistic']);
    expect(stdout).toMatch(/PASS: tikv keeps strong-snapshot-isolation in part \(.*can lose an update\)/);
    expect((await inProcess([...args, '--set', 'mode=optimistic'])).stdout).toContain(
      'keeps strong-snapshot-isolation and',
    );
  });
});

describe('nothing that was found is lost', () => {
  const files = {
    'both.cjs': `const { percolator } = require('percolab');
      const check = (_cluster, _hostOf, { transactions }) => (transactions.length % 2 ? 'It is odd.' : undefined);
      module.exports = { ...percolator, invariants: [{ name: 'even', check }] };`,
    'picky.cjs': `module.exports = { name: 'picky', summary: '', transaction({ random, key }) {
      if (random.below(150) === 0) throw new RangeError('not here');
      return [{ op: 'w', key: key() }];
    } };`,
  };
  const args = ['sweep', '--workload', './picky.cjs', '--set', 'transactions=2', '--seeds', '2000', '--json'];

  test.each(['1', '2'])('an error on a later seed is reported beside the failures, on %s jobs', async (jobs) => {
    const cwd = linkPackages(project(files));
    const { status, json } = await inProcess([...args, '--model', './both.cjs', '--jobs', jobs], { cwd });
    expect([status, json.failures[0].property]).toEqual([1, 'even']);
    expect(json.error).toEqual({ seed: json.seeds + 1, message: 'picky.cjs:2: RangeError: not here' });
    expect(json.warnings.join()).toContain(`not here (on seed ${json.error.seed})`);
    expect(await inProcess([...args, '--jobs', jobs], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`(on seed ${json.error.seed})`),
    });
  });

  test('in a comparison, neither an error in its costs nor one in a later contender hides a failure', async () => {
    const cwd = linkPackages(project(files));
    const compare = ['compare', './both.cjs', 'percolator', '--workload', './picky.cjs', '--set', 'transactions=2'];
    const { status, json } = await inProcess([...compare, '--seeds', '200', '--jobs', '1', '--json'], { cwd });
    expect([status, json.warnings.join()]).toEqual([
      1,
      expect.stringMatching(/costs were measured, .*not here.*percolator was left out/),
    ]);
  });

  test('a failure is on disk while it is shrunk, and only the shrunk case stays', async () => {
    const out = scratch();
    const cwd = linkPackages(
      project({
        'looks.cjs': `const { percolator } = require('percolab');
          const fs = require('node:fs');
          function check(_cluster, _hostOf, { transactions }) {
            const [file] = fs.readdirSync(${JSON.stringify(out)}).filter((name) => name.endsWith('.unshrunk.json'));
            if (file && transactions.length < 4) fs.copyFileSync(${JSON.stringify(`${out}/`)} + file, __dirname + '/seen.json');
            return 'It is broken.';
          }
          module.exports = { ...percolator, invariants: [{ name: 'never', check }] };`,
      }),
    );
    const request = { model: join(cwd, 'looks.cjs'), seeds: 1, set: { transactions: 6 } };
    const { document } = await sweepSeeds(request, { ...NO_IO, writesFiles: true, out });
    expect(JSON.parse(readFileSync(join(cwd, 'seen.json'), 'utf8')).transactions).toHaveLength(6);
    expect(
      readdirSync(out)
        .filter((name) => name.endsWith('.json'))
        .map((name) => join(out, name)),
    ).toEqual([document.failures[0].case]);
  });
});
