import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcess } from '../cli';
import { isThorough } from '../effort';
import { project } from '../load/project';

/** Each request has a connection of its own, and is one line of JSON each way. */
const WIRE = `const net = require('net'), { createInterface } = require('readline');
  const lines = (socket) => createInterface({ input: socket.on('error', () => {}) }).on('error', () => {});
  exports.serve = (answer) => net.createServer((socket) =>
    lines(socket).on('line', async (line) => socket.write(JSON.stringify(await answer(JSON.parse(line))) + '\\n'))).listen(1);
  exports.ask = (host, request) => new Promise((resolve, reject) => {
    const socket = net.connect(1, host).on('error', reject);
    lines(socket).on('line', (line) => resolve(JSON.parse(line)));
    socket.write(JSON.stringify(request) + '\\n');
  });`;

/** It reads from the copy, and writes to the primary. */
const CLIENT = `const { ask } = require('./wire');
  exports.open = () => ({ begin() {
    const writes = {};
    return {
      get: async (key) => writes[key] ?? (await ask('copy', {}))[key],
      set: (key, value) => (writes[key] = value),
      commit: () => (Object.keys(writes).length > 0 ? ask('primary', { writes }) : 'committed'),
      abort() {},
    };
  } });`;

async function verdictOf(promise, servers, command, ...options) {
  const nodes = Object.fromEntries(Object.keys(servers).map((name) => [name, { run: `${name}.js` }]));
  const files = Object.entries(servers).map(([name, code]) => [
    `${name}.js`,
    `const { ask, serve } = require('./wire');\n${code}`,
  ]);
  const cwd = project({
    ...Object.fromEntries(files),
    'package.json': '{}',
    'wire.js': WIRE,
    'client.js': CLIENT,
    'cluster.js': `module.exports = require('percolab').defineCluster(${JSON.stringify({ name: 'pair', promise, nodes, client: 'client.js' })});`,
  });
  const { json } = await inProcess([command, '--model', join(cwd, 'cluster.js'), '--jobs', '1', '--json', ...options], {
    cwd,
  });
  return json;
}

/** The copy answers by itself while its lease lasts, and the primary waits so long before it writes. */
const leased = (wait) => ({
  primary: `const rows = {};
    let until = 0;
    serve(async ({ writes }) => {
      if (!writes) return { rows, until: (until = Date.now() + 200) };
      do await new Promise((resolve) => setTimeout(resolve, 10 + ${wait})); while (${wait} > 0);
      Object.assign(rows, writes);
      return 'committed';
    });`,
  copy: `let lease = { until: 0 };
    serve(async () => (Date.now() < lease.until ? lease : (lease = await ask('primary', {}))).rows);`,
});

test.runIf(isThorough)(
  'a search fires a timer before a reader on another node begins, and its clocks respect a lease',
  async () => {
    const search = (wait) => verdictOf('strict-serializable', leased(wait), 'explore', '--txn', 'w a', '--txn', 'r a');
    expect((await search('0')).verdict).toBe('fail');
    expect((await search('until - Date.now()')).verdict).toBe('pass');
  },
);

const LAGGING = {
  primary: `const rows = {};
    serve(({ writes }) => (Object.assign(rows, writes), 'committed'));
    setInterval(() => ask('copy', { rows }).catch(() => {}), 50);`,
  copy: 'let rows = {}; serve((request) => (rows = request.rows ?? rows));',
};
const QUIET = ['--faults', 'none', '--seeds', '3', '--txn', 'r a', '--txn', 'w a', '--set', 'initial=present'];

test('the run waits until a copy that lags has the initial data', async () => {
  expect((await verdictOf('snapshot-isolation', LAGGING, 'sweep', ...QUIET)).verdict).toBe('pass');
});

test
  .runIf(isThorough)
  .each([
    'process.exit(1);',
    'setTimeout(() => process.exit(1), 50);',
    "require('net').connect(2, 'primary').on('error', () => process.exit(1));",
  ])('a node that nobody needs and that does %s never comes up', async (spare) => {
  const { failures } = await verdictOf(
    'snapshot-isolation',
    { ...leased('until - Date.now()'), spare },
    'sweep',
    '--bail',
    ...QUIET,
  );
  expect(failures).toMatchObject([
    { property: 'progress', message: expect.stringContaining('spare never comes up'), transactions: 0 },
  ]);
});

test('coverage takes a node with a top-level await', async () => {
  const servers = { ...LAGGING, copy: `await null;\n${LAGGING.copy}` };
  expect((await verdictOf('snapshot-isolation', servers, 'sweep', '--coverage', ...QUIET)).verdict).toBe('pass');
});

test.runIf(isThorough)(
  'a server that listens on loopback alone is not reached, and the failure gives the cause',
  async () => {
    const cwd = project({
      'package.json': '{}',
      'store.js': "require('http').createServer((_, response) => response.end()).listen(80, '127.0.0.1');",
      'client.js': "exports.open = () => ({ begin: () => fetch('http://store') });",
      'cluster.js': `module.exports = require('percolab').defineCluster({
      name: 'shy', promise: 'serializable', nodes: { store: { run: 'store.js' } }, client: 'client.js' });`,
    });
    const args = ['run', '--model', join(cwd, 'cluster.js'), '--txn', 'w a', '--no-shrink', '--json'];
    expect((await inProcess(args, { cwd })).json.failures[0].message).toMatch(/fetch failed \(connect ECONNREFUSED/);
  },
);
