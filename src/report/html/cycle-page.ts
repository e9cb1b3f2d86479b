import type { HistoryReport, LevelReport, ReportedAnomaly } from '../anomalies';
import { anomalyTerm, cycle } from './cycle';
import { cycleView } from './cycle-layout';
import { documentOf, linkFrom } from './document';
import { badge, legend, panel, type Tag, table, tableRow, tag, titled, wide } from './tags';

interface Circumstances {
  /** In ISO 8601. */
  readonly checkedAt?: string;
  readonly warnings?: readonly string[];
}

/** The page of a recorded history that breaks some level. `path` is where the page will be written. */
export function cyclePage(
  report: HistoryReport,
  name: string,
  command: string,
  path: string,
  { checkedAt, warnings = [] }: Circumstances = {},
): string {
  const { level, verdict, levels } = report;
  const distinct = new Map([report, ...levels].flatMap(({ anomalies }) => anomalies.map((one) => [one.witness, one])));
  const weakestBroken = levels.find((each) => each.verdict === 'fail')?.level;
  const sentences = {
    fail: `The history breaks ${level}.`,
    pass: `The history keeps ${level}, but breaks ${weakestBroken}.`,
    inconclusive: `The history is inconclusive at ${level}, and breaks ${weakestBroken}.`,
  };
  return documentOf({
    title: name,
    tone: verdict,
    verdict: sentences[verdict],
    notes: [...warnings, ...(checkedAt ? [`Checked on ${new Date(checkedAt).toUTCString()}.`] : [])],
    command,
    content: [
      [...distinct.values()].map((anomaly) => anomalyPanel(anomaly, path)),
      panel('levels', 'Levels', wide(table(['level', 'verdict', 'anomalies'], levels.map(levelRow)))),
    ],
  });
}

function levelRow({ level, verdict, anomalies }: LevelReport): Tag {
  return tableRow(level, [tag('td', {}, badge(verdict)), tag('td', {}, anomalies.map(({ type }) => type).join(', '))]);
}

function anomalyPanel({ type, message, witness, transactions, edges }: ReportedAnomaly, path: string): Tag {
  const view = cycleView(
    edges.map((edge) => ({ ...edge, from: `T${edge.from}`, to: `T${edge.to}`, key: edge.key?.toString() })),
  );
  const rows = transactions.map(({ id, line, outcome, operations }) => {
    const cells = [line, outcome, tag('code', {}, operations)].map((cell) => tag('td', {}, cell));
    const ownEdges = edges.flatMap(({ from, to }, index) => (from === id || to === id ? index : []));
    return tableRow(tag('b', {}, `T${id}`), cells, { 'data-edges': ownEdges.join(' ') });
  });
  return panel(
    'anomaly',
    titled(type, view && 'choose an edge to mark its transactions'),
    tag('p', {}, message),
    view ? cycle({ ...view, type }) : anomalyTerm(type) && legend([anomalyTerm(type)]),
    wide(table(['transaction', 'line', 'outcome', 'operations'], rows)),
    tag('p', { class: 'note' }, 'These transactions alone, as a history: ', linkFrom(path, witness, witness)),
  );
}
