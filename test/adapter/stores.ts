import { createRequire } from 'node:module';
import { join } from 'node:path';
import { ROOT } from '../cli';
import { project } from '../load/project';

// The built package, by its own name, as a user gets it.
export const load = createRequire(join(ROOT, 'package.json'));
export const api = load('percolab');

export const SMALL = { clients: 2, transactions: 4, keys: 2 };

function sourceOf(value) {
  if (typeof value === 'function') {
    const isMethod = /^(async )?(?!function\b|async\b)\w+\(/.test(String(value));
    return isMethod ? `Object.values({ ${value} })[0]` : String(value);
  }
  if (Object(value) !== value || Array.isArray(value)) return String(JSON.stringify(value));
  return `{ ${Object.entries(value).map(([field, each]) => `${field}: ${sourceOf(each)}`)} }`;
}

/**
 * An adapter needs a file. Each of these writes `adapter.cjs`, which calls its namesake in sample-stores.cjs, and gives its path.
 * Functions go there as text, so they can use `require`, `assert` and `own`, an object of the module's, but no variable of the test.
 */
const inFile =
  (name) =>
  (...args) => {
    const text = `const assert = require('node:assert'), own = {};
      module.exports = require(${JSON.stringify(join(__dirname, 'sample-stores.cjs'))}).${name}(${args.map(sourceOf)});`;
    return join(project({ 'adapter.cjs': text }), 'adapter.cjs');
  };

export const [serialStore, lockedStore, store, adapter] = ['serialStore', 'lockedStore', 'store', 'defineAdapter'].map(
  inFile,
);

/** For an adapter that has parameters: `make` gives its definition, and is called in the file. */
export const adapterOf =
  (make) =>
  (...args) =>
    inFile('defineBy')(make, ...args);
