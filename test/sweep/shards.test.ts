import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NO_IO } from '../../src/api/io';
import { merge } from '../../src/api/merge';
import { benchFingerprint, fingerprint } from '../../src/sweep/fingerprint';
import { performer } from '../../src/sweep/queue/job';
import { mergeResults } from '../../src/sweep/shards/merge';
import { readResult } from '../../src/sweep/shards/result-file';
import { seedsOfShard } from '../../src/sweep/shards/shards';
import { inProcess, ROOT, scratch } from '../cli';
import { project, variant } from '../load/project';
import { elementsOf } from '../xml';
import { plainResult, SWEEP } from './fleet';

const fixture = (name) => join(ROOT, `test/fixtures/sweep-result-${name}.json`);

test('shards cover each seed once, and evenly', () => {
  const covers = (first, length, count) => {
    const range = { first, last: first + length - 1 };
    let next = first;
    for (let index = 1; index <= count; index++) {
      const share = seedsOfShard(range, { index, count });
      expect(share.first).toBe(next);
      expect([Math.floor(length / count), Math.ceil(length / count)]).toContain(share.last - next + 1);
      next = share.last + 1;
    }
    expect(next).toBe(range.last + 1);
  };
  const lengths = fc.oneof(fc.integer({ min: 1, max: 30 }), fc.constant(10 ** 15));
  fc.assert(fc.property(fc.nat(), lengths, fc.integer({ min: 1, max: 20 }), covers), { seed: 1 });
});

test('one job, two jobs and three merged shards give the same digest and failures', async () => {
  expect((await plainResult()).failures.length).toBeGreaterThan(1);
  expect((await inProcess([...SWEEP, '--jobs', '2'])).json).toEqual(await plainResult());
  const cwd = scratch();
  const shards = [];
  for (const index of [1, 2, 3])
    shards.push(
      await inProcess([...SWEEP, '--jobs', '1', '--shard', `${index}/3`, '--out', `parts/${index}`], { cwd }),
    );
  writeFileSync(join(cwd, 'printed.json'), shards[2].stdout);
  const merged = await inProcess(
    ['merge', 'printed.json', 'parts/2', shards[0].json.result, '--no-shrink', '--json', '--junit', 'ci/junit.xml'],
    { cwd },
  );
  expect(merged.status).toBe(1);
  expect(merged.json).toEqual({ ...(await plainResult()), missing: [] });
  const failures = elementsOf(readFileSync(join(cwd, 'ci/junit.xml'), 'utf8')).filter(({ name }) => name === 'failure');
  expect(failures).toHaveLength(1);
  for (const failure of merged.json.failures) expect(failures[0].text).toContain(failure.case);
});

describe('merging', () => {
  const frozen = readResult(fixture('v3'));
  const shard = (index, changes = {}, tally = {}) => ({
    ...frozen,
    code: fingerprint(frozen.scenario),
    bench: benchFingerprint(),
    file: `${index}.json`,
    shard: { index, count: 3 },
    tally: { ...frozen.tally, ...tally },
    ...changes,
  });

  test.each(['v1', 'v2', 'v3'])('a result of %s is still read', (version) => {
    expect(readResult(fixture(version))).toMatchObject({
      scenario: { model: 'percolator' },
      range: { first: 1, last: 30 },
      tally: { seeds: 10 },
    });
  });

  const merged = (...results) => {
    const files = results.map((result, index) => [`shard-${index + 1}-of-3.json`, JSON.stringify(result)]);
    return merge([project(Object.fromEntries(files))], { shrink: false }, NO_IO);
  };

  test("another release's passes are inconclusive, and its failures fail even if they do not show here", async () => {
    const old = JSON.parse(readFileSync(fixture('v1'), 'utf8'));
    expect(merged(shard(1), shard(2), shard(3)).verdict).toBe('pass');
    expect(merged({ ...old, scenario: frozen.scenario }, shard(1), shard(3))).toMatchObject({
      verdict: 'inconclusive',
      reasons: [expect.stringContaining('another release')],
    });
    expect(merge([fixture('v1-failing')], { shrink: false }, NO_IO).verdict).toBe('fail');
    // A seed gives another run in each release, so the copy names one that fails in this one.
    const failing = JSON.parse(readFileSync(fixture('v1-failing'), 'utf8'));
    const sweep = ['sweep', '--level', 'serializable', '--bail', '--no-shrink', '--json'];
    failing.tally.causes.serializable.seed = (await inProcess(sweep)).json.failures[0].seed;
    const shown = merged(failing);
    expect([shown.verdict, shown.published.length, shown.unreproduced]).toEqual(['fail', 1, []]);
    const gone = { ...old, tally: { ...old.tally, causes: { progress: { seed: 3, count: 2 } } } };
    expect(merged({ ...gone, scenario: { model: 'percolator', bug: 'renamed' } }).verdict).toBe('fail');
    const { status, json } = await inProcess(['merge', 'old.json', '--json'], {
      cwd: project({ 'old.json': JSON.stringify(gone) }),
    });
    expect([status, json.failures]).toMatchObject([1, [{ property: 'progress', seed: 3, count: 2 }]]);
  });

  test('an empty pass is judged over all the shards', () => {
    const idle = (index) => shard(index, {}, { committedWriters: 0 });
    expect(merged(idle(1), idle(2), idle(3)).reasons).toEqual([expect.stringContaining('no write')]);
    expect(merged(idle(1), idle(2), shard(3)).verdict).toBe('pass');
    const probing = [1, 2, 3].map((index) => shard(index, { requireProbes: true }, { probes: {} }));
    expect(merged(...probing).reasons[0]).toContain('was never reached');
  });

  test('missing seeds are named, and are inconclusive', async () => {
    const cwd = project({ 'a.json': JSON.stringify(shard(1, {}, { seeds: 4 })), 'b.json': JSON.stringify(shard(3)) });
    const { status, stdout } = await inProcess(['merge', 'a.json', 'b.json', '--junit', 'junit.xml'], { cwd });
    expect(status).toBe(3);
    expect(stdout).toContain('INCONCLUSIVE: seeds 5..10 (shard 1), 11..20 (shard 2) are missing');
    expect(elementsOf(readFileSync(join(cwd, 'junit.xml'), 'utf8'))[0].attributes).toMatchObject({
      tests: '1',
      errors: '1',
    });
  });

  test('a sweep by time alone needs every shard, but not every seed', () => {
    const timed = [1, 2, 3].map((index) => shard(index, { endless: true }, { seeds: 4 }));
    expect(mergeResults(timed).missing).toEqual([]);
    expect(mergeResults(timed.slice(1)).missing).toMatchObject([{ shard: 1 }]);
  });

  test('under --bail the result ends at the lowest failing seed', () => {
    const stoppedAt = (seed) => ({ seeds: seed % 10, stopped: true, causes: { progress: { seed, count: 1 } } });
    const { tally, missing } = mergeResults([shard(3, {}, stoppedAt(21)), shard(2, {}, stoppedAt(13)), shard(1)]);
    expect([tally.seeds, tally.causes, missing]).toEqual([13, { progress: { seed: 13, count: 1 } }, []]);
  });

  test.each([
    ['different scenarios', () => [shard(1), shard(2, { scenario: { model: 'percolator', faults: 'none' } })]],
    ['different code', () => [shard(1), shard(2, { code: '00' })]],
    ['than is here', () => [shard(1, { code: '00' })]],
    ['different seeds', () => [shard(1), shard(2, { range: { first: 1, last: 60 } })]],
    ['different numbers of shards', () => [shard(1), shard(2, { shard: { index: 2, count: 2 } })]],
    ['both shard 1/3', () => [shard(1), shard(1)]],
    ['outside this project', () => [shard(1, { scenario: { model: '../elsewhere.js' } })]],
  ])('it refuses: %s', (message, results) => expect(() => mergeResults(results())).toThrow(message));

  test.each([
    ['not JSON', '{"format'],
    ['not a result of', '{}'],
    ['needs a newer percolab', JSON.stringify({ ...frozen, version: 4 })],
    ['tally.seeds', JSON.stringify({ ...frozen, tally: { ...frozen.tally, seeds: -1 } })],
    ['more seeds than its shard has', JSON.stringify({ ...frozen, tally: { ...frozen.tally, seeds: 11 } })],
  ])('a bad file is refused: %s', (message, text) => {
    expect(() => readResult(join(project({ 'bad.json': text }), 'bad.json'))).toThrow(message);
  });
});

test("a fingerprint follows a user's imports, and ignores folders and line ends", () => {
  const model = `import './rule';\n${variant()}`;
  const rules = { a: 'export {};\n', b: 'export {};\r\n', c: 'export const changed = 1;\n' };
  const files = Object.entries(rules).flatMap(([folder, rule]) => [
    [`${folder}/model.ts`, model],
    [`${folder}/rule.ts`, rule],
  ]);
  const root = project(Object.fromEntries(files));
  const [a, b, c] = Object.keys(rules).map((folder) => fingerprint({ model: join(root, folder, 'model.ts') }));
  expect(a).toMatch(/^\w{16}$/);
  expect([b === a, c === a]).toEqual([true, false]);
});

test('a worker refuses a job that names a file outside its project', () => {
  const job = { code: '00', spec: { model: '../elsewhere.js' }, range: { first: 1, last: 1 } };
  expect(performer()(job).refusal).toContain('outside this project');
});
