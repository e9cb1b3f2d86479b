import { HistoryError } from '../../history/jepsen/error';
import type { RecordedHistory } from '../../history/jepsen/read';
import { canonicalLevel, DISTINCT_LEVELS, type DistinctLevel, LEVELS, type Level } from '../../history/levels';
import { Coverage } from './coverage';
import { checkEveryLevel } from './every-level';
import { checkIsolation } from './isolation';
import { type LevelResult, OrderComparison, OUT_OF_STEPS } from './other-orders';

export const DEFAULT_LEVEL: Level = 'snapshot-isolation';

/** Programs may take `levels[]` by position, so the first five stay where they were released. */
const LISTED_LEVELS = new Set<DistinctLevel>([
  'read-committed',
  'snapshot-isolation',
  'strong-snapshot-isolation',
  'serializable',
  'strict-serializable',
  ...DISTINCT_LEVELS,
]);

export interface RecordingOptions {
  /** Without one, every level is judged, and `DEFAULT_LEVEL` decides. */
  readonly level?: Level;
  readonly searchBudget?: number;
  /** Spares the work of the levels that do not decide. The warnings stay the same. */
  readonly decidingOnly?: boolean;
}

/** The inherited fields are those of the level that decides the exit status. */
export interface RecordingResult extends LevelResult {
  readonly levels: readonly LevelResult[];
  /** All that limits the verdicts, the reasons included. */
  readonly warnings: readonly string[];
}

/** Judges a history that was read from a file. `name` is for messages. */
export function judgeRecording(history: RecordedHistory, name: string, options: RecordingOptions): RecordingResult {
  const coverage = new Coverage(history);
  const byLines = judgeLevels(history, name, options).map((result): LevelResult => {
    if (result.verdict === 'fail') return result;
    const reason = result.verdict === 'pass' ? coverage.whyInconclusive(result.level) : OUT_OF_STEPS;
    return reason === undefined ? result : { ...result, verdict: 'inconclusive', reason };
  });
  const comparisons = history.otherOrders.map((order) => new OrderComparison(history, order, options));
  const strongestFirst = byLines.toSorted((a, b) => LEVELS.indexOf(b.level) - LEVELS.indexOf(a.level));
  const agreed = strongestFirst.map((result) => comparisons.reduce((soFar, other) => other.confirm(soFar), result));
  const levels = byLines.map(({ level }) => agreed.find((result) => result.level === level)!);
  const deciding = levels.find(({ level }) => level === canonicalLevel(options.level ?? DEFAULT_LEVEL))!;
  const asked = options.level === undefined ? DISTINCT_LEVELS : [deciding.level];
  const warnings = new Set([
    ...asked.flatMap((level) => coverage.whyInconclusive(level) ?? coverage.missingInvocations(level) ?? []),
    ...levels.flatMap(({ reason }) => reason ?? []),
    ...comparisons.flatMap(({ warnings }) => [...warnings]),
    ...history.warnings,
    ...(deciding.verdict === 'pass' ? coverage.limits(deciding.level) : []),
    ...initialValueHint(history, deciding),
  ]);
  return { ...deciding, levels, warnings: [...warnings] };
}

/** The commonest cause of a value that nobody wrote is a table that was filled before the recording began. */
function initialValueHint({ workload, transactions }: RecordedHistory, { anomalies }: LevelResult): string[] {
  const garbage = anomalies.find(({ type }) => type === 'garbage-read');
  if (workload !== 'rw-register' || garbage?.about === undefined) return [];
  const { key, values } = garbage.about;
  const { operations } = transactions[garbage.transactions[0]];
  if (operations.some((one) => one.key === key && one.kind === 'read' && one.initial !== undefined)) return [];
  return [`Keys are taken to start at nil. If they all start at ${values[0]}, give that as --initial-value.`];
}

function judgeLevels({ transactions, lines }: RecordedHistory, name: string, options: RecordingOptions): LevelResult[] {
  const { decidingOnly, level = decidingOnly ? DEFAULT_LEVEL : undefined } = options;
  try {
    if (level !== undefined) return [{ level: canonicalLevel(level), ...checkIsolation(transactions, level, options) }];
    const results = checkEveryLevel(transactions, options);
    return [...LISTED_LEVELS].map((each) => ({ level: each, ...results[each] }));
  } catch (error) {
    if (!(error instanceof HistoryError)) throw error;
    const [first, second] = error.transactions.map((index) => lines[index]).sort((a, b) => a - b);
    throw new HistoryError(`${name}:${second}: ${error.message} (first on line ${first})`);
  }
}
