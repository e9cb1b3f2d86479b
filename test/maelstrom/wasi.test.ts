import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { run, sweep } from '../../src';
import { functionIn } from '../../src/nodes/wasi/endings';
import { BIN, inProcess, ROOT } from '../cli';
import { isThorough, sized } from '../effort';
import { project } from '../load/project';
import { built, describeWith, GUESTS } from './compilers';

const level = 'strong-snapshot-isolation';

describeWith('go', 'the starting point in Go', () => {
  const source = join(ROOT, 'templates/node.go');

  test('passes, alike on one job and on two', async () => {
    const options = { node: await built(source), level, faults: 'swarm', seeds: sized(2, 6) };
    const alone = await sweep(options);
    expect(alone.verdict).toBe('pass');
    if (isThorough) expect((await sweep({ ...options, jobs: 2 })).digest).toBe(alone.digest);
  });

  test.runIf(isThorough)('fails without its marked line, and the case replays', async () => {
    const broken = project({ 'node.go': readFileSync(source, 'utf8').replace(/.*Remove this line.*\n/, '') });
    const cwd = dirname(await built(join(broken, 'node.go')));
    const { json } = await inProcess(
      ['sweep', '--node', 'node.wasm', '--level', level, '--no-shrink', '--jobs', '1', '--json'],
      { cwd },
    );
    const [{ property, case: file }] = json.failures;
    const again = await inProcess(['replay', file, '--json'], { cwd });
    expect([again.status, again.json.failures[0].property, again.json.warnings]).toEqual([1, property, []]);
  });
});

describeWith('go', 'a replicated store in Go', () => {
  const source = join(GUESTS, 'raft.go');

  test.runIf(isThorough)('passes among partitions, losses, duplicates and crashes', async () => {
    const { verdict, faults } = await sweep({ node: await built(source), faults: 'swarm', seeds: 13 });
    expect(verdict).toBe('pass');
    expect(Object.keys(faults)).toEqual(
      expect.arrayContaining(['partition', 'duplicate', 'lost-request', 'node-crash']),
    );
  });

  test.runIf(isThorough).each(['reply-before-sync', 'stale-leader-reads', 'vote-ignores-log'])(
    'fails with %s',
    async (bug) => {
      const node = await built(source, `-ldflags=-X main.bug=${bug}`);
      const { failures } = await sweep({ node, faults: 'swarm', shrink: false });
      expect(['truthful-outcome', 'strict-serializable']).toContain(failures[0].property);
    },
  );
});

describeWith('go', 'the host', () => {
  let node = '';
  const failureOf = (key, set = {}) =>
    run({ node, txn: [`r ${key}`], faults: 'none', shrink: false, set: { nodes: 1, ...set } }).failures[0];
  beforeAll(async () => {
    node = await built(join(GUESTS, 'tricks.go'));
  });

  test('tells of a panic, with its line and what was printed', () => {
    const { property, message, story } = failureOf(100);
    expect(property).toBe('model-error');
    expect(message).toMatch(
      /^n1 exits with status 2, after printing "panic: runtime error: index out of range .*" \(tricks.go:\d+\)/,
    );
    expect(story).toContain('n1: about to fail');
  });

  test.each([
    [102, /out of memory.*more than the 256 MiB/],
    [103, /^n1 traps in main.recurse \(Maximum call stack size exceeded\)/],
    [107, /^n1 wrote more than 8 MiB to its standard output without waiting/],
  ])('ends the runaway %i', (key, message) => {
    expect(failureOf(key).message).toMatch(message);
  });

  test('ends an endless loop, and names its function', () => {
    const args = [BIN, 'run', '--node', node, '--txn', 'r 101', '--set', 'nodes=1', '--json'];
    const { status, stdout } = spawnSync(process.execPath, args, {
      cwd: dirname(node),
      env: { ...process.env, PERCOLAB_WATCHDOG_MS: '500' },
    });
    expect([status, JSON.parse(stdout).failures[0].message]).toEqual([
      1,
      expect.stringContaining('(n1, in main.spin)'),
    ]);
  });

  test('gives a node an empty disk, and nothing of the real one', () => {
    expect(failureOf(104).message).toContain('"[0 wor hello wor <nil> <nil> true true true true true <nil>]"');
  });

  test('runs goroutines and timers by its own clock', () => {
    expect(failureOf(105).message).toContain('"2020 3 1s"');
  });

  test('draws random numbers, and so the order of maps, from the seed', () => {
    const [first, other, again] = [1, 2, 1].map((randomSeed) => failureOf(106, { randomSeed }).message);
    expect(again).toBe(first);
    expect(other).not.toBe(first);
  });

  test('says that the node lacks append', async () => {
    await expect(sweep({ node })).rejects.toThrow(/lacks the operation 'append'.*--workload registers/);
  });
});

describeWith('clang', 'a store in C, which blocks on its input', () => {
  const source = join(GUESTS, 'store.c');
  const options = { workload: 'registers', set: { nodes: 1 } };

  test.each(['swarm', 'disk-errors'])('passes under %s', async (faults) => {
    expect((await sweep({ ...options, node: await built(source), faults, seeds: 13 })).verdict).toBe('pass');
  });

  test('loses a write without its sync, and keeps its one node as the failure shrinks', async () => {
    const { failures } = await sweep({ ...options, node: await built(source, '-DNO_SYNC'), faults: 'swarm' });
    expect(failures[0]).toMatchObject({ property: 'truthful-outcome', transactions: 1 });
    expect(failures[0].story).toMatch(/n1 crashes +=> store.log loses.*With nodes=1/s);
  });
});

const wasm = (hex) => Buffer.from(`0061736d01000000${hex}`, 'hex');
/** One type and one function, a memory, the exports `_start` and `memory`, and a body of `unreachable`. */
const TRAPPING =
  '010401600000 03020100 0503010001 071302065f73746172740000066d656d6f72790200 0a05010300000b'.replaceAll(' ', '');

test("a function of Rust's is named as in its source, past those of its library", () => {
  const frames = [
    '__rust_start_panic',
    '_ZN4core9panicking5panic17h0123456789abcdefE',
    '_ZN5store5apply17h0123456789abcdefE',
  ];
  expect(functionIn({ stack: frames.map((name) => `    at ${name} (wasm://wasm/1)`).join('\n') })).toBe(
    'in store::apply',
  );
});

test('a trap is a failure', () => {
  const { failures } = run({ node: join(project({ 'node.wasm': wasm(TRAPPING) }), 'node.wasm') });
  expect(failures[0].message).toMatch(/^n1 traps in .* \(unreachable\)/);
});

test.each([
  [
    'node',
    Buffer.from('7f454c46', 'hex'),
    /native executable.*GOOS=wasip1 GOARCH=wasm go build.*wasm32-wasip1.*--target=wasm32-wasi/,
  ],
  [
    'node.exe',
    Buffer.from('MZ runtime.netpoll'),
    /native executable.*`GOOS=wasip1 GOARCH=wasm go build -o node.wasm`$/m,
  ],
  ['node.go', 'package main', /source code; build it for WASI, with `GOOS=wasip1/],
  ['node.py', '#!/usr/bin/env python3', /not a node that percolab can run/],
  ['node.wasm', '', /not a node that percolab can run/],
  ['node.wasm', wasm(TRAPPING.slice(0, -4)), /is damaged/],
  ['node.wasm', wasm(''), /exports no _start/],
  ['node.wasm', wasm('010401600000020a0104676f6a7301660000'), /imports gojs.f, which is no part of WASI/],
  ['node.wasm', wasm('050401008140'), /starts with more memory than the 256 MiB/],
  ['node.wasm', Buffer.from('0061736d0d000100', 'hex'), /is a component/],
])('%s is refused in one line, as %#', async (name, content, message) => {
  const { status, stderr } = await inProcess(['run', '--node', name], { cwd: project({ [name]: content }) });
  expect([status, stderr.trimEnd().split('\n')]).toEqual([2, [expect.stringMatching(message)]]);
});
