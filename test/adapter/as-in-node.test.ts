import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { api, store } from './stores';

/** Each function here runs twice, on Node's own timers and on the simulated ones, and has to give the same. */

const require = createRequire(import.meta.url);
const nap = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** What `work` gives inside an adapter. A failure is the only way for a value to leave a run. */
function simulated(work) {
  const begin = new Function(`return async function () {
    const nap = ${nap};
    throw new TypeError('<' + JSON.stringify(await (${work})()) + '>');
  }`)();
  const { message } = api.run({ model: store({ begin }), txn: ['r a'], faults: 'none', shrink: false }).failures[0];
  expect(message).toMatch(/<.*>/);
  return JSON.parse(/<(.*)>/.exec(message)[1]);
}

const SAME = {
  async 'timers of one length fire in the order in which they were set, each with its ticks and promise jobs'() {
    const log = [];
    const note = (name) => {
      void Promise.resolve().then(() => log.push(`job of ${name}`));
      process.nextTick(() => log.push(`tick of ${name}`));
    };
    for (const name of ['a', 'b']) setTimeout(note, 2, name);
    await nap(2);
    for (const name of ['c', 'd']) setImmediate(note, name);
    await new Promise(setImmediate);
    return log;
  },
  async 'a timer is an object, and the `this` of its callback'() {
    let timer = null;
    const isThis = await new Promise((done) => {
      timer = setInterval(function () {
        done(this.close() === timer);
      });
    });
    const immediate = setImmediate(() => {});
    const refs = [timer.hasRef(), timer.unref().hasRef(), timer.ref().hasRef(), immediate.hasRef()];
    await new Promise(setImmediate);
    return [isThis, refs, immediate.hasRef(), timer.constructor.name, immediate.constructor.name];
  },
  async 'a timer is cleared by itself, its number or its string, and by nothing else'() {
    const log = [];
    const [a, b, c, d] = [...'abcd'].map((name) => setTimeout(() => log.push(name), 2).unref());
    for (const given of [a, Number(b), `${c}`, undefined, null, Object.create(null)]) clearTimeout(given);
    await nap(2);
    return [log, new Set([a, b, c, d, d].map(Number)).size];
  },
  async '`refresh` puts a timer off, or starts it again unless it was cleared'() {
    const log = [];
    const [a, , c] = [...'abc'].map((name) => setTimeout(() => log.push(name), 2));
    a.refresh();
    c.close().refresh();
    await nap(2);
    a.refresh();
    await nap(2);
    return log;
  },
  '`AsyncLocalStorage` follows every way of waiting'() {
    const context = new (require('node:async_hooks').AsyncLocalStorage)();
    const refreshed = (callback) => {
      const timer = setTimeout(callback);
      context.run('another', () => timer.refresh());
    };
    const ways = [process.nextTick, queueMicrotask, setImmediate, setTimeout, refreshed];
    const kept = (wait, at) => context.run(at, () => new Promise((done) => wait(() => done(context.getStore()))));
    return Promise.all(ways.map(kept));
  },
  async '`AbortSignal.any` takes the first reason'() {
    const { setTimeout: sleep } = require('node:timers/promises');
    const [mine, timeout] = [new AbortController(), AbortSignal.timeout(2)];
    const reasonOf = (...signals) =>
      sleep(60_000, null, { signal: AbortSignal.any(signals) }).catch(({ code, cause }) => [code, cause.name ?? cause]);
    const nested = reasonOf(AbortSignal.any([mine.signal]), new AbortController().signal);
    const timedOut = await reasonOf(mine.signal, timeout);
    mine.abort('mine');
    return [timedOut, await nested, await reasonOf(mine.signal, timeout), AbortSignal.any([]).aborted];
  },
  'bad arguments are refused'() {
    return [() => setTimeout(null), () => AbortSignal.timeout(-1), () => AbortSignal.timeout(null)].map((attempt) => {
      try {
        return attempt();
      } catch ({ code }) {
        return code;
      }
    });
  },
  '`randomFillSync` counts elements'() {
    const { randomFillSync } = require('node:crypto');
    const words = [
      ...randomFillSync(new BigUint64Array(4), 1, 2),
      ...new BigUint64Array(randomFillSync(new ArrayBuffer(8))),
    ];
    return words.map((word) => word > 0);
  },
};

test.each(Object.entries(SAME))('%s', async (_, work) => {
  expect(simulated(`Object.values({ ${work} })[0]`)).toEqual(await work());
});

test('the interval of `timers/promises` keeps its pace while the loop waits', () => {
  const ticks = simulated(async () => {
    const [start, times] = [Date.now(), []];
    for await (const _ of require('node:timers/promises').setInterval(60_000)) {
      if (times.push(Math.round((Date.now() - start) / 10_000)) === 3) return times;
      await nap(40_000);
    }
  });
  expect(ticks).toEqual([6, 12, 18]);
});

test('all clocks agree on the time, and on how long a sleep took', () => {
  const [before, after] = simulated(async () => {
    const format = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeStyle: 'long', timeZone: 'UTC' });
    const read = () =>
      [
        Date.now(),
        Date.parse(new Date().toISOString()),
        performance.timeOrigin + performance.now(),
        Date.parse(format.format().replace(/\s/g, ' ')),
        globalThis.Temporal?.Now.instant().epochMilliseconds ?? Date.now(),
        process.hrtime()[0] * 1000,
        Number(process.hrtime.bigint()) / 1e6,
        process.uptime() * 1000,
      ].map((milliseconds) => Math.floor(milliseconds / 1000));
    const first = read();
    await nap(5_000);
    return [first, read()];
  });
  expect(new Set(after.slice(0, 5)).size).toBe(1);
  const lengths = after.map((seconds, at) => seconds - before[at]);
  expect(lengths).toEqual(lengths.map(() => lengths[0]));
  expect(lengths[0]).toBeGreaterThanOrEqual(5);
});
