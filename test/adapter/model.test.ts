import { describe, expect, test } from 'vitest';
import { isThorough } from '../effort';
import { adapter, api, lockedStore, SMALL, serialStore, store } from './stores';

const txn = ['w a', 'r a, w a'];
const leases = { stamp: () => Date.now() + 100, mayTake: (stamp) => Date.now() > stamp };

describe('waiting', () => {
  test.runIf(isThorough)('a search of code that polls for ever ends', async () => {
    expect(await api.explore({ model: lockedStore(), txn })).toMatchObject({ verdict: 'pass', complete: true });
  });

  test.runIf(isThorough)('a lock that a crash leaves behind for ever is a failure of progress', async () => {
    const { failures } = await api.explore({ model: lockedStore(), txn: ['w a'], crashes: 1 });
    expect(failures).toMatchObject([{ property: 'progress' }]);
  });

  test.runIf(isThorough)('a loop that gives up after many rounds is not taken for an endless one', async () => {
    const model = serialStore(async ({ sleep }) => {
      for (let round = 0; round < 40; round++) await sleep(5);
    });
    expect(await api.explore({ model, txn: ['r a'] })).toMatchObject({ verdict: 'pass', complete: true });
    const failing = serialStore(async ({ sleep }) => {
      for (let round = 0; round < 40; round++) await sleep(5);
      throw new TypeError('past the loop');
    });
    expect((await api.explore({ model: failing, txn: ['r a'] })).failures[0].message).toContain('past the loop');
  });

  test.runIf(isThorough)('a loop that waits for a later timer sees it fire', async () => {
    const model = serialStore(async ({ sleep }) => {
      let hasFired = false;
      setTimeout(() => (hasFired = true), 60_000);
      while (!hasFired) await sleep(5);
    });
    expect((await api.explore({ model, txn: ['r a'] })).verdict).toBe('pass');
  });

  test.runIf(isThorough)('locks with a time to live run out, after a crash and under their holder', async () => {
    const sweep = (model) => api.sweep({ model, seeds: 15, set: SMALL, bail: true, shrink: false });
    expect((await sweep(lockedStore(leases))).failures).toEqual([]);
    const trusting = lockedStore({ ...leases, checksAtCommit: false });
    const { failures } = await api.explore({ model: trusting, txn: ['r a, w a', 'r a, w a'] });
    expect(failures[0].story).toMatch(/let time pass|sleep/);
  });

  test('a deadlock says who waits where', async () => {
    const model = serialStore(undefined, { freesOnAbort: false });
    const { failures } = await api.sweep({ model, txn: ['abort', 'r a'], seeds: 1, shrink: false });
    expect(failures[0].property).toBe('progress');
    expect(failures[0].message).toMatch(/no step was left; \S+ waits in begin\(\) \(sample-stores\.cjs:\d+\)/);
  });

  const ticking = () => void setInterval(() => {}, 1_000);
  const compacting = async ({ pause }) => {
    for (;;) await pause('compact');
  };

  test.each([ticking, compacting])('background work that never ends lets a run end: %o', async (onOpen) => {
    const model = serialStore(undefined, { onOpen });
    expect((await api.sweep({ model, seeds: 2, set: SMALL })).verdict).toBe('pass');
  });

  test('a deadlock behind an interval still says who waits where', async () => {
    const model = serialStore(undefined, { freesOnAbort: false, onOpen: ticking });
    const { failures } = await api.sweep({ model, txn: ['abort'], seeds: 1, shrink: false });
    expect(failures[0].message).toMatch(
      /in 600 s of simulated time.*; \S+ waits in begin\(\) \(sample-stores\.cjs:\d+\)/,
    );
    expect(failures[0].story).toMatch(
      /The audit takes no step, and only background work goes on\. .* after sleep\(1000\) \(adapter\.cjs:\d+\)/,
    );
  });

  test('a client that polls beside background work is not said to take no step', async () => {
    const onGet = async ({ sleep }) => {
      while (new Date().getUTCFullYear() > 2020) await sleep(1_000);
    };
    const model = serialStore(onGet, { onOpen: ticking });
    const { failures } = await api.sweep({ model, txn: ['w a'], seeds: 1, shrink: false });
    expect(failures[0].story).toContain('A fresh client (newcomer) never gets past its own loop.');
  });

  test.each([
    ['w z', /T2 never gets past its own loop\. In every round its code resumes after sleep\(3000\)/],
    ['w b', /No transaction takes a step, and only background work goes on\. .* after sleep\(1000\)/],
  ])('a story names who goes on, not who started the background work: %s', async (second, sentence) => {
    const model = store({
      open: () => ({ timer: setInterval(() => {}, 1_000), begun: 0 }),
      begin: (_, own) => own.begun++,
      async commit({ pause, sleep }, writes, own) {
        await pause('commit');
        if (own.begun === 1) return own.begun--;
        while (writes.has('z')) await sleep(3_000);
        await new Promise(() => {});
      },
    });
    const { failures } = await api.sweep({ model, txn: ['w a', second], faults: 'none', bail: true, shrink: false });
    expect(failures[0].story).toMatch(sentence);
    expect(failures[0].story).not.toMatch(/T1 (takes no step|never gets past)/);
  });
});

describe('calls that are under way together', () => {
  /** Writes two rows at once, and throws if the second was answered first. */
  const racing = (isInOrder) =>
    adapter({
      name: 'racing',
      summary: isInOrder ? 'in order' : '',
      promise: 'read-committed',
      instances: 'per-client',
      open({ storage }) {
        own.isInOrder = this.summary === 'in order';
        return {
          begin: () => ({
            get: () => undefined,
            set() {},
            async commit() {
              const order = [];
              await Promise.all(['x', 'y'].map((row) => storage.put(row, 1).then(() => order.push(row))));
              if (own.isInOrder && order[0] !== 'x') throw new TypeError('y came first');
              return 'committed';
            },
            abort() {},
          }),
        };
      },
    });

  test.runIf(isThorough)('end in every order', async () => {
    expect((await api.explore({ model: racing(false), txn: ['r a'] })).verdict).toBe('pass');
    const { failures } = await api.explore({ model: racing(true), txn: ['r a'] });
    expect(failures[0].message).toMatch(/T1's commit\(\) threw TypeError: y came first \(adapter\.cjs:\d+\)/);
  });
});

test('storage keeps JSON, compares by value and scans across tablets', async () => {
  const onGet = async ({ storage }) => {
    await Promise.all([storage.put('v/b', { x: 1, y: null }), storage.put('v/a', null), storage.put('v/other', 3)]);
    const seen = [
      await storage.compareAndSet('v/b', { y: null, x: 1 }, [2]),
      await storage.compareAndSet('v/a', undefined, 1),
      await storage.compareAndSet('v/other', 3, undefined),
      await storage.scan('v/a', 'v/z'),
      await storage.delete('v/a'),
      await storage.get('v/a'),
    ];
    const rows = [
      ['v/a', null],
      ['v/b', [2]],
    ];
    assert.deepStrictEqual(seen, [true, false, true, rows, undefined, undefined]);
  };
  const sweep = (model) =>
    api.sweep({ model, seeds: 1, shrink: false, faults: 'none', txn: ['r a, r b'], set: { tablets: 2 } });
  const { verdict, failures } = await sweep(serialStore(onGet));
  expect(verdict, failures[0]?.message).toBe('pass');
  // That assertion is made on another thread, so this shows that it is reached, and that a miss is reported.
  const wrong = `async (env) => (${onGet})({ storage: { ...env.storage, delete: async () => {} } })`;
  expect((await sweep(serialStore(new Function(`return ${wrong}`)()))).failures[0].message).toContain('AssertionError');
});

test('a value that nobody wrote, and a wrong outcome, are errors', async () => {
  const giving = async (value, outcome, pairs = []) => {
    const model = adapter({
      name: 'wrong',
      summary: JSON.stringify([value, outcome, pairs]),
      promise: 'serializable',
      open() {
        const [given, ending, found] = JSON.parse(this.summary);
        return { begin: () => ({ get: () => given, scan: () => found, set() {}, commit: () => ending, abort() {} }) };
      },
    });
    return (await api.sweep({ model, seeds: 1, txn: ['s a..b'], shrink: false })).failures[0].message;
  };
  expect(await giving(7, 'committed')).toMatch(/get\(a\) gave 7, which is not a string that was given to set/);
  expect(await giving(null, true)).toMatch(/commit\(\) gave true, which is not "committed"/);
  const pair = ['a', '0#0'];
  expect(await giving(null, 'committed', [pair, pair])).toMatch(/which is not one pair for each key/);
});

test('a sweep counts rejections by their place, and counts no crash of a server that the code never asks', async () => {
  const model = serialStore(async (env) => {
    env.reads = (env.reads ?? 0) + 1;
    if (env.reads === 4) new Array(-1).fill(0);
  });
  const profile = { name: 'servers', summary: '', always: ['server-crash'] };
  const { probes, faults } = await api.sweep({
    model,
    seeds: 10,
    shrink: false,
    faults: profile,
    set: { ...SMALL, transactions: 20 },
  });
  expect(Object.keys(probes).join()).toMatch(/^get\(\) rejects with RangeError \(adapter\.cjs:\d+\)$/);
  expect(faults).toEqual({});
});

test('an open() that rejects is a failure of a search too', async () => {
  const model = serialStore(undefined, { onOpen: () => JSON.parse('no database') });
  const { failures } = await api.explore({ model, txn: ['d a'] });
  expect(failures[0].message).toMatch(/open\(\) rejected with SyntaxError.*adapter\.cjs/);
});

test('snapshots allow write skew, which is told by the pauses that led to it', async () => {
  const model = adapter({
    name: 'snapshots',
    promise: 'snapshot-isolation',
    open({ pause }) {
      let rows = {};
      const begin = () => {
        const [snapshot, writes] = [rows, {}];
        const commit = async () => {
          await pause('flush');
          if (Object.keys(writes).some((key) => rows[key] !== snapshot[key])) return 'aborted';
          rows = { ...rows, ...writes };
          return 'committed';
        };
        const set = (key, value) => Object.assign(writes, { [key]: value });
        return { get: (key) => writes[key] ?? snapshot[key], set, commit, abort() {} };
      };
      return { begin };
    },
  });
  const scenario = { model, txn: ['r a, w b', 'r b, w a'], seeds: 10, shrink: false };
  expect((await api.sweep(scenario)).verdict).toBe('pass');
  const [{ message, story }] = (await api.sweep({ ...scenario, level: 'serializable' })).failures;
  expect(message).toContain('write skew');
  const [causes] = story.split('The whole run');
  for (const name of ['T1', 'T2']) {
    expect(causes).toMatch(new RegExp(`${name} resumes after pause\\(flush\\) \\(adapter\\.cjs:\\d+\\)`));
  }
});
