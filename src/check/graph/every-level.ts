import { LEVELS, type Level } from '../../history/levels';
import type { ObservedTransaction } from '../../history/observed';
import { checkIsolation, type IsolationOptions, type IsolationResult } from './isolation';

const NEXT_STRONGER: Readonly<Record<Level, readonly Level[]>> = {
  'read-committed': ['snapshot-isolation'],
  'snapshot-isolation': ['strong-snapshot-isolation', 'serializable'],
  'strong-snapshot-isolation': ['strict-serializable'],
  serializable: ['strict-serializable'],
  'strict-serializable': [],
};

/** The result at every level. A pass settles the weaker levels, and a failure any stronger one left inconclusive. */
export function checkEveryLevel(
  transactions: readonly ObservedTransaction[],
  options?: IsolationOptions,
): Record<Level, IsolationResult> {
  const results = {} as Record<Level, IsolationResult>;
  for (const level of LEVELS.toReversed()) {
    const passed = NEXT_STRONGER[level].map((stronger) => results[stronger]).find(({ verdict }) => verdict === 'pass');
    results[level] = passed ?? checkIsolation(transactions, level, options);
  }
  for (const level of LEVELS) {
    if (results[level].verdict !== 'fail') continue;
    for (const stronger of NEXT_STRONGER[level]) {
      if (results[stronger].verdict === 'inconclusive') results[stronger] = results[level];
    }
  }
  return results;
}
