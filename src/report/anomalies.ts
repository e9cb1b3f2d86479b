import colors from 'picocolors';
import type { Anomaly, IsolationResult } from '../check/graph/isolation';
import { showValue } from '../check/graph/sentences';
import type { Level } from '../history/levels';
import type { Atom, ObservedOperation, ObservedTransaction, Outcome } from '../history/observed';

type Verdict = IsolationResult['verdict'];

/** An anomaly that stands without its history: transactions are named by their labels. */
export interface ReportedAnomaly {
  readonly type: string;
  readonly message: string;
  readonly transactions: readonly { id: number; line: number; outcome: Outcome; operations: string }[];
  /** `from` and `to` are labels. */
  readonly edges: Anomaly['edges'];
  /** The path of a history of these transactions alone. */
  readonly witness: string;
}

export interface LevelReport {
  readonly level: Level;
  readonly verdict: Verdict;
  readonly anomalies: readonly ReportedAnomaly[];
}

/** Its own verdict and anomalies are those of the level that decides the exit status. */
export interface HistoryReport extends LevelReport {
  readonly file: string;
  readonly workload: string | null;
  readonly transactions: number;
  readonly committed: number;
  readonly levels: readonly LevelReport[];
  /** The path of its page, if any level has an anomaly. */
  readonly report?: string;
}

const OPERATIONS_SHOWN = 10;
const ROWS_SHOWN = 20;
const PAINT = { pass: colors.green, fail: colors.red, inconclusive: colors.yellow } as const;

export function reportAnomaly(
  anomaly: Anomaly,
  history: readonly ObservedTransaction[],
  lines: readonly number[],
  witness: string,
): ReportedAnomaly {
  const keys = new Set(anomaly.edges.map(({ key }) => key));
  return {
    type: anomaly.type,
    message: anomaly.message,
    transactions: anomaly.transactions.map((index) => {
      const { id, outcome } = history[index];
      return { id, line: lines[index], outcome, operations: showOperations(history[index], keys) };
    }),
    edges: anomaly.edges.map((edge) => ({ ...edge, from: history[edge.from].id, to: history[edge.to].id })),
    witness,
  };
}

/** Of a long transaction, the operations on the keys that matter. */
function showOperations({ operations, outcome }: ObservedTransaction, keys: ReadonlySet<Atom | undefined>): string {
  const relevant = operations.length > OPERATIONS_SHOWN ? operations.filter(({ key }) => keys.has(key)) : [];
  const shown = (relevant.length > 0 ? relevant : operations).slice(0, OPERATIONS_SHOWN);
  const show = (operation: ObservedOperation): string => {
    const { kind, key } = operation;
    if (kind === 'append' || kind === 'write') return `${kind} ${key} ${operation.value}`;
    if (outcome !== 'committed') return `read ${key}`;
    return `read ${key} ${showValue(kind === 'read' ? operation.value : operation.values)}`;
  };
  return [...shown.map(show), ...(shown.length < operations.length ? ['…'] : [])].join(', ');
}

export function renderHistoryReport(report: HistoryReport): string {
  const { file, workload, transactions, committed, levels } = report;
  const count = (number: number): string => number.toLocaleString('en-US');
  const noun = `${workload === null ? '' : `${workload} `}transaction${transactions === 1 ? '' : 's'}`;
  const lines = [`${colors.bold(file)}: ${count(transactions)} ${noun}, ${count(committed)} committed`];
  const width = Math.max(...levels.map(({ level }) => level.length));
  for (const { level, verdict, anomalies } of levels) {
    const detail =
      verdict === 'inconclusive'
        ? 'the search for an order of writes ran out of steps; raise --search-budget'
        : anomalies.map(({ type }) => type).join(', ');
    lines.push(`  ${level.padEnd(width)}  ${PAINT[verdict](verdict)}  ${detail}`.trimEnd());
  }
  if (committed === 0) lines.push('  No transaction committed, so a pass says nothing about the database.');
  const told = new Set<string>();
  for (const anomaly of [report, ...levels].flatMap(({ anomalies }) => anomalies)) {
    if (!told.has(anomaly.type)) lines.push('', ...renderAnomaly(anomaly));
    told.add(anomaly.type);
  }
  if (report.report) lines.push('', `  ${colors.dim('page:')} ${report.report}`);
  return lines.join('\n');
}

function renderAnomaly({ type, message, transactions, edges, witness }: ReportedAnomaly): string[] {
  const labels = transactions.map(
    ({ id, line, outcome }) => `T${id} (line ${line}${outcome === 'committed' ? '' : `, ${outcome}`})`,
  );
  const width = labels.reduce((widest, { length }) => Math.max(widest, length), 0);
  return [
    `  ${colors.red(colors.bold(type))}: ${message}`,
    ...firstRows(transactions.map(({ operations }, i) => `    ${colors.dim(labels[i].padEnd(width))}  ${operations}`)),
    ...firstRows(edges.map(({ kind, sentence }, i) => `    ${i + 1}. ${sentence} ${colors.dim(`[${kind}]`)}`)),
    `    ${colors.dim('witness:')} ${witness}`,
  ];
}

function firstRows(rows: readonly string[]): readonly string[] {
  return rows.length <= ROWS_SHOWN
    ? rows
    : [...rows.slice(0, ROWS_SHOWN), `    … and ${rows.length - ROWS_SHOWN} more`];
}
