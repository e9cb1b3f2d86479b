import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, inProcess } from '../cli';
import { isThorough } from '../effort';
import { project } from '../load/project';
import { startingPoint, withoutSync } from './starting-point';

const load = createRequire(BIN);
const { explore } = load('../explore/explore');
const { outcomeOf } = load('../explore/outcome');
const { varied } = load('../explore/variations');
const { resolveScenario } = load('../load/resolve');
const { plainSetup } = load('../run/scenario');
const { simulateSetup } = load('../simulate/simulate');

const search = ({ cwd, model }, ...more) => inProcess(['explore', '--model', model, '--json', ...more], { cwd });

test.runIf(isThorough)('a search of the starting point completes, and states its budget of timers', async () => {
  const ticks = 1;
  const { json } = await search(startingPoint(), '--txn', 'w a', '--txn', 'r a', '--ticks', `${ticks}`);
  expect(json).toMatchObject({ verdict: 'pass', complete: true, bounds: { ticks } });
  expect(json.caveats.join()).toMatch(new RegExp(`at most ${ticks} times? in a run \\(--ticks\\)`));
});

test.runIf(isThorough)('a missing sync shows with a crash, and only then', async () => {
  const broken = withoutSync();
  expect((await search(broken, '--txn', 'w a')).json.verdict).toBe('pass');
  const { json } = await search(broken, '--txn', 'w a', '--crashes', '1');
  expect(json.failures).toMatchObject([{ property: 'truthful-outcome', transactions: 1 }]);
});

/** A register on each of two servers, with no isolation. Each request has a connection of its own. */
const REGISTERS = {
  'package.json': '{}',
  'server.js': `const fs = require('fs');
    require('net').createServer((socket) => socket.on('error', () => {}).on('data', (data) => {
      if (String(data) !== '?') fs.appendFileSync('value', data + '\\n');
      socket.write('=' + (fs.existsSync('value') ? fs.readFileSync('value', 'utf8').split('\\n').slice(0, -1).filter((line) => /^\\d+#\\d+$/.test(line)).at(-1) ?? '' : ''));
    })).listen(1);`,
  'client.js': `const ask = (key, text) => new Promise((resolve, reject) => {
      const timer = setTimeout(reject, 500, new Error('late'));
      require('net').connect(1, key).on('error', reject).on('data', (data) => (clearTimeout(timer), resolve(String(data).slice(1) || null))).write(text);
    });
    exports.open = () => ({ begin: () => ({ get: (key) => ask(key, '?'), set: ask, commit: () => 'committed', abort() {} }) });`,
  'cluster.js': `module.exports = require('percolab').defineCluster({
      name: 'registers', promise: 'read-uncommitted', client: 'client.js', nodes: { a: { run: 'server.js' }, b: { run: 'server.js' } } });`,
};
const registers = join(project(REGISTERS), 'cluster.js');

function setupOf(txn) {
  const scenario = varied(resolveScenario({ model: registers, txn, faults: 'none' }), {});
  return { scenario, setup: plainSetup(scenario, scenario.transactions) };
}

function outcomesOf(setup, options) {
  const outcomes = [];
  const onOutcome = (...ending) => outcomes.push(outcomeOf(...ending));
  const { complete, states } = explore(setup, { ticks: 0, ...options, keepGoing: true, onOutcome });
  expect(complete).toBe(true);
  return { outcomes: outcomes.sort(), states };
}

test.each([
  [['w a', 'r a'], {}],
  [['w a, w b', 'r b, r a'], {}],
  [['w a'], { crashes: 1, drops: 1 }],
  ...(isThorough
    ? [
        [['w a', 'r a'], { crashes: 1 }],
        [['w a', 'r a'], { drops: 1 }],
        [['w a', 'w b', 'r a'], {}],
      ]
    : []),
])('reversing races finds every outcome of %j under %j that trying every step does', (txn, faults) => {
  const { setup } = setupOf(txn);
  const [reduced, whole] = [true, false].map((reduce) => outcomesOf(setup, { ...faults, reduce }));
  expect(reduced.outcomes).toEqual(whole.outcomes);
  expect(reduced.outcomes.length).toBeGreaterThan(2);
  expect(reduced.states).toBeLessThan(whole.states);
});

test('a search finds every outcome that seeds do', () => {
  const { scenario, setup } = setupOf(['w a, w b', 'r b, r a']);
  const runs = Array.from({ length: 60 }, (_, seed) => simulateSetup(setup, scenario.faults, seed));
  const sampled = [...new Set(runs.map(({ history, violation }) => outcomeOf(history, violation)))];
  expect(sampled.length).toBeGreaterThan(3);
  expect(outcomesOf(setup, {}).outcomes).toEqual(expect.arrayContaining(sampled));
});
