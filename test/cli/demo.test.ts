import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { demos } from '../../sims/demos';
import { inProcess, percolab, ROOT, scratch } from '../cli';
import { isThorough } from '../effort';

const pageOf = ({ cwd, json }) =>
  JSON.parse(/id="page">(.*?)<\/script>/s.exec(readFileSync(join(cwd, json.report), 'utf8'))[1]);

test('a demo is narrated with its steps and cells', async () => {
  const { status, stdout } = await inProcess(['demo', 'Transfer']);
  expect(status).toBe(0);
  expect(stdout).toMatch(/14-15\. +tablet-1 handles T1's commit of Bob/);
  expect(stdout).toMatch(/Joe +7: 9 \| 5: 2 +7: T1, primary is Bob +6: data @ 5/);
  expect(stdout).toContain(`Page: ${join('reports', 'demo-transfer.html')}`);
});

test.runIf(isThorough)('the anomaly table is computed, and is on its page', async () => {
  const result = await inProcess(['demo', 'anomaly-table', '--json']);
  expect(result.status, result.json.message).toBe(0);
  const possibleIn = (column) => {
    const { header, rows } = pageOf(result).before.find((passage) => passage.header?.includes(column));
    return rows.filter((row) => row[header.indexOf(column)] === 'POSSIBLE').map(([name]) => name);
  };
  expect(possibleIn('pessimistic')).toEqual(['lost update', 'write skew']);
  expect(possibleIn('no transactions')).toHaveLength(9);
  expect(possibleIn('percolator')).toEqual(['write skew']);
  expect(possibleIn('omid')).toEqual(['write skew']);
  for (const model of ['two-phase-commit', 'spanner', 'cockroachdb', 'megastore'])
    expect(possibleIn(model)).toEqual([]);
});

test('list names the demos, and a wrong name gets the choices', async () => {
  expect((await inProcess(['list', '--json'])).json.demos).toEqual(
    demos.map(({ name, summary }) => ({ name, summary })),
  );
  for (const args of [['demo'], ['demo', 'nope']]) {
    const { status, stderr } = await inProcess(args);
    expect(status).toBe(2);
    expect(stderr).toMatch(/^error: .*choose from transfer, roll-forward.*\n$/);
  }
});

test("the manual's example runs from a file, and exits 1 once it no longer goes as told", () => {
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/demos.md'), 'utf8'));
  const cwd = scratch();
  writeFileSync(join(cwd, 'my demo.ts'), example);
  const told = percolab(['demo', 'my demo.ts', '--json'], { cwd });
  expect(told.status, told.stdout + told.stderr).toBe(0);
  expect(pageOf(told).command).toBe("percolab demo 'my demo.ts'");
  expect(pageOf(told).runs[0].captions.map(({ step }) => step)).toEqual([1, 10]);

  writeFileSync(join(cwd, 'my demo.ts'), example.replace("'unknown'", "'aborted'"));
  const untold = percolab(['demo', 'my demo.ts', '--json'], { cwd });
  expect(untold.status).toBe(1);
  expect(untold.json).toMatchObject({ verdict: 'fail', message: expect.stringContaining("but found 'unknown'") });
  expect(pageOf(untold).tone).toBe('fail');
});
