import type { Ending, Figure, Script } from '../../../src/scripting';

/** Draws a run in which group-1 commits T1, and T2 then reads. Times are in milliseconds. */

/** True time at some step, and the interval that one node's clock then gives. */
interface Reading {
  readonly trueTime: number;
  readonly earliest: number;
  readonly latest: number;
}

export interface Timeline {
  readonly commitTs: number;
  readonly isSeen: boolean;
  /** On the group's clock, as it picks the commit timestamp and as it tells T1. */
  readonly picked: Reading;
  readonly told: Reading;
  /** On T2's clock. */
  readonly read: Reading;
}

/** True time at the start of every run. */
const START = 1000;

export function timelineOf(run: Script, { history }: Ending, epsilon: number): Timeline {
  const steps = run.steps();
  const readingAt = (action: string, by: string, node: string): Reading => {
    const earlier = steps.slice(
      0,
      steps.findIndex((step) => step.do === action && 'by' in step && step.by === by),
    );
    const trueTime = earlier.findLast((step) => step.do === 'tick')?.to ?? START;
    const offset = earlier.filter((step) => step.do === 'skew').findLast((step) => step.node === node)?.offset ?? 0;
    return { trueTime, earliest: trueTime + offset - epsilon, latest: trueTime + offset + epsilon };
  };
  const [writer, reader] = history.transactions;
  return {
    commitTs: writer.commitTs!,
    isSeen: reader.accesses[0].value !== null,
    picked: readingAt('deliver', 'T1', 'group-1'),
    told: readingAt('reply', 'T1', 'group-1'),
    read: readingAt('begin', 'T2', 'T2'),
  };
}

const WIDTH = 340;
const MARGIN = 20;
/** The drawings share one axis, so that they can be compared. */
const AXIS = { from: START - 10, to: START + 20, every: 10 };
const FIRST_ROW = 70;
const ROW_HEIGHT = 46;
/** Each stands out against white and against black. */
const COLOURS = { interval: '#2f81d6', wait: '#009e73', timestamp: '#d55e00' };

const xOf = (time: number): number => MARGIN + ((time - AXIS.from) * (WIDTH - 2 * MARGIN)) / (AXIS.to - AXIS.from);

const text = (x: number, y: number, words: string | number, attributes = ''): string =>
  `<text x="${x}" y="${y}" ${attributes}>${words}</text>`;

const bar = (left: number, right: number, y: number, colour: string): string =>
  `<rect x="${left}" y="${y - 7}" width="${right - left}" height="14" rx="3" fill="${colour}" fill-opacity="0.45" stroke="${colour}"/>`;

const dot = (x: number, y: number): string => `<circle cx="${x}" cy="${y}" r="4.5"/>`;

const clock = ({ trueTime, earliest, latest }: Reading, y: number): string =>
  bar(xOf(earliest), xOf(latest), y, COLOURS.interval) + dot(xOf(trueTime), y);

/** `title` is markup. */
export function drawTimeline(title: string, { commitTs, isSeen, picked, told, read }: Timeline): Figure {
  const waited = told.trueTime - picked.trueTime;
  const span = ({ earliest, latest }: Reading): string => `${earliest} to ${latest}`;
  const rows: [caption: string, draw: (y: number) => string][] = [
    [`The group's clock, ${span(picked)}: it picks ${commitTs}`, (y) => clock(picked, y)],
    [
      waited > 0 ? `It waits for ${waited} ms of true time` : 'It does not wait',
      (y) => bar(xOf(picked.trueTime) - 1, xOf(told.trueTime) + 1, y, COLOURS.wait),
    ],
    [`The group's clock, ${span(told)}: it tells T1`, (y) => clock(told, y)],
    [`T2's clock, ${span(read)}: it ${isSeen ? 'sees' : 'misses'} T1`, (y) => clock(read, y)],
  ];
  const yOf = (row: number): number => FIRST_ROW + row * ROW_HEIGHT + 16;
  const axisY = yOf(rows.length - 1) + 20;
  const keyY = axisY + 42;
  const ticks = Array.from({ length: (AXIS.to - AXIS.from) / AXIS.every + 1 }, (_, at) => AXIS.from + at * AXIS.every);
  // The line of the timestamp breaks off for each caption.
  const timestamp = rows.map((_, row) => `M${xOf(commitTs)} ${yOf(row) - 11}v26`).join('');
  const parts = [
    `<title>${title}</title>`,
    '<style>svg:root{color-scheme:light dark;color:CanvasText;background:Canvas}</style>',
    text(4, 18, title, 'font-weight="bold" font-size="14"'),
    text(xOf(commitTs), 42, `T1's timestamp, ${commitTs}`, `text-anchor="middle" fill="${COLOURS.timestamp}"`),
    ...rows.flatMap(([caption, draw], row) => [text(4, yOf(row) - 15, caption), draw(yOf(row))]),
    `<path d="M${xOf(commitTs)} 47v10${timestamp}V${axisY}" stroke="${COLOURS.timestamp}" stroke-width="2"/>`,
    `<path d="M${MARGIN} ${axisY}H${WIDTH - MARGIN}${ticks.map((tick) => `M${xOf(tick)} ${axisY}v5`).join('')}" stroke="currentColor"/>`,
    ...ticks.map((tick) => text(xOf(tick), axisY + 19, tick, 'text-anchor="middle"')),
    dot(10, keyY) + text(20, keyY + 4, 'true time, in ms'),
    bar(150, 174, keyY, COLOURS.interval) + text(180, keyY + 4, "a clock's interval"),
  ];
  const captions = rows.map(([caption]) => `${caption}.`);
  return {
    html: `<svg xmlns="http://www.w3.org/2000/svg" class="plot" role="img" aria-label="${title}. ${captions.join(' ')}" viewBox="0 0 ${WIDTH} ${keyY + 16}" width="480" style="max-width:100%;font:13px system-ui,sans-serif" fill="currentColor">${parts.join('')}</svg>`,
    text: [
      title,
      ...captions.map((caption, row) => `      true time ${[picked, picked, told, read][row].trueTime}   ${caption}`),
    ].join('\n'),
  };
}
