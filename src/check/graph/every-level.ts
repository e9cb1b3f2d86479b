import { covers, DISTINCT_LEVELS, type DistinctLevel, rulesOf } from '../../history/levels';
import type { ObservedTransaction } from '../../history/observed';
import { oneOfEachType } from './anomaly';
import { checkIndexed, type IsolationOptions, type IsolationResult } from './isolation';
import { indexByKey } from './keys';

/** These are judged even if a weaker level has failed, so that each lists all the anomalies that it forbids. */
const MAIN_LEVELS: readonly DistinctLevel[] = [
  'strict-serializable',
  'serializable',
  'strong-snapshot-isolation',
  'snapshot-isolation',
  'read-committed',
];

/** The result at every level. A pass settles the weaker levels, and a failure the stronger ones that are left open. */
export function checkEveryLevel(
  transactions: readonly ObservedTransaction[],
  options?: IsolationOptions,
): Record<DistinctLevel, IsolationResult> {
  const history = indexByKey(transactions);
  const results: Partial<Record<DistinctLevel, IsolationResult>> = {};
  const impliedPass = (level: DistinctLevel): IsolationResult | undefined => {
    const stronger = DISTINCT_LEVELS.filter((other) => covers(rulesOf(other), rulesOf(level)));
    return stronger.map((other) => results[other]).find((result) => result?.verdict === 'pass');
  };
  const implied = (level: DistinctLevel): IsolationResult | undefined => {
    const weaker = DISTINCT_LEVELS.filter((other) => covers(rulesOf(level), rulesOf(other)));
    const anomalies = oneOfEachType(weaker.flatMap((other) => results[other]?.anomalies ?? []));
    return impliedPass(level) ?? (anomalies.length > 0 ? { verdict: 'fail', anomalies } : undefined);
  };
  for (const level of MAIN_LEVELS) results[level] = impliedPass(level) ?? checkIndexed(history, level, options);
  results['repeatable-read'] = results.serializable;
  for (const level of DISTINCT_LEVELS) results[level] ??= implied(level) ?? checkIndexed(history, level, options);
  for (const level of DISTINCT_LEVELS)
    if (results[level]!.verdict === 'inconclusive') results[level] = implied(level) ?? results[level];
  return results as Record<DistinctLevel, IsolationResult>;
}
