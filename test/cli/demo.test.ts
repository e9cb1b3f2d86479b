import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { demos } from '../../sims/demos';
import { expectEqual } from '../../src/scripting';
import { inProcess, percolab, ROOT, scratch } from '../cli';

const pageOf = ({ cwd, json }) =>
  JSON.parse(/id="page">(.*?)<\/script>/s.exec(readFileSync(join(cwd, json.report), 'utf8'))[1]);

test('a demo is narrated with its steps and cells', async () => {
  const { status, stdout } = await inProcess(['demo', 'Transfer']);
  expect(status).toBe(0);
  expect(stdout).toMatch(/14-15\. +tablet-1 handles T1's commit of Bob/);
  expect(stdout).toMatch(/Joe +7: 9 \| 5: 2 +7: T1, primary is Bob +6: data @ 5/);
  expect(stdout).toContain(`Page: ${join('reports', 'demo-transfer.html')}`);
});

/** Gives every demo a story of no steps, which goes as told unless the demo is `failing`. */
function shortenDemos(failing = undefined) {
  for (const demo of demos)
    vi.spyOn(demo, 'tell').mockImplementation(() => {
      expectEqual('the name', demo.name === failing, false);
      return 'Told.';
    });
}
afterEach(() => vi.restoreAllMocks());

test('a demo that does not go as told fails the set, which is written all the same', async () => {
  shortenDemos('roll-back');
  const { status, stdout, cwd } = await inProcess(['demo', '--jobs', '1']);
  expect(status).toBe(1);
  expect(stdout).toContain('roll-back: The demo did not go as told');
  expect(stdout).toMatch(/FAIL: 1 of \d+ demos did not go as told\. Open reports.index\.html/);
  for (const { name } of demos) expect(existsSync(join(cwd, `reports/demo-${name}.html`))).toBe(true);
});

test('a page links to its neighbours only in a folder that has the set', async () => {
  shortenDemos();
  const alone = await inProcess(['demo', demos[1].name, '--json']);
  expect(pageOf(alone).links).toBeUndefined();
  const { cwd } = alone;
  writeFileSync(join(cwd, 'reports/index.html'), 'the page of a sweep');
  const set = await inProcess(['demo', '--jobs', '1', '--json'], { cwd });
  expect(set.json.warnings).toEqual([expect.stringMatching(/is now .*index\.earlier-/)]);
  const again = await inProcess(['demo', demos[1].name, '--json'], { cwd });
  expect(pageOf(again).links).toMatchObject({ previous: { name: demos[0].name }, next: { name: demos[2].name } });
});

test('a set that cannot be written is refused before any demo runs', async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'reports'), '');
  expect(await inProcess(['demo'], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: reports is not a folder.*\n$/),
  });
});

test('list names the demos, and a wrong name gets the choices', async () => {
  expect((await inProcess(['list', '--json'])).json.demos).toEqual(
    demos.map(({ name, summary }) => ({ name, summary })),
  );
  const { status, stderr } = await inProcess(['demo', 'nope']);
  expect(status).toBe(2);
  expect(stderr).toMatch(/^error: .*choose from transfer, roll-forward.*\n$/);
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
