import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decide } from '../../../src/check/graph/decide';
import { withoutDirtyElements } from '../../../src/check/graph/dirty-reads';
import { checkEveryLevel } from '../../../src/check/graph/every-level';
import { excerptsOf } from '../../../src/check/graph/excerpt';
import { checkIsolation } from '../../../src/check/graph/isolation';
import { indexByKey } from '../../../src/check/graph/keys';
import { DISTINCT_LEVELS, implies, rulesOf } from '../../../src/history/levels';
import { sized } from '../../effort';
import { histories } from './histories';
import { holdsByBruteForce } from './oracle';

const numRuns = Number(process.env.PROPERTY_RUNS ?? sized(150, 300));

describe.each(['list-append', 'rw-register'])('%s', (workload) => {
  test.each(DISTINCT_LEVELS)(
    'agrees with brute force at %s, whatever the hint, and each witness fails alone',
    (level) => {
      const verdicts = { pass: 0, fail: 0 };
      const property = fc.property(histories(workload), fc.nat(), (history, salt) => {
        const { verdict, anomalies } = checkIsolation(history, level);
        expect(verdict).toBe(holdsByBruteForce(history, level) ? 'pass' : 'fail');
        expect(checkIsolation(history, level, { orderHint: (i) => (salt >> (2 * i)) % 4 }).verdict).toBe(verdict);
        // Small histories never reach inference and restarts by themselves.
        const judged = level === 'read-uncommitted' ? withoutDirtyElements(history) : history;
        const { outcome } = decide(indexByKey(judged), rulesOf(level), { steps: 1e6 });
        expect(outcome).toBe(verdict === 'pass' ? 'ordered' : 'impossible');
        expect(anomalies.length > 0).toBe(verdict === 'fail');
        expect(JSON.stringify(anomalies)).not.toContain('undefined');
        const witnesses = anomalies.map(({ transactions }) => transactions);
        const holding = excerptsOf(history, witnesses).map((excerpt) => holdsByBruteForce(excerpt, level));
        expect(holding).toEqual(anomalies.map(() => false));
        verdicts[verdict]++;
      });
      fc.assert(property, { seed: 1, numRuns });
      expect(Math.min(verdicts.pass, verdicts.fail)).toBeGreaterThan(
        numRuns / (level === 'read-uncommitted' ? 30 : 10),
      );
    },
  );

  test('judged together, the levels get the same verdicts, and none passes where one that it implies fails', () => {
    const property = fc.property(histories(workload), (history) => {
      const results = checkEveryLevel(history);
      const kept = DISTINCT_LEVELS.filter((level) => holdsByBruteForce(history, level));
      expect(DISTINCT_LEVELS.filter((level) => results[level].verdict === 'pass')).toEqual(kept);
      expect(DISTINCT_LEVELS.filter((level) => kept.some((stronger) => implies(stronger, level)))).toEqual(kept);
    });
    fc.assert(property, { seed: 2, numRuns });
  });
});
