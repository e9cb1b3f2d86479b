import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { api, store } from '../../adapter/stores';
import { inProcess, ROOT } from '../../cli';
import { project } from '../../load/project';
import { viewOf } from '../failures';

test("a lost update's page opens where the loser was handed the winner's write", async () => {
  const lines = readFileSync(join(ROOT, 'templates/adapter.ts'), 'utf8').split('\n');
  lines.splice(lines.findIndex((line) => line.includes('Remove the next line')) + 1, 1);
  const fetch = lines.findIndex((line) => line.includes('async prewrite')) + 3;
  const folder = project({ 'adapter.ts': lines.join('\n') });
  const args = [
    'sweep',
    '--model',
    'adapter.ts',
    '--txn',
    'w a',
    '--txn',
    'r a, w a',
    '--bail',
    '--no-shrink',
    '--jobs',
    '1',
    '--json',
  ];
  const { json } = await inProcess(args, { cwd: folder });
  const [{ finding, steps }] = viewOf(readFileSync(resolve(folder, json.failures[0].report), 'utf8')).runs;
  expect(steps[finding.step - 1].sentence).toMatch(new RegExp(`get\\(a\\) \\(adapter.ts:${fetch}\\).*commitTs`));
  expect(finding.causes.find(({ step }) => step === finding.step).note).toMatch(/is handed what T\d wrote to a/);
});

test('a race in memory tells the steps of the transaction that overwrote the victim', async () => {
  const model = store({ apply: (_, writes) => new Map(writes), skipsCheck: () => true });
  const { failures } = await api.sweep({ model, txn: ['w a', 'w b'], faults: 'none', bail: true, shrink: false });
  expect(failures[0].message).toContain('a lost write');
  const [, causes] = failures[0].story.split(/The steps that led to it|The whole run/);
  expect(causes).toMatch(/T1 calls set\(a/);
  expect(causes).toMatch(/T2 calls set\(b/);
});
