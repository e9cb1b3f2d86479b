import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../cli';
import { isThorough } from '../effort';
import { linkPackages, node, project } from '../load/project';
import { api, load } from './stores';

/** Its lock is never freed by an abort. It reads the clock and prints, both of which have to cross to another thread. */
const ADAPTER = `import { defineAdapter } from 'percolab';
export default defineAdapter({
  name: 'mine',
  summary: import.meta.url,
  promise: 'strict-serializable',
  open({ pause }) {
    const rows = new Map();
    let last = Promise.resolve();
    return {
      async begin() {
        const [earlier, writes] = [last, new Map()];
        let free;
        last = new Promise((resolve) => (free = resolve));
        console.log('queueing');
        await earlier;
        return {
          get: (key) => pause(String(Date.now() + Math.random())).then(() => writes.get(key) ?? rows.get(key)),
          set: (key, value) => writes.set(key, value),
          commit: () => (writes.forEach((value, key) => rows.set(key, value)), free(), 'committed'),
          abort() {},
        };
      },
    };
  },
});`;

const TESTS = `import { mkdirSync, writeFileSync } from 'node:fs';
import { replay, run, sweep } from 'percolab';
import { expectPass, testSavedCases } from 'percolab/vitest';
import { expect, test } from 'vitest';
import adapter from './adapter.js';

const { failures } = await sweep({ model: './adapter.ts', txn: ['abort'], seeds: 1, shrink: false });
mkdirSync('saved');
writeFileSync('saved/case.json', failures[0].savedCase);
testSavedCases('saved');

test('by any function', async () => {
  const scenario = { model: adapter, txn: ['r a, w a', 'r a, w a'] };
  const swept = await sweep({ ...scenario, seeds: 1 });
  expectPass(swept);
  expect(run({ ...scenario, seed: 1 }).steps).toBe(swept.steps);
  expect(replay('saved/case.json').failures[0].story).toBe(failures[0].story);
});`;

test.runIf(isThorough)('the vitest helpers and the synchronous functions take an adapter, by name or imported', () => {
  const cwd = linkPackages(project({ 'adapter.ts': ADAPTER, 'adapter.test.ts': TESTS }));
  const vitest = join(ROOT, 'node_modules/vitest/vitest.mjs');
  const { stdout, stderr } = node([vitest, 'run', '--reporter=json', '--testTimeout=60000'], cwd);
  const results = JSON.parse(stdout).testResults[0].assertionResults;
  expect(
    results.map(({ failureMessages }) => failureMessages[0]),
    stderr,
  ).toEqual([
    expect.stringMatching(/no step was left; \S+ waits in begin\(\) \(adapter\.ts:15\).*queueing/s),
    undefined,
  ]);
});

describe('a file that is an ES module', () => {
  const sweep = (model) => api.sweep({ model, txn: ['abort', 'r a'], seeds: 1, shrink: false });

  test('may end in .mts', async () => {
    const folder = project({ 'index.mts': "export { default } from './adapter.mjs';", 'adapter.mts': ADAPTER });
    const { failures } = await sweep(join(folder, 'index.mts'));
    expect(failures[0].message).toMatch(/waits in begin\(\) \(adapter\.mts:15\)/);
  });

  test('gets all the exports of a CommonJS package as its default', async () => {
    const folder = project({
      'index.mjs': "import names from 'names'; names.first.length; export { default } from './adapter.mts';",
      'adapter.mts': ADAPTER,
      'node_modules/names/index.js': "exports.__esModule = true; exports.first = 'a';",
    });
    expect((await sweep(join(folder, 'index.mjs'))).failures[0].property).toBe('progress');
  });

  test('may await at its top level, and import a package that does', async () => {
    const folder = project({
      'index.ts': "import 'slow'; import adapter from './adapter'; export default await Promise.resolve(adapter);",
      'adapter.ts': ADAPTER,
      'node_modules/slow/package.json': '{ "type": "module", "exports": "./index.js" }',
      'node_modules/slow/index.js': 'await new Promise((done) => setTimeout(done, 1));',
    });
    const model = join(folder, 'index.ts');
    const { failures } = await sweep(model);
    expect(failures[0].story).toMatch(/waits in begin\(\) \(adapter\.ts:15\).*queueing/s);
    const { substitutableFiles } = load('./dist/src/load/source/files');
    expect(() => substitutableFiles({ model })).toThrow(/coverage and mutants need files that load at once/);
  });

  test.each([
    ['await new Promise(() => {}); export {};', /never finished loading/],
    ['export default await { name: "no adapter" };', /its default export has to be an adapter/],
    ['await 0;\nthrow new Error("no database"); export {};', /late\.mjs:2: no database/],
  ])('%s is refused in one line', async (text, words) => {
    await expect(sweep(join(project({ 'late.mjs': text }), 'late.mjs'))).rejects.toThrow(words);
  });
});
