import { excerptsOf } from '../check/graph/excerpt';
import type { Anomaly } from '../check/graph/isolation';
import { DEFAULT_LEVEL, judgeRecording, type RecordingOptions } from '../check/graph/recording';
import { HistoryError } from '../history/jepsen/error';
import { displayName, type LoadedHistory, loadHistory, type ReadOptions, STANDARD_INPUT } from '../history/jepsen/read';
import { formatHistory } from '../history/jepsen/write';
import { canonicalLevel, LEVELS } from '../history/levels';
import { type HistoryReport, renderHistoryReport, reportAnomaly, weakestFirst } from '../report/anomalies';
import { cyclePage } from '../report/html/cycle-page';
import { judge, unknown } from '../support/verdict';
import { plural, shellWord } from '../support/words';
import { CheckFolder } from './check-folder';
import type { Io } from './io';

export { DEFAULT_LEVEL, LEVELS };

export type CheckFilesOptions = RecordingOptions & ReadOptions;

/** The `check` command. No paths means standard input. An unreadable file costs the others nothing. */
export async function checkFiles(paths: readonly string[], options: CheckFilesOptions, io: Io) {
  const files: HistoryReport[] = [];
  const errors: { file: string; message: string }[] = [];
  const folder = new CheckFolder(io, paths);
  for (const file of paths.length > 0 ? paths : [STANDARD_INPUT]) {
    try {
      const report = checkHistory(file, await loadHistory(file, options), options, io, folder);
      files.push(report);
      const { verdict } = judge([...files, unknown('interrupted')]);
      const added = { report, text: renderHistoryReport(report) };
      io.soFar({ verdict }, `interrupted after ${plural(files.length, 'file')}.`, added);
    } catch (error) {
      if (!(error instanceof HistoryError)) throw error;
      errors.push({ file, message: error.message });
    }
  }
  const { verdict } = judge([...files, ...errors.map(({ message }) => unknown(message))]);
  const warnings = files.flatMap(({ file, warnings }) =>
    warnings.map((text) => (paths.length > 1 ? `${displayName(file)}: ${text}` : text)),
  );
  return { verdict, level: canonicalLevel(options.level ?? DEFAULT_LEVEL), files, errors, warnings };
}

/** Judges a history that has been read, and writes its witnesses and its page, named after `file`. */
export function checkHistory(
  file: string,
  history: LoadedHistory,
  options: CheckFilesOptions,
  io: Io,
  folder = new CheckFolder(io, [file]),
): HistoryReport {
  const { transactions, literals } = history;
  const result = judgeRecording(history, displayName(file), options);
  if (io.writesFiles) folder.removeEarlierResults(file, history.digest);
  // Levels often share an anomaly; its witness is written once.
  const identity = ({ type, transactions: members }: Anomaly): string => `${type} ${members}`;
  const all = result.levels.flatMap(({ anomalies }) => anomalies);
  const distinct = [...new Map(all.map((anomaly) => [identity(anomaly), anomaly])).values()];
  const witnesses = distinct.map((anomaly) => anomaly.transactions);
  const excerpts = io.writesFiles ? excerptsOf(transactions, witnesses) : [];
  const reported = new Map(
    distinct.map((anomaly, index) => {
      const text = (): string => formatHistory(excerpts[index], 'edn', { keepLabels: true, literals });
      return [identity(anomaly), reportAnomaly(anomaly, history, folder.saveWitness(file, anomaly.type, text) ?? '')];
    }),
  );
  const levels = result.levels.map(({ anomalies, ...rest }) => ({
    ...rest,
    anomalies: anomalies.map((anomaly) => reported.get(identity(anomaly))!),
  }));
  const report: HistoryReport = {
    file,
    workload: history.workload ?? null,
    transactions: transactions.length,
    committed: transactions.reduce((count, { outcome }) => count + Number(outcome === 'committed'), 0),
    ...levels.find(({ level }) => level === result.level)!,
    levels,
    warnings: result.warnings,
  };
  // The page links to every witness.
  if (distinct.length === 0 || [...reported.values()].some(({ witness }) => witness === '')) return report;
  const sorted = { ...report, levels: weakestFirst(levels) };
  const circumstances = { checkedAt: new Date().toISOString(), warnings: report.warnings };
  const page = folder.savePage(file, history.digest, (path) =>
    cyclePage(sorted, displayName(file), commandFor(file, options), path, circumstances),
  );
  return page === undefined ? report : { ...report, report: page };
}

function commandFor(file: string, { level, initialValue, searchBudget }: CheckFilesOptions): string {
  const flags = Object.entries({ level, 'initial-value': initialValue, 'search-budget': searchBudget });
  const words = flags.flatMap(([name, value]) => (value == null ? [] : [`--${name}`, String(value)]));
  return ['percolab', 'check', file, ...words].map(shellWord).join(' ');
}
