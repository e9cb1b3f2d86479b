import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { excerptsOf } from '../../../src/check/graph/excerpt';
import { checkIsolation } from '../../../src/check/graph/isolation';
import { parseHistory } from '../../../src/history/jepsen/read';
import { formatHistory } from '../../../src/history/jepsen/write';
import { ROOT } from '../../cli';

const FOLDER = process.env.RECORDED_HISTORIES ?? join(ROOT, '../shared/histories');

test('recorded histories get their known verdicts, and each witness fails as a file of its own', ({ skip }) => {
  skip(!existsSync(join(FOLDER, 'expected.tsv')), `there are no recorded histories in ${FOLDER}`);
  const [, ...rows] = readFileSync(join(FOLDER, 'expected.tsv'), 'utf8').trimEnd().split('\n');
  expect(rows.length).toBeGreaterThan(0);
  const histories = new Map();
  for (const row of rows) {
    const [file, , level, expected, names] = row.split('\t');
    if (!histories.has(file)) histories.set(file, parseHistory(readFileSync(join(FOLDER, file)), file));
    const { transactions, literals } = histories.get(file);
    const { verdict, anomalies } = checkIsolation(transactions, level);
    expect.soft(verdict, row).toBe(expected === 'valid' ? 'pass' : 'fail');
    const types = anomalies.map(({ type }) => type);
    if (names)
      expect
        .soft(
          types.some((type) => names.split(',').includes(type)),
          `${row}: ${types}`,
        )
        .toBe(true);
    for (const excerpt of excerptsOf(
      transactions,
      anomalies.map((anomaly) => anomaly.transactions),
    )) {
      const text = formatHistory(excerpt, 'edn', { keepLabels: true, literals });
      expect
        .soft(checkIsolation(parseHistory(Buffer.from(text), 'witness').transactions, level).verdict, text)
        .toBe('fail');
    }
  }
});
