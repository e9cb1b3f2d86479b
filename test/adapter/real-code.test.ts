import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { percolab, ROOT } from '../cli';
import { isThorough, sampled, sized } from '../effort';
import { node, project } from '../load/project';
import { adapterOf, api, load, lockedStore, SMALL, serialStore, store } from './stores';

const STORES = JSON.stringify(join(ROOT, 'test/adapter/sample-stores.cjs'));
const INCREMENTS = ['r a, w a', 'r a, w a'];
const ONE_WRITE = { txn: ['w a'], set: { initial: 'absent' } };

async function expectPass(result) {
  const { verdict, failures, reason } = await result;
  expect(verdict, failures[0]?.message ?? reason).toBe('pass');
}

/** A slip in the adapter would fail too, but as a `model-error`. */
async function expectAnomaly(result) {
  const { verdict, failures } = await result;
  expect(verdict).toBe('fail');
  expect(failures[0].property, failures[0].message).not.toMatch(/model-error|progress|determinism/);
}

const hunt = (model, txn?) => api.sweep({ model, txn, seeds: 1000, bail: true, shrink: false });
/** Without reductions a failure is not shrunk, which would take far longer than these searches do. */
const search = (scenario) => api.explore({ ...scenario, reduce: isThorough });

describe('correct code passes', () => {
  test('a heartbeat that starts as its module loads, and writes to storage', async () => {
    const text = `let beat; setInterval(() => beat?.(), 100);
      const onOpen = ({ storage }) => (beat = () => storage.put('alive', Date.now()).catch(() => {}));
      module.exports = require(${STORES}).serialStore(undefined, { onOpen });`;
    const model = join(project({ 'adapter.cjs': text }), 'adapter.cjs');
    await expectPass(api.sweep({ model, seeds: sized(4, 50), set: SMALL }));
  });

  test('a heartbeat gets no timeout that never struck, and may hold a mutex while it sleeps', async () => {
    const onOpen = ({ storage, pause, sleep }) => {
      setInterval(async () => await storage.put('alive', Date.now()), 7);
      own.loops = [
        async () => await pause('poll'),
        () => (own.busy = [1, 2, 3, 4, 5].reduce((last) => last.then(() => sleep(10)), Promise.resolve())),
      ].map(async (round) => {
        for (;;) await round();
      });
    };
    const model = serialStore(() => own.busy, { onOpen });
    await expectPass(api.sweep({ model, ...ONE_WRITE, faults: 'none', seeds: sized(3, 20), shrink: false }));
  });

  test('a top level that compiles WebAssembly, makes a Response and reads a file by callback', async () => {
    const text = `import { readFile } from 'node:fs'; import stores from ${STORES};
      await WebAssembly.instantiate(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0]));
      new Response();
      const data = await new Promise((done) => readFile(new URL('data', import.meta.url), 'utf8', (_, text) => done(text)));
      export default stores.store({ begin() { if (data !== 'ab') throw new TypeError(data); } });`;
    const model = join(project({ 'adapter.mjs': text, data: 'ab' }), 'adapter.mjs');
    await expectPass(api.sweep({ model, txn: INCREMENTS, seeds: 2, faults: 'none' }));
  });

  test('a model with a heartbeat that never ends', async () => {
    let beats = 0;
    function* run(client) {
      for (; ; beats++) {
        yield* client.rules.timestamp(client);
        yield* api.sleep(50);
      }
    }
    const deploy = (blueprint) => ({ ...api.percolator.deploy(blueprint), jobs: [{ name: 'heartbeat', run }] });
    const seeds = sized(10, 200);
    await expectPass(api.sweep({ model: { ...api.percolator, deploy }, seeds, set: SMALL }));
    expect(beats).toBeGreaterThan(seeds);
  });

  test('a commit of 600 pauses, each of which is one step', () => {
    const stepsWith = (model) => {
      const { verdict, steps } = api.run({ model, ...ONE_WRITE, faults: 'none' });
      expect(verdict).toBe('pass');
      return steps;
    };
    const long = store({
      async commit({ pause }, writes) {
        for (let page = 0; page < 600 && writes.size > 0; page++) await pause('flush');
      },
    });
    expect(stepsWith(long) - stepsWith(store())).toBe(600);
  });

  test('a search that takes a long commit for an endless one is inconclusive', async () => {
    const model = store({
      async commit({ pause }, writes) {
        for (let page = 0; page < 1500 && writes.size > 0; page++) await pause('flush');
      },
    });
    expect(await api.explore({ model, ...ONE_WRITE })).toMatchObject({ verdict: 'inconclusive', failures: [] });
  });

  test('what `begin` enters into an AsyncLocalStorage stays with its transaction', async () => {
    const model = adapterOf(() => ({
      name: 'entering',
      promise: 'read-committed',
      open() {
        const [rows, context] = [new Map(), new (require('node:async_hooks').AsyncLocalStorage)()];
        const transaction = {
          get: (key) => context.getStore().get(key) ?? rows.get(key),
          set: (key, value) => context.getStore().set(key, value),
          commit() {
            for (const [key, value] of context.getStore()) rows.set(key, value);
            return 'committed';
          },
          abort() {},
        };
        return { begin: () => context.enterWith(new Map()) ?? transaction };
      },
    }))();
    await expectPass(api.sweep({ model, txn: INCREMENTS, seeds: 3, faults: 'none' }));
  });

  test('each instance gets the answers that its top level first got, and may change them', async () => {
    const text = `const fs = require('node:fs'), assert = require('node:assert'), file = __dirname + '/data';
      const [text, bytes, names] = [fs.readFileSync(file, { encoding: 'utf8' }), fs.readFileSync(file, {}), fs.readdirSync(__dirname)];
      const handle = fs.openSync(file), parts = [Buffer.alloc(1), Buffer.alloc(1)];
      for (const part of parts) fs.readSync(handle, part);
      assert.deepStrictEqual([text, bytes[0]++, parts.join()], ['ab', 97, 'a,b']);
      assert(names.splice(0).includes('data'));
      module.exports = require(${STORES}).store();`;
    const model = join(project({ 'adapter.cjs': text, data: 'ab' }), 'adapter.cjs');
    await expectPass(api.sweep({ model, txn: INCREMENTS, seeds: 3, faults: 'none' }));
  });

  test('thirty sleeps of 1 ms keep a deadline of 10 s', async () => {
    const model = store({
      async commit(_env, writes) {
        const [start, signal] = [Date.now(), AbortSignal.timeout(10_000)];
        for (let page = 0; page < 30 && writes.size > 0; page++) {
          await require('node:timers/promises').setTimeout(1, null, { signal });
          assert(Date.now() < start + 10_000);
        }
      },
    });
    const { verdict, history } = api.run({ model, ...ONE_WRITE, faults: 'none' });
    expect([verdict, history.transactions[0].outcome]).toEqual(['pass', 'committed']);
  });

  test('each instance has a counter of its own, in a module or in a package', async () => {
    const counter = 'let count = 0; module.exports = () => ++count;';
    const folder = project({
      'counter.cjs': counter,
      'node_modules/counter/index.js': counter,
      'adapter.cjs': `const counters = [require('./counter.cjs'), require('counter')];
        const open = () => require('node:assert').deepEqual(counters.map((next) => next()), [1, 1]);
        module.exports = require(${STORES}).store({ open, commit: (env) => env.pause(counters[0]()) });`,
    });
    await expectPass(api.sweep({ model: join(folder, 'adapter.cjs'), txn: INCREMENTS, faults: 'none', seeds: 3 }));
  });
});

describe('TypeScript is compiled as its tsconfig.json says', () => {
  const compilerOptions = { target: 'ES2021', experimentalDecorators: true, paths: { '@/*': ['./src/*'] } };
  const FILES = {
    'src/marks/index.ts': `export const marked: unknown[] = [];
      export function mark(_owner: object, name: string, place?: number): void { marked.push([name, place]); }
      export function seven(owner: object, name: string): void { Object.defineProperty(owner, name, { get: () => 7 }); }`,
    'src/adapter.ts': `import assert from 'node:assert';
      import { mark, marked } from '@/marks';
      import { seven } from '@/marks/index.js';
      import { store } from ${STORES};
      class Row { @seven size!: number; find(@mark key: string) { return key; } }
      export default store({ begin: () => assert.deepEqual([new Row().size, marked], [7, [['find', 0]]]) });`,
  };

  test.each([
    ['itself', { 'tsconfig.json': { compilerOptions } }],
    ['in what it extends', { 'tsconfig.json': { extends: './base.json' }, 'base.json': { compilerOptions } }],
    [
      'in a project that it refers to',
      {
        'tsconfig.json': { files: [], references: [{ path: './tools.json' }, { path: './app.json' }] },
        'tools.json': { include: ['tools'] },
        'app.json': { include: ['src'], compilerOptions },
      },
    ],
    ['with metadata', { 'tsconfig.json': { compilerOptions: { ...compilerOptions, emitDecoratorMetadata: true } } }],
  ])('path aliases and older decorators, set %s', async (_, configurations) => {
    const texts = Object.entries(configurations).map(([name, value]) => [name, JSON.stringify(value)]);
    const model = join(project({ ...FILES, ...Object.fromEntries(texts) }), 'src/adapter.ts');
    await expectPass(api.run({ model, ...ONE_WRITE, faults: 'none' }));
  });
});

test.runIf(isThorough)('memory does not grow with the seeds, whatever an instance has asked Node to keep', () => {
  const cwd = project({
    'holding.cjs': `const held = {}, context = new (require('node:async_hooks').AsyncLocalStorage)();
      (globalThis.instances ??= []).push(new WeakRef(held));
      process.on('exit', () => held);
      module.exports = require(${STORES}).store({ begin(env) {
        process.stdout.on('error', () => held);
        Number(setTimeout(() => held, 1e9));
        AbortSignal.any([AbortSignal.timeout(1e9)]).addEventListener('abort', () => held);
        return context.run(held, () => env.pause('wait'));
      }, commit: (env, writes) => writes.size && env.storage.put('log', 'x'.repeat(100_000)) });`,
    // Adapters share a thread, and so its global variables.
    'census.cjs': `module.exports = require(${STORES}).store({ open() {
      gc();
      throw new TypeError(\`[\${instances.length},\${instances.filter((each) => each.deref()).length}]\`);
    } });`,
    'main.cjs': `(async () => {
      const { run, sweep } = require(${JSON.stringify(ROOT)});
      const heapAfter = async (seeds) => {
        require('node:assert').equal((await sweep({ model: './holding.cjs', txn: ['w a'], faults: 'none', seeds })).verdict, 'pass');
        gc();
        return process.memoryUsage().heapUsed;
      };
      const growth = -(await heapAfter(2)) + (await heapAfter(40));
      const { message } = run({ model: './census.cjs', shrink: false }).failures[0];
      console.log(JSON.stringify([growth, ...JSON.parse(/\\[.*]/.exec(message)[0])]));
    })();`,
  });
  const { stdout, stderr } = node(['--expose-gc', 'main.cjs'], cwd);
  expect(stdout, stderr).not.toBe('');
  const [growth, made, alive] = JSON.parse(stdout);
  // To keep each run's rows would take more than 8 MB.
  expect(growth).toBeLessThan(4e6);
  expect(made).toBeGreaterThan(40);
  expect(alive).toBeLessThan(10);
});

/** A commit may wait between its check and its write, but only for promise jobs. */
const racy = adapterOf((wait) => ({
  name: 'racy',
  promise: 'serializable',
  open() {
    let rows = {};
    const begin = () => {
      const [snapshot, writes] = [rows, {}];
      const commit = async () => {
        if (rows !== snapshot) return 'aborted';
        await wait();
        rows = { ...rows, ...writes };
        return 'committed';
      };
      const set = (key, value) => Object.assign(writes, { [key]: value });
      return { get: (key) => writes[key] ?? snapshot[key], set, commit, abort() {} };
    };
    return { begin };
  },
}));

describe('broken code fails', () => {
  /** Its collector frees the buffers of transactions that it takes for abandoned, and they then commit nothing. */
  const collecting = adapterOf((period, ticks = 1) => ({
    name: 'collecting',
    promise: 'read-committed',
    open() {
      const [rows, buffers] = [new Map(), new Set()];
      let count = 0;
      setInterval(() => {
        if (++count % ticks === 0) for (const buffer of buffers) buffer.clear();
      }, period / ticks);
      const begin = (writes = new Map()) => {
        buffers.add(writes);
        const commit = () => {
          for (const [key, value] of writes) rows.set(key, value);
          return 'committed';
        };
        return { get: (key) => writes.get(key) ?? rows.get(key), set: writes.set.bind(writes), commit, abort() {} };
      };
      return { begin };
    },
  }));

  /** Its lock goes to the next in line when a timer fires, and the holder commits all the same. */
  const leasing = adapterOf((period) => ({
    name: 'leasing',
    promise: 'strict-serializable',
    open() {
      let [rows, last] = [{}, Promise.resolve()];
      const begin = async () => {
        const earlier = last;
        let free = null;
        last = new Promise((resolve) => {
          free = resolve;
        });
        await earlier;
        const [lease, mine] = [setTimeout(free, period), { ...rows }];
        const abort = () => free(clearTimeout(lease));
        const commit = () => {
          rows = mine;
          abort();
          return 'committed';
        };
        return { get: (key) => mine[key], set: (key, value) => Object.assign(mine, { [key]: value }), commit, abort };
      };
      return { begin };
    },
  }));

  const PERIODS = [
    ['an hour', 3_600_000],
    ['a minute', 60_000],
  ];
  describe.each(sampled(PERIODS, 2))('after %s, inside a transaction', (_, period) => {
    test('a collector fires', async () => {
      await expectAnomaly(hunt(collecting(period), ['w a', 'r a']));
      await expectAnomaly(search({ model: collecting(period), ...ONE_WRITE }));
    });

    test('a lease ends', async () => {
      const scenario = { model: leasing(period), txn: ['w a', 'w b'], set: { initial: 'absent' } };
      await expectAnomaly(hunt(scenario.model));
      await expectAnomaly(search(scenario));
    });
  });

  test('a collector fires on the sixtieth tick of a timer, inside a transaction', async () => {
    await expectAnomaly(hunt(collecting(60_000, 60), ['w a', 'r a']));
  });

  test.runIf(isThorough)('a lease in storage is judged by the clock to have ended, after an hour', async () => {
    const lease = { stamp: () => Date.now() + 3_600_000, mayTake: (stamp) => Date.now() > stamp };
    await expectAnomaly(hunt(lockedStore({ ...lease, checksAtCommit: false }), INCREMENTS));
  });

  const WAITS = [() => null, () => new Promise((done) => process.nextTick(done))];
  test.each(sampled(WAITS, 2))('two commits race across an await of %s', async (wait) => {
    await expectAnomaly(hunt(racy(wait)));
    await expectAnomaly(search({ model: racy(wait), txn: INCREMENTS, set: { initial: 'absent' } }));
  });
});

test('a top level that cannot be evaluated twice is bad input, and no violation', () => {
  const text = `Object.defineProperty(globalThis, 'definedOnce', { get() {} }); module.exports = require(${STORES}).store();`;
  const cwd = project({ 'adapter.cjs': text });
  const { status, stderr } = percolab(['run', '--model', './adapter.cjs'], { cwd });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/loads once, but not again.*adapter\.cjs:1/)]);
});

test('a pause is one step of a case', () => {
  const stepsWith = (commit) => {
    const model = store({ commit, apply: (rows) => rows });
    return JSON.parse(api.run({ model, ...ONE_WRITE, faults: 'none', shrink: false }).failures[0].savedCase).steps;
  };
  const [without, pausing] = [() => {}, ({ pause }) => pause('flush')].map(stepsWith);
  expect(pausing).toHaveLength(without.length + 1);
  expect(pausing.filter((step) => JSON.stringify(step).includes('flush'))).toHaveLength(1);
});

test.each([
  ['the usual timers', undefined],
  ['promise jobs too', { toFake: ['Date', 'performance', 'hrtime', 'setTimeout', 'setImmediate', 'queueMicrotask'] }],
])('to fake %s in the calling test changes no run', async (_, faked) => {
  const nap = () => new Promise((done) => setTimeout(done, 5));
  const results = async (given) => {
    const sweep = (file) => api.sweep({ model: given(file), txn: INCREMENTS, seeds: 8, faults: 'none', shrink: false });
    const swept = [await sweep(store({ commit: nap })), await sweep(racy(nap))];
    return swept.map(({ verdict, digest }) => ({ verdict, digest }));
  };
  const real = await results(String);
  expect(real.map(({ verdict }) => verdict)).toEqual(['pass', 'fail']);
  vi.useFakeTimers(faked);
  onTestFinished(() => void vi.useRealTimers());
  expect(await results(String)).toEqual(real);
  expect(await results(load)).toEqual(real);
});
