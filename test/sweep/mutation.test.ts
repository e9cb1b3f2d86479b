import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { percolab, ROOT } from '../cli';
import { isThorough, sized } from '../effort';
import { linkPackages, project } from '../load/project';

// Code is substituted in Node's own loader, and mutants run in processes, so these tests take the built package.
const built = createRequire(join(ROOT, 'dist/src/'));
const { NO_IO } = built('./api/io');
const { prepareMutants } = built('./sweep/mutation/mutants');
const { switchOn } = built('./sweep/mutation/switch');
const { runRange } = built('./sweep/range');

async function mutate(spec, options) {
  const { document, reasons } = await built('./api/mutate').mutate({ ...spec, ...options }, NO_IO);
  return { ...document, reasons };
}

const SMALL = { set: { clients: 3, keys: 2, transactions: 12 } };
const seeds = { first: 1, last: 13 };

const variant = (rules = '', head = '') => `const { defineVariant, percolator } = require('percolab'); ${head}
module.exports = defineVariant(percolator, { name: 'mine', summary: '', rules: (base) => ({ ${rules} }) });`;
const specOf = (files) => ({ ...SMALL, model: join(project({ 'package.json': '{}', ...files }), 'mine.js') });
const changesOf = async (spec, files) => (await prepareMutants(spec, files)).mutants.map(({ change }) => change);

describe('the fate of a mutant', () => {
  let result = { verdict: '', mutants: [] };
  const fateOf = (start) => result.mutants.find(({ change }) => change.startsWith(start));
  beforeAll(async () => {
    const rules = `readRow(tablet, row, startTs) {
      let turns = 0;
      do {
        turns = 1;
      } while (!turns);
      let seen;
      seen = SEES_LOCKS ? row : { ...row, lock: null };
      switch (startTs) {
        case 'never':
          turns = 2;
      }
      return base.readRow(tablet, seen, startTs);
    },
    *commitSecondaries(client, commit) {
      yield* base.commitSecondaries(client, commit);
    },
    *prepare(client, commit) {
      return COMMITS ? yield* base.prepare(client, commit) : undefined;
    },
    lockRow(tablet, row, request) {
      const hoard = [];
      // Stryker disable next-line all
      while (HOARDS) hoard.push(new Array(1e5).fill(0.5));
      // Stryker disable next-line all
      if (DIES) process.kill(process.pid, 'SIGKILL');
      return base.lockRow(tablet, row, request);
    }`;
    // A mutant that fills the heap takes seconds to stop.
    const head = `\nconst SEES_LOCKS = true;\nconst COMMITS = true;\nconst HOARDS = ${isThorough ? 'false' : 0};\nconst DIES = false;`;
    result = await mutate(specOf({ 'mine.js': variant(rules, head) }), { seeds });
  });

  test.each([
    ['const SEES_LOCKS', { status: 'killed', killedBy: 'checker', line: 2 }],
    ['seen = SEES', { status: 'killed', killedBy: 'exception', property: 'model-error', seed: 1 }],
    ['turns = 1', { status: 'killed', killedBy: 'loop' }],
    ...(isThorough ? [['const HOARDS', { status: 'killed' }]] : []),
    ['const DIES', { status: 'killed', killedBy: 'crash' }],
    ['const COMMITS', { status: 'killed' }],
    ['turns = 2', { status: 'unreached' }],
    ["case 'never'", { status: 'unreached' }],
    ['yield* base.commitSecondaries', { status: 'survived', changedRuns: true }],
    ['} while (!turns); → } while (false)', { status: 'survived', changedRuns: false }],
  ])('%s', (start, fate) => expect(fateOf(start)).toMatchObject(fate));

  test('survivors do not change the verdict', () => expect(result.verdict).toBe('pass'));
});

test('a model that fails as it is has no mutant tried', async () => {
  // An exception is quicker to shrink than an anomaly.
  const row = sized('row.nowhere.lock', '{ ...row, lock: null }');
  const rules = `readRow: (tablet, row, ts) => base.readRow(tablet, ts > 0 ? ${row} : row, ts)`;
  const { verdict, failures, mutants } = await mutate(specOf({ 'mine.js': variant(rules) }), { seeds });
  expect([verdict, failures.length]).toEqual(['fail', 1]);
  expect(new Set(mutants.map(({ status }) => status))).toEqual(new Set(['untried']));
});

test('it is inconclusive when time runs out, or there is nothing to change', async () => {
  const late = await mutate(specOf({ 'mine.js': variant('isListed: () => true') }), { seeds, time: 1 });
  expect(late).toMatchObject({ verdict: 'inconclusive', reasons: ['time ran out with 1 of 1 mutant untried'] });
  const bare = await mutate(specOf({ 'mine.js': variant() }), { seeds: { first: 1, last: 1 } });
  expect(bare).toMatchObject({ verdict: 'inconclusive', mutants: [] });
});

test('code that only describes, counts or checks is left alone', async () => {
  const source = `const { percolator } = require('percolab');
    function words(count) { return count > 1 ? 'many' : 'one'; }
    function shared(row) { return !row.lock; }
    module.exports = {
      ...percolator,
      describe: (request) => ({ request: words(request.count + 1) }),
      probes: [{ name: 'rare', applies: (scope) => scope.contended && scope.multiKey }],
      invariants: [{ name: 'free', check: () => (shared({}) === 1 ? 'no' : undefined) }],
      rules: { ...percolator.rules, refreshRow(tablet, row) {
        const isLong = row.write.length > 3;
        if (isLong) tablet.probe('rare');
        console.log(row.write.length - 1);
        shared(row);
      } },
    };`;
  expect(await changesOf(specOf({ 'mine.js': source }))).toEqual(['!row.lock → row.lock', 'shared(row); → (dropped)']);
});

test("a variant's base is changed only when it is named", async () => {
  const spec = specOf({
    'base.js': variant('isListed: () => true'),
    'mine.js': `module.exports = require('percolab').defineVariant(require('./base'),
      { name: 'top', summary: '', rules: (base) => ({ refreshRow(...given) { base.refreshRow(...given); } }) });`,
  });
  expect(await changesOf(spec)).toEqual(['base.refreshRow(...given); → (dropped)']);
  expect(await changesOf(spec, ['base.js'])).toEqual([expect.stringContaining('isListed: () => false')]);
  await expect(changesOf(spec, ['other.js'])).rejects.toThrow(/^other.js is not a file of this model; choose from/);
  await expect(changesOf(spec, ['rules.ts'])).rejects.toThrow(/^rules.ts is ambiguous/);
});

test('a mutant of a built-in model has its line in the TypeScript, and leaves the model as it was', async () => {
  const model = await prepareMutants(SMALL, ['models/percolator/tablet.ts']);
  const mutant = model.mutants.find(({ change }) => change.endsWith('row.lock.startTs > startTs'));
  const lines = readFileSync(join(ROOT, 'models/percolator/tablet.ts'), 'utf8').split('\n');
  expect(lines[mutant.line - 1].slice(mutant.column - 1)).toMatch(/^row.lock.startTs <= startTs/);
  expect(runRange(switchOn(model, mutant), seeds).causes).not.toEqual({});
  const plain = runRange(built('./load/resolve').resolveScenario(SMALL), seeds);
  expect(plain.causes).toEqual({});
  expect(runRange(switchOn(model), seeds).digest).toEqual(plain.digest);
});

test.runIf(isThorough)('the command prints survivors of a TypeScript file and its imports, and writes nothing', () => {
  const files = {
    'mine.ts': `import { defineVariant, percolator } from 'percolab';\nimport { isListed } from './listed.js';
      export default defineVariant(percolator, { name: 'mine', summary: '', rules: () => ({ isListed }) });`,
    'listed.ts': '\uFEFFinterface Erased {\r\n}\r\nexport const isListed = (_row: Erased): boolean =>\r\n  true;\r\n',
    'babel.config.js': 'throw new Error("this is not for percolab")',
  };
  const cwd = project(files);
  const scenario = ['--model', 'mine.ts', '--txn', 'w a, s a..b'];
  const { status, stdout } = percolab(['mutate', ...scenario, '--seeds', '2', '--jobs', '1'], { cwd });
  expect(stdout).toMatch(/^Survived.*\(1\)\n {2}listed.ts:4 {2}true; → false;/);
  expect(status).toBe(0);
  expect(readdirSync(cwd).sort()).toEqual([...Object.keys(files), 'package.json'].sort());
  for (const [name, text] of Object.entries(files)) expect(readFileSync(join(cwd, name), 'utf8')).toBe(text);
});

test.runIf(isThorough)("an adapter's mutants are tried in an ES module", () => {
  const cwd = project({
    'adapter.js': `import { defineAdapter } from 'percolab';
      export default defineAdapter({ name: 'rows', promise: 'read-uncommitted', open: ({ pause }) => {
        const rows = new Map();
        const get = async (key) => rows.get(key);
        const commit = async () => {
          while ((await pause('flush')) === import.meta.url);
          return 'committed';
        };
        return { begin: async () => ({ get, set: (key, value) => void rows.set(key, value), commit, abort() {} }) };
      } });`,
  });
  linkPackages(cwd);
  const options = ['--txn', 'w a', '--set', 'initial=absent', '--seeds', '1', '--jobs', '1', '--json'];
  const { status, json } = percolab(['mutate', '--model', 'adapter.js', ...options], { cwd });
  expect(status).toBe(0);
  const fateOf = (end) => json.mutants.find(({ change }) => change.endsWith(end));
  expect(fateOf('!== import.meta.url')).toMatchObject({ line: 6, status: 'killed' });
  expect(fateOf('false')).toMatchObject({ line: 6, status: 'survived', changedRuns: true });
});
