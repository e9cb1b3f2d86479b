import { appendFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { percolab, ROOT } from '../cli';
import { isThorough } from '../effort';
import { linkPackages, node, project, variant } from './project';

const LISTER = `const { importedFiles, usersFiles } = require(${JSON.stringify(join(ROOT, 'dist/src/load/source/files'))});
require(${JSON.stringify(join(ROOT, 'dist/src/load/resolve'))}).resolveModel(process.argv[1]);
console.log(JSON.stringify([importedFiles([process.argv[1]]), usersFiles([process.argv[1]]).map(({ file }) => file)]));`;

function filesOf(model, cwd) {
  const { stdout, stderr } = node(['-e', LISTER, model], cwd);
  expect(stdout, stderr).not.toBe('');
  const [all, local] = JSON.parse(stdout);
  return { all: all.map((file) => relative(cwd, file)).sort(), local: local.sort() };
}

test('every file that a model imports counts, in whatever way', () => {
  const local = {
    'model.ts': `import './first.mjs'; const late = () => require('./late.cjs');\n${variant()}`,
    'first.mjs': `import { createRequire } from 'node:module';
      import data from './data.json' with { type: 'json' };
      import '#aliased'; import 'modern'; export * from './second.mjs';
      const load = createRequire(import.meta.url); load('./' + 'computed.cjs');`,
    'data.json': '1',
    'second.mjs': '',
    'aliased.js': '',
    'computed.cjs': "require('./deeper.cjs');",
    'deeper.cjs': '',
    'late.cjs': '',
  };
  const library = { 'node_modules/modern/index.js': "import './part.js';", 'node_modules/modern/part.js': '' };
  const cwd = project({
    ...local,
    ...library,
    'unused.mjs': '',
    'package.json': '{ "type": "module", "imports": { "#aliased": "./aliased.js" } }',
    'node_modules/modern/package.json': '{ "type": "module", "exports": { "import": "./index.js" } }',
  });
  expect(filesOf('./model.ts', cwd)).toEqual({
    all: Object.keys({ ...local, ...library }).sort(),
    local: Object.keys(local).sort(),
  });
});

test('so does one that a top-level await imports by a computed name', () => {
  const files = {
    'adapter.ts': `import { defineAdapter } from 'percolab';
      const name = 'part'; await import('./' + name + '.mjs');
      export default defineAdapter({ name, promise: 'serializable', open() {} });`,
    'part.mjs': "import './plain.cjs';",
    'plain.cjs': "require('percolab'); require('./' + 'data.json');",
    'data.json': '1',
  };
  expect(filesOf('./adapter.ts', project(files)).all).toEqual(Object.keys(files).sort());
});

test.runIf(isThorough)('merge refuses shards once an imported ES module has changed', () => {
  const cwd = linkPackages(
    project({
      'model.mjs': "import './rule.mjs'; import { percolator } from 'percolab'; export default percolator;",
      'rule.mjs': '',
    }),
  );
  percolab(['sweep', '--model', './model.mjs', '--seeds', '3', '--shard', '1/1', '--out', 'parts'], { cwd });
  expect(percolab(['merge', 'parts'], { cwd }).status).toBe(0);
  appendFileSync(join(cwd, 'rule.mjs'), 'export const changed = 1;');
  expect(percolab(['merge', 'parts'], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('different code'),
  });
});
