import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { RedisAddress } from '../../../src/sweep/queue/redis';
import { BIN, inProcess } from '../../cli';
import { isThorough } from '../../effort';
import { alteredBin, freePort, hasRedis, plainResult, SWEEP, start, stopAll } from '../fleet';

const PASSWORD = 'se/cret#1';
const skips = !hasRedis && process.env.REQUIRE_REDIS !== '1';
if (skips) process.stderr.write('Skipping the tests of the queue, because redis-server is not installed.\n');

const until = (condition) => vi.waitUntil(condition, { timeout: 90_000, interval: 10 });

afterEach(stopAll);

describe.skipIf(skips)('with Redis', () => {
  async function startRedis(givenPort = undefined) {
    expect(hasRedis, 'REQUIRE_REDIS is set, but redis-server is not installed').toBe(true);
    const port = givenPort ?? (await freePort());
    const server = start('redis-server', [
      '--bind',
      '127.0.0.1',
      '--port',
      `${port}`,
      '--save',
      '',
      '--requirepass',
      PASSWORD,
    ]);
    await until(() => server.stdout.includes('Ready to accept'));
    return { server, port, url: `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}` };
  }

  test.runIf(isThorough)(
    'a sweep outlives a stranger, a killed worker and its own restart, and gives what one thread gives',
    async () => {
      const { port, url } = await startRedis();
      const { Redis } = await import('ioredis');
      const redis = new Redis({ host: '127.0.0.1', port, password: PASSWORD });
      const startSweep = () => start(process.execPath, [BIN, ...SWEEP, '--queue', url]);
      const startWorker = (bin = BIN) =>
        start(process.execPath, [bin, 'worker', '--queue', url, '--jobs', '1', '--lease', '1s']);
      try {
        const first = startSweep();
        const stranger = startWorker(alteredBin());
        await until(() => first.stderr.includes('refuses this sweep: the code differs'));
        const queue = `percolab:${/sweep-\w+/.exec(first.stderr)[0]}`;
        const completed = () => redis.zcard(`${queue}:completed`);
        expect([await completed(), await redis.llen(`${queue}:wait`)]).toEqual([0, 4]);

        // Redis itself stops the worker at the right moment: when it has handed in one job and taken the next.
        const nextEvent = ['xread', 'BLOCK', 0, 'STREAMS', `${queue}:events`, '$'];
        const midway = redis.pipeline([nextEvent, nextEvent, ['client', 'PAUSE', 60_000, 'WRITE']]).exec();
        const doomed = startWorker();
        await midway;
        doomed.child.kill('SIGKILL');
        first.child.kill('SIGKILL');
        await Promise.all([doomed.status, first.status]);
        await redis.client('UNPAUSE');
        expect(await redis.llen(`${queue}:active`), 'the job that died with its worker').toBe(1);
        const done = await completed();

        const second = startSweep();
        const successor = startWorker();
        expect(await second.status).toBe(1);
        expect(JSON.parse(second.stdout)).toEqual(await plainResult());
        expect(second.stderr).toContain('Resuming');
        expect(await redis.keys(`${queue}:from-*`)).toEqual([]);

        for (const { child } of [successor, stranger]) child.kill('SIGTERM');
        expect(await Promise.all([successor.status, stranger.status])).toEqual([0, 0]);
        expect([successor.stdout, stranger.stdout]).toEqual([`Ran ${200 - 50 * done} seeds.\n`, 'Ran 0 seeds.\n']);
      } finally {
        redis.disconnect();
      }
    },
  );

  test.runIf(isThorough)('a sweep outlives an outage of ten seconds', async () => {
    const { server, port, url } = await startRedis();
    const sweep = start(process.execPath, [BIN, 'sweep', '--seeds', '5', '--queue', url]);
    await until(() => sweep.stderr.includes('Queueing'));
    server.child.kill('SIGKILL');
    await sleep(10_000);
    await startRedis(port);
    start(process.execPath, [BIN, 'worker', '--queue', url, '--jobs', '1']);
    expect(await sweep.status, sweep.stderr).toBe(0);
  });

  test('a command that Redis refuses is one line, with exit status 2', async () => {
    const { port, url } = await startRedis();
    const { Redis } = await import('ioredis');
    const redis = new Redis({ host: '127.0.0.1', port, password: PASSWORD });
    await redis.config('SET', 'maxmemory', 1).finally(() => redis.disconnect());
    const { status, stderr } = await inProcess(['sweep', '--queue', url]);
    expect([status, stderr]).toEqual([
      2,
      expect.stringMatching(/^error: Redis at .* failed \(.*\); run the same command to resume\n$/m),
    ]);
  });

  test('a sweep that no worker serves is inconclusive', async () => {
    const { status, json } = await inProcess([
      'sweep',
      '--queue',
      (await startRedis()).url,
      '--time',
      '100ms',
      '--json',
    ]);
    expect([status, json.verdict, json.seeds]).toEqual([3, 'inconclusive', 0]);
  });
});

test('an unreachable Redis is one line, without the password', async () => {
  const port = await freePort();
  const { status, stdout, stderr } = await inProcess(['sweep', '--queue', `redis://me:hunter2@127.0.0.1:${port}`]);
  expect([status, stdout]).toEqual([2, '']);
  expect(stderr).toBe(`error: cannot reach Redis at 127.0.0.1:${port}: connect ECONNREFUSED 127.0.0.1:${port}\n`);
});

test.each([
  'hunter2',
  'http://:hunter2@localhost',
  'redis://me:12/hunter2@localhost',
  'redis://me:12#hunter2@localhost',
])('the address %s is refused without being repeated', (url) =>
  expect(() => new RedisAddress(url)).toThrow(/^write --queue as (?!.*hunter2)/),
);

test('a complaint from Redis loses the password', () => {
  expect(new RedisAddress('redis://:hunter2@localhost').explain(new Error("ERR 'auth' 'hunter2'"))).toBe(
    "ERR 'auth' '***'",
  );
});
