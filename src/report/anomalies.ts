import colors from 'picocolors';
import type { Anomaly, AnomalyEdge } from '../check/graph/anomaly';
import type { RecordedHistory } from '../history/jepsen/read';
import { LEVELS, type Level } from '../history/levels';
import type { Outcome } from '../history/observed';
import type { Verdict } from '../support/verdict';
import { grouped } from '../support/words';
import { evidenceOf, showOperations } from './operations';
import { notationLine, PAINT } from './terminal';

interface ReportedTransaction {
  readonly id: number;
  /** Where the transaction completes or, if it never does, where it is invoked. */
  readonly line: number;
  /** Missing if the file has only its completion. */
  readonly invocationLine?: number;
  readonly outcome: Outcome;
  readonly operations: string;
}

/** An anomaly that stands without its history: transactions are named by their labels. */
export interface ReportedAnomaly {
  readonly type: string;
  readonly message: string;
  readonly transactions: readonly ReportedTransaction[];
  /** `from` and `to` are labels. */
  readonly edges: Anomaly['edges'];
  /** The path of a history of these transactions alone. Empty if that file could not be written. */
  readonly witness: string;
}

export interface LevelReport {
  readonly level: Level;
  readonly verdict: Verdict;
  readonly anomalies: readonly ReportedAnomaly[];
  /** Why the verdict is `inconclusive`. */
  readonly reason?: string;
}

/** The inherited verdict and anomalies are those of the level that decides the exit status. */
export interface HistoryReport extends LevelReport {
  readonly file: string;
  readonly workload: string | null;
  readonly transactions: number;
  readonly committed: number;
  readonly levels: readonly LevelReport[];
  readonly warnings: readonly string[];
  /** The path of the history's page, if any level has an anomaly. */
  readonly report?: string;
}

const ROWS_SHOWN = 20;

export function reportAnomaly(anomaly: Anomaly, history: RecordedHistory, witness: string): ReportedAnomaly {
  const { transactions, lines, invocationLines } = history;
  const evidence = evidenceOf(anomaly, transactions);
  const sentenceOf = ({ kind, from, to, sentence }: AnomalyEdge): string => {
    if (kind !== 'realtime' && kind !== 'process') return sentence;
    const next =
      invocationLines[to] === 0 ? `completes on line ${lines[to]}` : `is invoked on line ${invocationLines[to]}`;
    return `${sentence} T${transactions[from].id} completes on line ${lines[from]}, and T${transactions[to].id} ${next}.`;
  };
  return {
    type: anomaly.type,
    message: anomaly.message,
    transactions: anomaly.transactions.map((index) => ({
      id: transactions[index].id,
      line: lines[index],
      invocationLine: invocationLines[index] || undefined,
      outcome: transactions[index].outcome,
      operations: showOperations(transactions[index], evidence),
    })),
    edges: anomaly.edges.map((edge) => ({
      ...edge,
      from: transactions[edge.from].id,
      to: transactions[edge.to].id,
      sentence: sentenceOf(edge),
    })),
    witness,
  };
}

export function weakestFirst(levels: readonly LevelReport[]): LevelReport[] {
  return levels.toSorted((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
}

export function renderHistoryReport(report: HistoryReport): string {
  const { file, workload, transactions, committed } = report;
  const levels = weakestFirst(report.levels);
  const noun = `${workload === null ? '' : `${workload} `}transaction${transactions === 1 ? '' : 's'}`;
  const lines = [`${colors.bold(file)}: ${grouped(transactions)} ${noun}, ${grouped(committed)} committed`];
  const width = Math.max(...levels.map(({ level }) => level.length));
  for (const { level, verdict, anomalies } of levels) {
    const detail = anomalies.map(({ type }) => type).join(', ');
    lines.push(`  ${level.padEnd(width)}  ${PAINT[verdict](verdict)}  ${detail}`.trimEnd());
  }
  lines.push(...report.warnings.map((text) => `  ${colors.yellow('warning:')} ${text}`));
  const told = new Set<string>();
  const shown: ReportedAnomaly[] = [];
  for (const anomaly of [report, ...levels].flatMap(({ anomalies }) => anomalies)) {
    // The order of a process is also real time, so one cycle can go by two names.
    const cycle = `${anomaly.type.replace(/-(process|realtime)$/, '-')} ${anomaly.transactions.map(({ id }) => id).sort()}`;
    if (!told.has(anomaly.type) && !told.has(cycle)) shown.push(anomaly);
    told.add(anomaly.type).add(cycle);
  }
  for (const anomaly of shown) lines.push('', ...renderAnomaly(anomaly));
  if (report.report) lines.push('', `  ${colors.dim('page:')} ${report.report}`);
  const rows = shown.flatMap(({ transactions }) => transactions.slice(0, ROWS_SHOWN));
  for (const line of notationLine(rows.map(({ operations }) => operations).join('\n'))) lines.push('', line);
  return lines.join('\n');
}

function renderAnomaly({ type, message, transactions, edges, witness }: ReportedAnomaly): string[] {
  const labels = transactions.map(({ id, line, invocationLine = line, outcome }) => {
    const place = invocationLine === line ? `line ${line}` : `lines ${invocationLine}-${line}`;
    return `T${id} (${place}${outcome === 'committed' ? '' : `, ${outcome}`})`;
  });
  const width = labels.reduce((widest, { length }) => Math.max(widest, length), 0);
  return [
    `  ${colors.red(colors.bold(type))}: ${message}`,
    ...firstRows(transactions.map(({ operations }, i) => `    ${colors.dim(labels[i].padEnd(width))}  ${operations}`)),
    ...firstRows(edges.map(({ kind, sentence }, i) => `    ${i + 1}. ${sentence} ${colors.dim(`[${kind}]`)}`)),
    ...(witness === '' ? [] : [`    ${colors.dim('witness:')} ${witness}`]),
  ];
}

function firstRows(rows: readonly string[]): readonly string[] {
  const more = rows.length - ROWS_SHOWN;
  return more > 0 ? [...rows.slice(0, ROWS_SHOWN), `    … and ${more} more`] : rows;
}
