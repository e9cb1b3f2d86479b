import { expect, test } from 'vitest';
import { inProcess, percolab } from '../cli';
import { project, variant } from '../load/project';

test('a worker thread loads TypeScript, and its error names the line', () => {
  const workload = `import { isMainThread } from 'node:worker_threads';
interface Erased {
}
export default {
  name: 'picky',
  transaction() {
    if (!isMainThread) throw new RangeError('not here');
    return [{ op: 'r', key: 'a' }];
  },
};`;
  const cwd = project({ 'picky.ts': workload });
  const result = percolab(['sweep', '--workload', 'picky.ts', '--seeds', '1000000', '--jobs', '2'], { cwd });
  expect(result).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: picky.ts:7: RangeError: not here \(on seed \d+\)\n$/),
  });
});

test("a rule that makes the bench throw fails at the rule's line", async () => {
  const cwd = project({ 'mine.ts': variant("readRow(tablet) { tablet.row('nowhere'); }") });
  const args = ['run', '--model', 'mine.ts', '--txn', 'r a', '--no-shrink', '--json'];
  const { status, json } = await inProcess(args, { cwd });
  expect(status).toBe(1);
  expect(json.failures[0]).toMatchObject({ property: 'model-error', message: expect.stringContaining('(mine.ts:8)') });
});
