import { expect, test } from 'vitest';
import { percolator } from '../../models/percolator';
import { runUnderLoad } from '../../src/scripting';

/** When each of some simultaneous single-key writes ends. A row operation takes 10 ms, and a hop 1 ms. */
function endsOf(keys, tablets) {
  const ends = [];
  const { utilisation } = runUnderLoad(
    { model: percolator, settings: { tablets }, transactions: keys.map((key) => `w ${key}`) },
    {
      duration: 0,
      latency: 1,
      serviceTime: (_, role) => (role === 'tablet' ? 10 : 0),
      onEnd: (_, now) => ends.push(now) === keys.length,
    },
  );
  return { ends, utilisation };
}

test('a lone transaction takes its four round trips and two row operations', () => {
  expect(endsOf(['a'], 1)).toEqual({ ends: [28], utilisation: 20 / 28 });
});

test('requests queue at one tablet, and not at two', () => {
  expect(endsOf(['a', 'b'], 1).ends).toEqual([34, 44]);
  expect(endsOf(['a', 'b'], 2).ends).toEqual([28, 28]);
});
