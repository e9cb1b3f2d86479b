import type { Draw, Operation, Workload } from '../../src/modelling';

const MAX_SCAN_KEYS = 4;

function operation({ random, keys, key, lockingReads }: Draw, writeShare: number): Operation {
  if (random.chance(writeShare)) return { op: random.chance(0.15) ? 'd' : 'w', key: key() };
  const kind = random.fraction();
  if (kind < 0.8) return { op: lockingReads && kind < 0.15 ? 'l' : 'r', key: key() };
  const first = random.below(keys.length);
  return { op: 's', key: keys[first], to: keys[Math.min(keys.length - 1, first + random.below(MAX_SCAN_KEYS))] };
}

export const registers: Workload = {
  name: 'registers',
  summary: 'reads, blind writes, deletes, range scans and, where the model has them, locking reads',
  transaction(draw) {
    const { random } = draw;
    const writeShare = random.pick([0, 0.5, 0.5, 1]);
    const operations: Operation[] = [];
    for (let count = random.between(1, 4); count > 0; count--) operations.push(operation(draw, writeShare));
    if (random.chance(0.03)) operations.push({ op: 'abort' });
    return operations;
  },
};
