import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcess } from '../cli';
import { project } from '../load/project';

test('init writes what is missing, and neither overwrites a file nor writes through a link', async () => {
  const cwd = project({ 'variant.ts': 'mine' });
  symlinkSync('elsewhere.ts', join(cwd, 'workload.ts'));
  const { status, json } = await inProcess(['init', '--json'], { cwd });
  expect(status).toBe(0);
  expect(json).toMatchObject({ written: ['variant.test.ts'], kept: ['variant.ts', 'workload.ts'] });
  expect(readFileSync(join(cwd, 'variant.ts'), 'utf8')).toBe('mine');
  expect(existsSync(join(cwd, 'elsewhere.ts'))).toBe(false);
});

test('init into a file is bad input', async () => {
  const { status, stderr } = await inProcess(['init', 'package.json'], { cwd: project() });
  expect(status).toBe(2);
  expect(stderr).toMatch(/^error: .*package.json.*\n$/);
});
