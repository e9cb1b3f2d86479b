import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { explore } from '../../src';
import { completedBy, deepeningTracks } from '../../src/explore/deepening';
import { resolveScenario } from '../../src/load/resolve';
import { inProcess } from '../cli';
import { isThorough } from '../effort';

const NO_FAULTS = { crashes: 0, drops: 0, duplicates: 0 };

function countsTried(spec, given = {}) {
  const tracks = deepeningTracks(resolveScenario(spec), given);
  return Object.keys(NO_FAULTS).map((kind) => [...new Set(tracks.map(({ faults }) => faults[kind]))].join(''));
}

test('deepening raises the faults that a sweep would inject, unless their count is given', () => {
  expect(countsTried({})).toEqual(['0123456', '0123456', '0']);
  expect(countsTried({ model: 'spanner' }, { crashes: 0, drops: 2 })).toEqual(['0', '2', '0123456']);
  expect(countsTried({ faults: 'crashes' })).toEqual(['0123456', '0', '0']);
});

test('a setting that no sweep varies is left alone, since it may break the promise, unless --vary asks for it', () => {
  const scenario = resolveScenario({ model: 'cockroachdb' });
  const varies = (vary) => deepeningTracks(scenario, {}, vary).some(({ variation }) => 'uncertainty' in variation);
  expect([varies(false), varies(true)]).toEqual([false, true]);
});

test("a workload's count of transactions is raised too, unless it is set", () => {
  const counts = (set) => deepeningTracks(resolveScenario({ workload: 'bank', set }), {});
  expect(new Set(counts({}).map(({ variation }) => variation.transactions))).toEqual(new Set([1, undefined, 3]));
  expect(counts({ transactions: 2 }).filter(({ variation }) => 'transactions' in variation)).toEqual([]);
});

test('only bounds that were covered are listed, and none that lies within another', () => {
  const [usual, other] = [{}, { lockTtl: 100 }];
  const track = (variation, faults, families) => ({
    variation,
    faults: { ...NO_FAULTS, ...faults },
    weight: 1,
    covered: families && { size: `${families}`, families },
  });
  const tracks = [
    track(usual, {}, 5),
    track(usual, { crashes: 1 }, 3),
    track(usual, { crashes: 2 }, 3),
    track(usual, { drops: 1 }, undefined),
    track(other, {}, 5),
  ];
  expect(completedBy(tracks)).toEqual([
    { workloads: '5', ...NO_FAULTS, variations: [usual, other] },
    { workloads: '3', ...NO_FAULTS, crashes: 2, variations: [usual] },
  ]);
});

test('a bug that needs a crash is found with no hint, and a search that stops short of it claims no crash', async () => {
  const search = { bug: 'dead-primary-never-cleaned', txn: ['w a'], deepen: true };
  const found = await explore({ ...search, maxStates: 5_000 });
  expect(found).toMatchObject({ verdict: 'fail', completed: [] });
  const { completed, complete } = await explore({ ...search, maxStates: 10 });
  expect(complete).toBe(false);
  expect(completed).toEqual([{ workloads: 'the given transactions', ...NO_FAULTS, variations: [{}] }]);
});

test('with nothing completed the verdict is inconclusive, and without a limit there is none', async () => {
  expect(await explore({ deepen: true, maxStates: 8 })).toMatchObject({ verdict: 'inconclusive', completed: [] });
  await expect(explore({ deepen: true })).rejects.toThrow(/--deepen .* --time/);
});

test('a pass lists its bounds in the terminal and on its page, whose command repeats it', async () => {
  const args = ['explore', '--deepen', '--crashes', '0', '--max-states', '40'];
  const { status, stdout, cwd } = await inProcess(args);
  expect(status).toBe(0);
  expect(stdout).toMatch(/Completed: .*\n {2}classic conflicts as far as lone transactions\n {4}no fault /);
  const page = readFileSync(join(cwd, /page is (\S+)/.exec(stdout)[1]), 'utf8');
  expect(page).toContain('Classic conflicts as far as lone transactions, with no fault');
  expect(page).toContain(args.slice(1).join(' '));
});

test.runIf(isThorough)('a bug that needs a setting and two faults is found, and the verdict names them', async () => {
  const args = ['explore', '--deepen', '--bug', 'reelected-oracle-serves-stale-memory', '--txn', 'w a', '--drops', '0'];
  const { stdout } = await inProcess([...args, '--max-states', '500000']);
  expect(stdout).toMatch(/FAIL: .* with --crashes 2 and --set reelection=on\./);
});
