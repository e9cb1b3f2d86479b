import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcess, ROOT } from '../cli';
import { isThorough } from '../effort';
import { project } from '../load/project';

const api = createRequire(join(ROOT, 'package.json'))('percolab');

const SAVED = join(ROOT, 'sims/saved/read-ignores-locks.json');
const kept = (fields = {}) =>
  JSON.stringify({ ...JSON.parse(readFileSync(SAVED, 'utf8')), bug: undefined, model: './mine.cjs', ...fields });

const variant = (rules, bug = undefined) => `const { defineVariant, percolator } = require('percolab');
const { catalogue } = require(${JSON.stringify(join(ROOT, 'dist/models'))});
const model = catalogue[0].bugs.find(({ name }) => name === '${bug}') ?? percolator;
module.exports = defineVariant(model, { name: 'mine', summary: '', rules: (base) => ({ ${rules} }) });`;

const ROUND_TRIP =
  '*get(client, ...rest) { yield* client.rules.timestamp(client); return yield* base.get(client, ...rest); }';

test.runIf(isThorough)(
  'a bug outlives an added round trip, whatever is wrong with other cases, and --model tries the fix',
  async () => {
    const cwd = project({
      'mine.cjs': variant(ROUND_TRIP, 'read-ignores-locks'),
      'fixed.cjs': variant(ROUND_TRIP),
      'sims/saved/a-empty.json': '',
      'sims/saved/b-orphan.json': kept({ model: './gone.cjs' }),
      'sims/saved/c-mine.json': kept(),
    });
    const { status, json } = await inProcess(['regress', '--json', '--junit', 'junit.xml'], { cwd });
    expect([status, ...json.cases.map((each) => each.status)]).toEqual([1, 'error', 'error', 'fail']);
    expect(json.cases[0].reason).toMatch(/^this is not JSON/);
    expect(json.cases[1].reason).not.toContain('b-orphan');
    expect(json.warnings.at(-1)).toMatch(/c-mine.json: the saved steps no longer apply .*another schedule fails/);
    expect(readFileSync(join(cwd, 'junit.xml'), 'utf8')).toMatch(/failures="1" errors="2"[\s\S]*gone.cjs/);

    writeFileSync(join(cwd, 'sims/saved/b-orphan.json'), '[]');
    const mended = await inProcess(['regress', '--json', '--model', './fixed.cjs'], { cwd });
    expect([mended.status, ...mended.json.cases.map((each) => each.status)]).toEqual([2, 'error', 'error', 'pass']);

    const old = await inProcess(['replay', SAVED, '--model', './mine.cjs'], { cwd });
    expect([old.status, old.stdout]).toEqual([1, expect.stringMatching(/percolab replay .* --model \.\/mine\.cjs/)]);
    expect(api.replay(SAVED, { model: join(cwd, 'mine.cjs') })).toMatchObject({
      verdict: 'fail',
      warnings: [expect.stringContaining('no longer apply')],
    });
    expect(api.replay(SAVED, { model: { ...api.percolator, invariant: [] } })).toMatchObject({
      verdict: 'inconclusive',
      reason: expect.stringContaining('invariants'),
    });
  },
);

test.runIf(isThorough)(
  'a failure of determinism stays one, in a model or in a workload, until it is mended',
  async () => {
    const counter = 'let calls = 0;\n';
    const cwd = project({
      'mine.cjs':
        counter +
        variant(
          '*get(client, ...rest) { if (++calls % 20 === 0) yield* client.rules.timestamp(client); return yield* base.get(client, ...rest); }',
        ),
      'load.cjs': `${counter}module.exports = { name: 'w', summary: '', transaction: (draw) => [{ op: ++calls % 97 ? 'r' : 'w', key: draw.key() }] };`,
    });
    const property = 'determinism';
    writeFileSync(join(cwd, 'model.json'), kept({ property, scenario: undefined }));
    writeFileSync(
      join(cwd, 'load.json'),
      kept({ property, model: 'percolator', scenario: { workload: './load.cjs' } }),
    );
    for (const file of ['model.json', 'load.json']) {
      const { status, json } = await inProcess(['replay', file, '--json'], { cwd });
      expect([status, json.failures[0].property]).toEqual([1, property]);
    }
    expect((await inProcess(['regress', 'model.json', '--model', 'percolator'], { cwd })).status).toBe(0);
  },
);

test('keep refuses a seed whose case regress could not run', async () => {
  const outside = join(project({ 'mine.cjs': variant('') }), 'mine.cjs');
  const cwd = project();
  const { status, stderr } = await inProcess(['keep', '--seed', '1', '--model', outside], { cwd });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/^error: .*not kept: .*outside this project.*\n$/)]);
  expect(existsSync(join(cwd, 'sims'))).toBe(false);
});
