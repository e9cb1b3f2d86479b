import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { explore } from '../../src';
import { variationsOf } from '../../src/explore/variations';
import { resolveScenario } from '../../src/load/resolve';
import { defineVariant } from '../../src/modelling';
import { sharedSurvey } from '../../src/sweep/survey/survey';
import { BIN, inProcess, scratch } from '../cli';
import { isThorough } from '../effort';

test.runIf(isThorough).each([
  ['the small workloads', { set: { transactions: 2, keys: 1, initial: 'absent' } }, {}, true],
  ['those up to a failure', { bug: 'secondaries-locked-before-primary', set: { initial: 'absent' } }, {}, false],
  ['other settings', { txn: ['w a', 'r a'] }, { vary: true }, true],
  ['a deepening search', { bug: 'cleanup-after-unknown-commit' }, { deepen: true }, false],
])('one thread and two find the same in %s', async (_name, spec, options, complete) => {
  const scenario = resolveScenario(spec);
  const [one, two] = [
    await sharedSurvey(scenario, spec, options),
    await sharedSurvey(scenario, spec, { ...options, jobs: 2, aloneMilliseconds: 0 }),
  ];
  expect(one.complete).toBe(complete);
  expect(one.setups).toBeGreaterThan(5);
  expect(two).toEqual(one);
});

test('a setting that hands out kinds of transaction is varied through all of them, and a fixed one not at all', () => {
  const all = variationsOf(resolveScenario({ model: 'tikv', txn: ['w a', 'r a'], set: { resends: 0 } }));
  const mixes = all.filter((each) => Object.keys(each).join() === 'mix');
  expect(mixes).toHaveLength(9 * 9 - 1);
  expect(mixes).toContainEqual({ mix: 72 });
  expect(all).toContainEqual({ fairLocking: 'on' });
  expect(all.filter((each) => 'resends' in each)).toEqual([]);
  expect(all[0]).toEqual({});
});

test.runIf(isThorough)(
  '--vary finds a bug that the default settings hide, says with which, and the case replays',
  async () => {
    const cwd = scratch();
    const args = [
      'explore',
      '--model',
      'tikv',
      '--bug',
      'async-refusal-believed',
      '--txn',
      'w a',
      '--txn',
      'l a, abort',
    ];
    const search = [...args, '--duplicates', '1', '--jobs', '1'];
    expect((await inProcess(search, { cwd })).status).not.toBe(1);
    const { status, stdout } = await inProcess([...search, '--vary'], { cwd });
    expect(status).toBe(1);
    expect(stdout).toMatch(/FAIL: found after .* states, with --set mix=\d+\./);
    expect((await inProcess(['replay', /percolab replay (\S+)/.exec(stdout)[1]], { cwd })).status).toBe(1);
  },
);

test.runIf(isThorough)('an endless variation does not hide a bug in a later one', async () => {
  const { model: percolator } = resolveScenario({});
  const rules = (base) => ({
    readRow(tablet, row, startTs) {
      if (tablet.cluster.oracleRange === 1) return { status: 'read', version: null };
      row.reads = (row.reads ?? 0) + 1;
      return base.readRow(tablet, row, startTs);
    },
  });
  const model = defineVariant(percolator, { name: 'v', summary: '', rules });
  const set = { lockTtl: 200, batching: 'off', reelection: 'off', firstTimestamp: 3 };
  expect((await explore({ model, txn: ['w a', 'r a'], set, vary: true })).verdict).toBe('fail');
});

test.runIf(isThorough)("a search that outgrows Node's heap goes on in a thread with a larger one", () => {
  const txn = ['--txn', 'r a, r b, w a, w b', '--txn', 'r b, r a, w b, w a'];
  const args = ['--max-old-space-size=64', BIN, 'explore', '--model', 'tikv', ...txn, '--crashes', '1', '--json'];
  expect(JSON.parse(spawnSync(process.execPath, args, { cwd: scratch() }).stdout).verdict).toBe('pass');
});
