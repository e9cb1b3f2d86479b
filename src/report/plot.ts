import { scaleLinear, scaleLog } from 'd3-scale';
import { element, type Markup } from './xml';

export interface Axis {
  readonly label: string;
  /** A linear axis always includes zero. A logarithmic one leaves out points at or below it. */
  readonly log?: boolean;
  /** Where the ticks go, if not at round numbers. */
  readonly ticks?: readonly number[];
  format?(value: number): string;
}

export type Point = readonly [x: number, y: number];

export interface Series {
  readonly name: string;
  /** Joined in this order. A point that is not finite is left out. */
  readonly points: readonly Point[];
}

export interface Plot {
  readonly title: string;
  readonly x: Axis;
  readonly y: Axis;
  readonly series: readonly Series[];
}

/** Narrow enough for its labels to be read on a phone. A wider page scales the plot up. */
const WIDTH = 380;
const SHOWN_WIDTH = 480;
const FRAME = { left: 72, right: WIDTH - 22, top: 40, bottom: 240 };
/** A series' name, a line at a time. */
const LEGEND_LINE = /\S.{0,41}(?=\s|$)|\S{42}/g;
const LEGEND_TOP = FRAME.bottom + 64;
const LEGEND_ROW = 18;

/** Each colour stands out against white and against black. Dashes and markers tell series apart without it. */
const COLOURS = ['#2f81d6', '#d55e00', '#009e73', '#c2609a', '#a58500', '#8571e0', '#808080'];
const DASHES = [undefined, '8 4', '2 4', '10 4 2 4', '14 6'];
const MARKERS = [
  'm-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0',
  'm-4-4h8v8h-8z',
  'm0-5l5 9h-10z',
  'm0-6l6 6-6 6-6-6z',
  'm-4-4l8 8m0-8l-8 8',
  'm0 5l5-9h-10z',
];

/** In a page the plot takes the page's text colour. Opened as a file, the plot follows the reader's theme. */
const STYLE = 'svg:root{color-scheme:light dark;color:CanvasText;background:Canvas}';

/** An `<svg>` element, to put in a page or to save as a file. */
export function linePlot({ title, x, y, series }: Plot): string {
  const shown = series.map(({ name, points }) => ({
    name,
    points: points.filter((point) => canShow(x, point[0]) && canShow(y, point[1])),
  }));
  const valuesOf = (coordinate: 0 | 1): number[] => shown.flatMap(({ points }) => points.map((at) => at[coordinate]));
  const across = fit(x, valuesOf(0), [FRAME.left, FRAME.right]);
  const up = fit(y, valuesOf(1), [FRAME.bottom, FRAME.top]);
  const legendAt = (index: number): number =>
    LEGEND_TOP + LEGEND_ROW * shown.slice(0, index).flatMap(({ name }) => linesOf(name)).length;
  const attributes = {
    xmlns: 'http://www.w3.org/2000/svg',
    class: 'plot',
    role: 'img',
    'aria-label': `${title}: ${y.label} against ${x.label}`,
    viewBox: `0 0 ${WIDTH} ${legendAt(shown.length)}`,
    width: SHOWN_WIDTH,
    style: 'max-width:100%;font:13px system-ui,sans-serif',
    fill: 'currentColor',
  };
  return element('svg', attributes, [
    element('style', {}, [STYLE]),
    element('text', { x: 6, y: 20, 'font-weight': 'bold', 'font-size': 15 }, [title]),
    ...drawAxes(across, up),
    ...shown.map((one, index) => drawSeries(one, index, legendAt(index), across, up)),
  ]).markup;
}

function linesOf(name: string): string[] {
  return name.match(LEGEND_LINE) ?? [''];
}

function canShow({ log }: Axis, value: number): boolean {
  return Number.isFinite(value) && (!log || value > 0);
}

/** An axis with a scale that covers its values. */
interface FittedAxis {
  readonly label: string;
  readonly ticks: readonly number[];
  place(value: number): number;
  format(value: number): string;
}

function fit(axis: Axis, values: readonly number[], pixels: [number, number]): FittedAxis {
  const given = axis.ticks?.filter((tick) => canShow(axis, tick));
  const covered = [...values, ...(given ?? []), ...(axis.log ? [] : [0])].sort((a, b) => a - b);
  const [low = 1] = covered;
  const high = covered.at(-1) ?? low;
  const scale = axis.log
    ? scaleLog([low, high > low ? high : low * 10], pixels)
    : scaleLinear([low, high > low ? high : low + 1], pixels);
  if (!given) scale.nice(5);
  // On a logarithmic scale, d3 thins out crowded ticks by giving them no label.
  const isLabelled = scale.tickFormat(5);
  return {
    label: axis.log ? `${axis.label} (log scale)` : axis.label,
    ticks: given ?? scale.ticks(5).filter((tick) => isLabelled(tick) !== ''),
    place: (value) => Math.round(scale(value) * 10) / 10,
    format: axis.format ?? formatNumber,
  };
}

function formatNumber(value: number): string {
  const notation = Math.abs(value) < 100_000 ? 'standard' : 'compact';
  return value.toLocaleString('en-US', { notation, maximumSignificantDigits: 5 });
}

function drawAxes(across: FittedAxis, up: FittedAxis): Markup[] {
  const { left, right, top, bottom } = FRAME;
  const centred = { 'text-anchor': 'middle' };
  const rule = (d: string, opacity: number): Markup =>
    element('path', { d, fill: 'none', stroke: 'currentColor', opacity });
  return [
    ...up.ticks.flatMap((tick) => [
      rule(`M${left} ${up.place(tick)}H${right}`, 0.15),
      element('text', { x: left - 8, y: up.place(tick), dy: 4, 'text-anchor': 'end' }, [up.format(tick)]),
    ]),
    ...across.ticks.flatMap((tick) => [
      rule(`M${across.place(tick)} ${bottom}v5`, 0.6),
      element('text', { x: across.place(tick), y: bottom + 20, ...centred }, [across.format(tick)]),
    ]),
    rule(`M${left} ${top}V${bottom}H${right}`, 0.6),
    element('text', { x: (left + right) / 2, y: bottom + 40, ...centred }, [across.label]),
    element('text', { transform: `translate(16 ${(top + bottom) / 2}) rotate(-90)`, ...centred }, [up.label]),
  ];
}

/** The line, its markers and its row of the legend. */
function drawSeries({ name, points }: Series, index: number, row: number, across: FittedAxis, up: FittedAxis): Markup {
  const pen = { fill: 'none', stroke: COLOURS[index % COLOURS.length], 'stroke-width': 2 };
  const line = (d: string): Markup => element('path', { d, ...pen, 'stroke-dasharray': DASHES[index % DASHES.length] });
  const marker = (at: string, hint: string): Markup =>
    element('path', { d: `M${at}${MARKERS[index % MARKERS.length]}`, ...pen, 'pointer-events': 'all' }, [
      element('title', {}, [hint]),
    ]);
  const places = points.map(([x, y]) => `${across.place(x)} ${up.place(y)}`);
  return element('g', {}, [
    places.length > 1 ? line(`M${places.join('L')}`) : undefined,
    ...points.map(([x, y], at) => marker(places[at], `${name}: ${up.format(y)} at ${across.format(x)}`)),
    line(`M6 ${row}h48`),
    marker(`30 ${row}`, name),
    ...linesOf(name).map((text, at) => element('text', { x: 64, y: row + LEGEND_ROW * at, dy: 4 }, [text])),
  ]);
}
