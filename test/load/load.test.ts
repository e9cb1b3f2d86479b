import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { ROOT } from '../cli';
import { node, project, variant } from './project';

const TYPES = 'interface Erased {\n}\n';

/** A file, what it is loaded as, its text, and the name that it gives or the whole of the error. */
const FILES = [
  ['plain.ts', 'model', variant(), 'mine'],
  ['windows.ts', 'model', `\uFEFF${variant().replaceAll('\n', '\r\n')}`, 'mine'],
  ['.hidden/a b.cts', 'model', variant(), 'mine'],
  ['extension.ts', 'model', "export { default } from './plain.js';", 'mine'],
  ['common.cjs', 'model', "module.exports = require('percolab').percolator;", 'percolator'],
  ['nested.cjs', 'model', "module.exports = (() => require('./common.cjs'))();", 'percolator'],
  ['syntax.ts', 'model', `${TYPES}const x = (;`, 'syntax.ts:3: Unexpected ";"'],
  ['syntax.cjs', 'model', '\nconst x = (;', 'syntax.cjs:2: Unexpected ";"'],
  ['twice.ts', 'model', `${TYPES}let a;\nlet a;`, 'twice.ts:4: The symbol "a" has already been declared'],
  ['throws.ts', 'model', `${TYPES}throw new Error('no\\nmore');`, 'throws.ts:3: no'],
  ['imports.ts', 'model', "import './throws';", 'throws.ts:3: no'],
  ['missing.ts', 'model', `${TYPES}import './nowhere';`, "missing.ts:3: Cannot find module './nowhere'"],
  ['rule.ts', 'model', variant('reedRow() {}'), /^rule.ts:5: percolator has no rule "reedRow"; it has .*$/],
  ['async.ts', 'model', variant('async get() {}'), /^async.ts:5: the rule get cannot be async/],
  ['named.ts', 'model', 'export const model = 1;', /^named.ts has no default export/],
  ['empty.ts', 'model', '', /^empty.ts has no default export/],
  ['kind.ts', 'workload', variant(), /^the default export of kind.ts is not a workload: transaction/],
  ['fault.ts', 'fault profile', "export default { name: 'f', always: ['fire'] };", /always.0: .*"delay"/],
  [
    'field.ts',
    'workload',
    "import { defineWorkload } from 'percolab';\ndefineWorkload({ name: 'w', transaction() {}, invariant: [] });",
    /^field.ts:2: not a workload: .*"invariant" \(the nearest is invariants\)$/,
  ],
];

/** Neither may be used. TypeScript 7 exports its version, and no compiler. */
const OTHER_PACKAGES = {
  'node_modules/typescript/index.js': "exports.version = '7.0.0';",
  'node_modules/percolab/index.js': "throw new Error('another copy');",
};

let outcomes = {};

// One process loads them all, because starting the compiler is most of the cost.
beforeAll(() => {
  const root = project({ ...OTHER_PACKAGES, ...Object.fromEntries(FILES.map(([file, , text]) => [file, text])) });
  const script = `
    const { loadDefault } = require(process.argv[1]);
    const outcomes = {};
    for (const [file, kind] of JSON.parse(process.argv[2])) {
      try { outcomes[file] = loadDefault(kind, file).name; }
      catch (error) { outcomes[file] = error.name === 'InputError' ? error.message : error.stack; }
    }
    console.log(JSON.stringify(outcomes));`;
  const loader = join(ROOT, 'dist/src/load/load.js');
  outcomes = JSON.parse(node(['--input-type=commonjs', '-e', script, loader, JSON.stringify(FILES)], root).stdout);
});

test.each(FILES)('%s as a %s', (file, _kind, _text, expected) => {
  if (typeof expected === 'string') expect(outcomes[file]).toBe(expected);
  else expect(outcomes[file]).toMatch(expected);
});
