import type { Costs } from '../simulate/costs/measure';
import { lookUp } from '../support/by-name';
import type { Facts } from './evidence';
import { runPage } from './html/run-page';
import type { Passage, Tone } from './html/view';
import { linePlot } from './plot';
import { table } from './terminal';

/** How one contender did. */
export interface ContenderResult extends Costs {
  readonly name: string;
  readonly verdict: Tone;
  readonly level: string;
  readonly settings: Facts;
  readonly caveats: readonly string[];
  /** How many the verdict covers. */
  readonly seeds: number;
  /** A probe that was never reached is left out. */
  readonly probesPerCommit: Readonly<Record<string, number>>;
  readonly contention: readonly (Costs & { readonly clients: number; readonly keys: number })[];
}

interface Figure {
  readonly field: keyof Costs;
  readonly title: string;
  readonly unit: string;
  readonly decimals: number;
  readonly scale?: number;
}

const FIGURES: readonly Figure[] = [
  { field: 'abortRate', title: 'Abort rate', unit: '%', decimals: 1, scale: 100 },
  { field: 'medianLatencyMs', title: 'Commit latency, median', unit: 'ms', decimals: 1 },
  { field: 'p99LatencyMs', title: 'Commit latency, 99th percentile', unit: 'ms', decimals: 1 },
  { field: 'roundTripsPerCommit', title: 'Round trips in commit', unit: '', decimals: 2 },
  { field: 'roundTripsPerTransaction', title: 'Round trips from begin', unit: '', decimals: 2 },
  { field: 'messagesPerCommit', title: 'Messages per commit', unit: '', decimals: 1 },
  { field: 'storageWritesPerCommit', title: 'Storage writes per commit', unit: '', decimals: 2 },
];

/** A probe that no contender reaches this often for each commit is no cost, and is left to the JSON. */
const RAREST_PROBE = 0.01;

function valueIn(costs: Costs, { field, scale = 1 }: Figure): number {
  return (costs[field] ?? Number.NaN) * scale;
}

/** Each figure but the first contender's comes with its change from that one. */
function cellsOf(values: readonly (number | undefined)[], { decimals, unit }: Pick<Figure, 'decimals' | 'unit'>) {
  return values.map((value) => {
    // A model that has no such probe saves nothing by never reaching it, so this is not shown as a change.
    if (value === undefined) return 'not reached';
    if (Number.isNaN(value)) return '-';
    const change = Math.round((value / (values[0] ?? Number.NaN) - 1) * 100);
    const against = Number.isFinite(change) && change !== 0 ? ` (${change > 0 ? '+' : ''}${change}%)` : '';
    return `${value.toFixed(decimals)} ${unit}`.trimEnd() + against;
  });
}

/** A contender to a column. */
function rowsOf(contenders: readonly ContenderResult[]): string[][] {
  const valuesOf = (figure: Figure): number[] => contenders.map((contender) => valueIn(contender, figure));
  const probes = [...new Set(contenders.flatMap(({ probesPerCommit }) => Object.keys(probesPerCommit)))].sort();
  const ratesOf = (probe: string): (number | undefined)[] =>
    contenders.map(({ probesPerCommit, committed }) => (committed > 0 ? lookUp(probesPerCommit, probe) : Number.NaN));
  return [
    ['', ...contenders.map(({ name }) => name)],
    ['Verdict', ...contenders.map(({ verdict }) => verdict)],
    ['Level', ...contenders.map(({ level }) => level)],
    ...FIGURES.map((figure) => [figure.title, ...cellsOf(valuesOf(figure), figure)]),
    ...probes
      .filter((probe) => ratesOf(probe).some((rate = 0) => rate >= RAREST_PROBE))
      .map((probe) => [`Probe per commit: ${probe}`, ...cellsOf(ratesOf(probe), { decimals: 3, unit: '' })]),
  ];
}

function settingRows(contenders: readonly ContenderResult[]): string[][] {
  return [...new Set(contenders.flatMap(({ settings }) => Object.keys(settings)))].map((name) => [
    name,
    ...contenders.map(({ settings }) => `${lookUp(settings, name) ?? '-'}`),
  ]);
}

function caveatsOf(contenders: readonly ContenderResult[]): string[] {
  return contenders.flatMap(({ name, verdict, caveats }) =>
    verdict === 'fail' ? [] : caveats.map((each) => `${name}: ${each}`),
  );
}

export function showComparison(contenders: readonly ContenderResult[]): string {
  return [table(rowsOf(contenders)), '', ...caveatsOf(contenders)].join('\n').trimEnd();
}

function plotsOf(contenders: readonly ContenderResult[]): Passage[] {
  const [{ contention }] = contenders;
  if (contention.length === 0) return [];
  const ticks = contention.map(({ clients }) => clients);
  const plots = FIGURES.map((figure) =>
    linePlot({
      title: figure.title,
      x: { label: `clients on ${contention[0].keys} keys`, log: true, ticks },
      y: { label: figure.unit === 'ms' ? 'simulated ms' : figure.unit || 'mean' },
      series: contenders.map(({ name, contention }) => ({
        name,
        points: contention.map((point) => [point.clients, valueIn(point, figure)]),
      })),
    }),
  );
  return [{ kind: 'figure', html: plots.join('') }];
}

export function comparisonPage(
  contenders: readonly ContenderResult[],
  heading: { readonly verdict: string; readonly tone: Tone; readonly command: string },
  notes: readonly string[],
): string {
  const [header, ...rows] = rowsOf(contenders);
  const paragraphs = [...notes, ...caveatsOf(contenders)].map((text): Passage => ({ kind: 'paragraph', text }));
  return runPage({
    ...heading,
    title: contenders.map(({ name }) => name).join(' against '),
    runs: [],
    before: [
      { kind: 'table', header, rows },
      ...paragraphs,
      ...plotsOf(contenders),
      { kind: 'table', header: ['Setting', ...header.slice(1)], rows: settingRows(contenders) },
    ],
  });
}
