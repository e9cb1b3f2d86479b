import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcess } from '../cli';
import { sized } from '../effort';

test("bugs finds each of a model's bugs, and saves its case", async () => {
  const args = ['bugs', '--model', 'two-phase-commit', '--jobs', '1', '--json', ...sized(['--no-shrink'], [])];
  const { status, json, cwd } = await inProcess(args);
  expect([status, json.bugs]).toMatchObject([0, [{ name: 'participant-decides-on-timeout', found: true }]]);
  expect(existsSync(join(cwd, json.bugs[0].failure.case))).toBe(true);
});
