import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { explore, run, sweep } from '../../src';
import { percolab } from '../cli';
import { isThorough } from '../effort';
import { project } from '../load/project';

const BY_READLINE = `require('node:readline').createInterface({ input: process.stdin }).on('line', take);`;

/** A node that keeps lists and registers in memory. `first` sees each message before it does. */
function nodeWith(first = '', reading = BY_READLINE) {
  const code = `const fs = require('node:fs');
    const values = new Map();
    let self;
    let print = (line) => console.log(line);
    const send = (dest, body, src = self) => print(JSON.stringify({ src, dest, body }));
    function take(line) {
      const { src, dest, body } = JSON.parse(line);
      const reply = (answer) => send(src, { in_reply_to: body.msg_id, ...answer });
      const perform = () => body.txn.map(([f, key, value]) => {
        if (f !== 'r') values.set(key, f === 'w' ? value : [...(values.get(key) ?? []), value]);
        return [f, key, f === 'r' ? (values.get(key) ?? null) : value];
      });
      const isOnZ = body.txn?.[0]?.[1] === 26;
      self = dest;
      ${first};
      if (body.type === 'init') reply({ type: 'init_ok' });
      else if (body.type === 'txn') reply({ type: 'txn_ok', txn: perform() });
    }
    ${reading}`;
  return join(project({ 'node.js': code }), 'node.js');
}

const alone = (node, ...txn) => run({ node, txn, faults: 'none', shrink: false, set: { nodes: 1 } });

describe('a node that does not keep to the protocol gets one line that says what was due', () => {
  test.each([
    ["console.log('hello')", 'printed "hello" on its standard output, where one message in JSON was due'],
    ["console.log('[1]')", 'where a message with a string "src" was due'],
    ["send(src, 'ok')", 'where a message with an object "body" was due'],
    ["send('n9', {})", 'with the dest "n9", where a node, a client or one of lin-kv, seq-kv, lww-kv, lin-tso was due'],
    ["send(src, {}, '')", 'with the src "", where its own id, n1, was due'],
    ["reply({ type: 'ok' })", 'where the type "txn_ok" or "error" was due'],
    ["reply({ type: 'txn_ok' })", 'where a field "txn", with its reads filled in, was due'],
    ["reply({ type: 'txn_ok', txn: [] })", 'where each of its operations, in their order, was due'],
    ["reply({ type: 'txn_ok', txn: body.txn.with(0, ['append', 26, 5]) })", 'where ["append",26,11] unchanged was due'],
    ["reply({ type: 'txn_ok', txn: body.txn.with(1, ['r', 26, 11]) })", 'with V null or a list of integers, was due'],
    ["reply({ type: 'txn_ok', txn: body.txn.with(1, ['r', '26', null]) })", 'where ["r",26,V]'],
    [
      "send(src, { type: 'txn_ok', txn: perform() })",
      'with the in_reply_to nothing, where the msg_id of its request was due',
    ],
    ["reply({ type: 'error', code: 30, in_reply_to: '1' })", 'with the in_reply_to "1", where the msg_id'],
    ['process.exit(3)', 'exits with status 3'],
    ["for (;;) console.log('x'.repeat(1e6))", 'wrote more than 8 MiB'],
  ])('%s', (slip, due) => {
    const [{ property, message }] = alone(nodeWith(`if (isOnZ) { ${slip}; return; }`), 'append z, r z').failures;
    expect([property, message]).toEqual(['model-error', expect.stringMatching(/^n1 [^\n]*$/)]);
    expect(message).toContain(due);
  });

  test.each([
    ["return setTimeout(reply, 11000, { type: 'init_ok' })", 'n1 did not answer init within 10 s'],
    ['return', 'n1 did not answer init within 10 s, where init_ok was due'],
    ["return reply({ type: 'error', code: 13 })", 'where {"type":"init_ok","in_reply_to":1} was due'],
    ["return send(src, { type: 'init_ok' })", 'where {"type":"init_ok","in_reply_to":1} was due'],
  ])('at init: %s', (slip, due) => {
    expect(alone(nodeWith(`if (body.type === 'init') ${slip}`), 'r a').failures[0].message).toContain(due);
  });
});

test('init may take many steps, and no clock jumps meanwhile', () => {
  const slowly = `const began = Date.now(); let left = 400; const timer = setInterval(() => {
    if (Date.now() - began > 3000) throw new Error('the clock jumped');
    if (--left > 0) return send('lin-tso', { type: 'ts' });
    clearInterval(timer);
    reply({ type: 'init_ok' }); }, 5); return`;
  expect(alone(nodeWith(`if (body.type === 'init') { ${slowly} }`), 'w a').verdict).toBe('pass');
});

test('a long message comes whole', () => {
  const check = "if (body.type === 'long' && body.text !== 'é€'.repeat(500_000)) throw new Error('cut')";
  const node = nodeWith(`if (isOnZ) send('n1', { type: 'long', text: 'é€'.repeat(500_000) }); ${check}`);
  expect(alone(node, 'w z').verdict).toBe('pass');
});

test('a script without an extension is known by its first line', () => {
  const script = `#!/usr/bin/env node\n${readFileSync(nodeWith(), 'utf8')}`;
  expect(alone(join(project({ store: script }), 'store'), 'w a').verdict).toBe('pass');
});

test('a sweep counts the transactions that got no answer', async () => {
  const node = nodeWith("if (isOnZ && body.txn[0][0] === 'w') return");
  const { probes } = await sweep({ node, txn: ['w a', 'w z'], faults: 'none', set: { nodes: 1 }, seeds: 3 });
  expect(probes).toEqual({ 'a txn gets nothing within 5 s': 3 });
});

test.runIf(isThorough)('mutate and compare take a node', () => {
  const [cwd, options] = [
    dirname(nodeWith()),
    ['--txn', 'append a, r a', '--set', 'nodes=1', '--seeds', '2', '--jobs', '1'],
  ];
  const { contenders } = percolab(['compare', '--node', 'node.js', '--node', './node.js', ...options, '--json'], {
    cwd,
  }).json;
  expect(contenders[0].medianLatencyMs).toBeGreaterThan(2);
  expect(percolab(['mutate', '--node', 'node.js', ...options], { cwd }).stdout).toMatch(
    /killed \([1-9]\d* by a checker\)/,
  );
});

test('what a node wrote to standard error is kept with its failure', () => {
  const node = nodeWith("if (isOnZ) { console.error('one'); fs.writeSync(process.stderr.fd, 'two\\n'); null.field; }");
  const [{ message, story }] = alone(node, 'r z').failures;
  expect(message).toMatch(/n1 died of an uncaught exception: TypeError.*node.js:\d+/);
  expect(story).toMatch(/standard error in this run:\s+n1: one\s+n1: two/);
});

test.each([
  ...[1, 10, 11, 12, 14, 20, 21, 22, 30].map((code) => [code, 'aborted', 'fail']),
  ...[0, 13, 1000, undefined].map((code) => [code, 'unknown', 'pass']),
])('the error %s means %s, and so for a write that took effect, a %s', (code, outcome, verdict) => {
  const node = nodeWith(
    `if (isOnZ && body.txn[0][0] !== 'r') { perform(); return reply({ type: 'error', code: ${code} }); }`,
  );
  const result = alone(node, 'append z', 'append a');
  expect([result.history.transactions.find(({ id }) => id === 1).outcome, result.verdict]).toEqual([outcome, verdict]);
});

test.each([
  [4_900, 'committed'],
  [5_100, 'unknown'],
])('a client waits 5 s, so an answer after %i ms leaves it %s', (delay, outcome) => {
  const late = `const txn = perform(); return setTimeout(reply, ${delay}, { type: 'txn_ok', txn })`;
  const { history } = alone(nodeWith(`if (isOnZ && body.txn[0][0] === 'w') { ${late}; }`), 'w z');
  expect(history.transactions[0].outcome).toBe(outcome);
});

test.each([
  [
    'data events',
    "let rest = ''; process.stdin.setEncoding('utf8').on('data', (text) => { const lines = (rest + text).split('\\n'); rest = lines.pop(); lines.forEach(take); });",
  ],
  [
    'an iterator',
    "(async () => { for await (const chunk of process.stdin) String(chunk).trim().split('\\n').forEach(take); })();",
  ],
  [
    'lines in pieces',
    `print = (line) => { process.stdout.write(Buffer.from(line.slice(0, 9))); fs.writeSync(1, line.slice(9) + '\\r\\n\\n'); }; ${BY_READLINE}`,
  ],
])('a node may use its streams by %s', (_, reading) => {
  expect(alone(nodeWith('', reading), 'append a, r a', 'r a').verdict).toBe('pass');
});

test("a node may hand a client's request on, and no copy of it is ever made", async () => {
  const node = nodeWith("if (body.type === 'txn' && self !== 'n1') return send('n1', body, src)");
  const { verdict, faults } = await sweep({
    node,
    faults: { name: 'copies', summary: '', sometimes: ['duplicate', 'delay', 'partition'] },
    seeds: 13,
  });
  expect([verdict, faults.duplicate, faults.partition > 0]).toEqual(['pass', undefined, true]);
});

test.runIf(isThorough)(
  'a restarted node gets init before anything else, and no msg_id of a client comes twice',
  async () => {
    const node = nodeWith(`
    if (body.type !== 'init' && !globalThis.hasInit) throw new Error('no init');
    globalThis.hasInit = true;
    if (src[0] === 'c' && fs.existsSync(src + '-' + body.msg_id)) throw new Error('an id came twice');
    if (src[0] === 'c') fs.writeFileSync(src + '-' + body.msg_id, '', { flush: true });
    if (body.type === 'txn') for (const other of ['n1', 'n2', 'lin-tso']) send(other, { type: 'ts' })`);
    const { failures, faults } = await sweep({ node, faults: 'swarm', txn: Array(8).fill('r a'), seeds: 40 });
    expect([failures, faults['node-crash'] > 0, faults.duplicate > 0]).toEqual([[], true, true]);
  },
);

test("by default the faults are Maelstrom's, which lose nothing that goes to a service", async () => {
  const node = nodeWith(`
    if (body.type === 'txn') { send('lin-tso', { type: 'ts', msg_id: 1 }); send('n1', { type: 'hello' }); globalThis.open = (globalThis.open ?? 0) + 1; }
    if (body.type === 'ts_ok' && --globalThis.open < 0) throw new Error('a copy')`);
  const options = { node, txn: Array(20).fill('r a'), seeds: 26 };
  const usual = await sweep(options);
  expect([usual.verdict, Object.keys(usual.faults).sort()]).toEqual(['pass', ['delay', 'partition', 'reordering']]);
  expect(usual.caveats).toContain('Not tried: losses, duplicates and crashes, which --faults swarm adds.');
  expect((await sweep({ ...options, faults: 'swarm', bail: true, shrink: false })).failures[0].message).toContain(
    'a copy',
  );
  const search = { node, txn: ['r a'], set: { nodes: 1 } };
  expect((await explore(search)).verdict).toBe('pass');
  expect((await explore({ ...search, duplicates: 1 })).failures[0].message).toContain('a copy');
});

test('a node that never gets through init after a crash fails progress', async () => {
  const node = nodeWith(
    "if (body.type === 'init' && fs.existsSync('seen')) return; fs.writeFileSync('seen', '', { flush: true })",
  );
  const { failures } = await sweep({ node, faults: 'server-crash', txn: ['r a', 'r a'], shrink: false });
  expect([failures[0].property, failures[0].story]).toEqual([
    'progress',
    expect.stringContaining('has not answered init'),
  ]);
});

describe('what a node cannot be asked is refused', () => {
  test.each([
    ["return reply({ type: 'error', code: 10 })", 'it gets error 10 (not-supported)'],
    ["return reply({ type: 'txn_ok', txn: body.txn })", 'it is taken, but no read finds it'],
    ["throw new Error('unknown')", 'n1 died of an uncaught exception'],
  ])('an append, to a node that does %s', (reaction, flaw) => {
    const node = nodeWith(`if (body.txn?.some(([f]) => f === 'append')) ${reaction}`);
    expect(() => run({ node })).toThrow(`node.js lacks the operation 'append': tried alone, ${flaw}`);
    expect(run({ node, workload: 'registers', set: { nodes: 1 } }).verdict).toBe('pass');
  });

  test.each([
    [{ txn: ['d a'] }, 'have no delete'],
    [{ txn: ['s a..b'] }, 'have no scan'],
    [{ txn: ['l a'] }, 'have no locking read'],
    [{ txn: ['w a, abort'] }, 'have no abort'],
    [{ txn: ['w a', 'append b'] }, "use 'append' or 'w', not both"],
    [{ txn: ['w a = 5', 'w a = 5'] }, '5 is written to a twice'],
    [{ workload: 'bank' }, 'use list-append or registers'],
    [{ set: { initial: 'present' } }, 'a node starts empty'],
    [{ set: { nodes: 26 } }, 'from 1 to 25'],
    [{ bug: 'read-ignores-locks' }, 'cannot go with --node'],
    [{ model: 'tikv' }, 'give model or node, not both'],
  ])('%j', (options, message) => {
    expect(() => run({ node: nodeWith(), ...options })).toThrow(message);
  });

  test('any transaction, to a node of another workload', () => {
    const node = nodeWith("if (body.txn) return reply({ type: 'error', code: 10 })");
    expect(() => run({ node })).toThrow('does not take txn requests');
  });
});
