import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { catalogue } from '../../models';
import { findCases, regressCase } from '../../src/api/regress';
import { formatCase } from '../../src/replay/case';
import { readCase } from '../../src/replay/case-file';
import { ROOT } from '../cli';

const files = findCases(join(ROOT, 'sims/saved'));

test.each(files.map((file) => relative(ROOT, file)))('%s', (file) => {
  expect(regressCase(join(ROOT, file)).status).toBe('pass');
});

test('every catalogued bug has a saved case', () => {
  const kept = new Set(files.map((file) => readCase(file).bug));
  expect(catalogue.flatMap(({ bugs }) => bugs.map(({ name }) => name)).filter((name) => !kept.has(name))).toEqual([]);
});

// The fixture is frozen: if this fails, mend the code or add a migration.
test('a case of format version 1 opens whole, and passes', () => {
  const file = join(ROOT, 'test/fixtures/case-version-1.json');
  expect(JSON.parse(formatCase(readCase(file)))).toEqual({ ...JSON.parse(readFileSync(file, 'utf8')), version: 3 });
  expect(regressCase(file).status).toBe('pass');
});
