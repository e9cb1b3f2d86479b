import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Pool } from '../../src/sweep/pool/pool';
import { project } from '../load/project';

/** Hands out numbers without end, to this thread and one worker, until the worker has done five. */
async function resultsWith(performer) {
  const module = join(project({ 'worker.cjs': `exports.performer = () => ${performer};` }), 'worker.cjs');
  const here = { perform: (task) => ({ task }), milliseconds: 0, staysOn: true };
  const pool = new Pool({ jobs: 2, module, here });
  const results = [];
  let [handedOut, fromWorker] = [0, 0];
  const accept = (result) => {
    results.push(result);
    return !result.isWorker || ++fromWorker < 5;
  };
  await pool.work({ next: () => handedOut++, accept }).finally(() => pool.close());
  return results;
}

test('the calling thread works on while a worker starts, and all results come in order', async () => {
  const results = await resultsWith('(task) => ({ task, isWorker: true })');
  expect(results.map(({ task }) => task)).toEqual([...results.keys()]);
  expect(results[0].isWorker).toBeUndefined();
  expect(results.filter(({ isWorker }) => isWorker)).toHaveLength(5);
});

test('a worker that ends with a task in reserve ends the work', async () => {
  await expect(resultsWith('() => process.exit()')).rejects.toThrow('a worker was ended before it had finished');
});
