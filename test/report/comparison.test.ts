import { expect, test } from 'vitest';
import { showComparison } from '../../src/report/comparison';

test('a probe that a contender never reaches, as when its model has none, is no saving', () => {
  const contenders = [{ fsync: 2 }, {}, { fsync: 1, wound: 0.5 }].map((probesPerCommit, at) => {
    return { name: `model-${at}`, verdict: 'pass', level: 'serializable', caveats: [], committed: 9, probesPerCommit };
  });
  const text = showComparison(contenders);
  expect(text).toMatch(/fsync +2\.000 +not reached +1\.000 \(-50%\)$/m);
  expect(text).toMatch(/wound +not reached +not reached +0\.500$/m);
});
