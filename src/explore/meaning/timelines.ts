import { EPOCH, readingAt } from '../../kernel/clocks';

/**
 * Time in a search. Each clock keeps one offset: an end of the bound, or zero. True time moves in ticks as long as the
 * bound: a few at any moment, and as many as a wait needs. None of this is chosen ahead. A state keeps every timeline
 * that would explain what the clocks have shown so far, so runs that differ only in unseen times are one state.
 */

const MOST_READINGS = 100;

/** A step has read its node's clock, or has waited for a reading. */
export interface ClockLook {
  readonly type: 'clock';
  readonly node: string;
  readonly reading?: number;
  readonly awaited?: number;
}

export interface Timeline {
  readonly time: number;
  readonly ticksLeft: number;
  /** Of the nodes that have looked, by name. */
  readonly offsets: readonly (readonly [node: string, offset: number])[];
}

export function tickOf(bound: number): number {
  return Math.max(1, bound);
}

export function offsetsWithin(bound: number): number[] {
  return bound === 0 ? [0] : [0, bound, -bound];
}

/** The first tick at which a clock with this offset shows `awaited`. */
export function timeAfterWait(time: number, offset: number, awaited: number, bound: number): number {
  if (readingAt(time, offset) >= awaited) return time;
  return time + Math.ceil((awaited - offset - time) / tickOf(bound)) * tickOf(bound);
}

export function firstTimeline(ticks: number): Timeline {
  return { time: EPOCH, ticksLeft: ticks, offsets: [] };
}

/** Where the looks of one step can leave a timeline. `onReading` sees all that the clock could have shown. */
export function continuations(
  { time, ticksLeft, offsets }: Timeline,
  looks: readonly ClockLook[],
  bound: number,
  onReading?: (reading: number) => void,
): Timeline[] {
  const [{ node }] = looks;
  const known = offsets.find(([name]) => name === node);
  const awaited = Math.max(...looks.map((look) => look.awaited ?? 0));
  const readings = looks.flatMap(({ reading }) => reading ?? []);
  const found: Timeline[] = [];
  for (const offset of known ? [known[1]] : offsetsWithin(bound)) {
    const extended = known ? offsets : [...offsets, [node, offset] as const].sort(([a], [b]) => (a < b ? -1 : 1));
    for (let ticks = 0; ticks <= ticksLeft; ticks++) {
      const later = timeAfterWait(time, offset, awaited, bound) + ticks * tickOf(bound);
      const shown = readingAt(later, offset);
      if (readings.length > 0) onReading?.(shown);
      if (readings.every((reading) => reading === shown))
        found.push({ time: later, ticksLeft: ticksLeft - ticks, offsets: extended });
    }
  }
  return found;
}

/** The timelines in a fixed order, without those that another timeline can still turn into by spending its ticks. */
export function essential<Line extends Timeline>(timelines: readonly Line[], bound: number): Line[] {
  const lines = timelines.map((line) => ({ line, clocks: JSON.stringify(line.offsets) }));
  lines.sort(
    (a, b) =>
      Number(a.clocks > b.clocks) - Number(a.clocks < b.clocks) ||
      a.line.time - b.line.time ||
      b.line.ticksLeft - a.line.ticksLeft,
  );
  const kept: typeof lines = [];
  for (const each of lines) {
    const covers = ({ line, clocks }: typeof each): boolean =>
      clocks === each.clocks && line.ticksLeft - (each.line.time - line.time) / tickOf(bound) >= each.line.ticksLeft;
    if (!kept.some(covers)) kept.push(each);
  }
  return kept.map(({ line }) => line);
}

/** One course of time that explains a run: the timeline after each of its steps that look at a clock. */
export function explanationOf(steps: readonly (readonly ClockLook[])[], bound: number, ticks: number): Timeline[] {
  let lines = [{ ...firstTimeline(ticks), past: [] as Timeline[] }];
  for (const looks of steps) {
    const continued = lines.flatMap((line) =>
      continuations(line, looks, bound).map((next) => ({ ...next, past: [...line.past, next] })),
    );
    lines = essential(continued, bound);
  }
  const skewed = ({ offsets }: Timeline): number => offsets.filter(([, offset]) => offset !== 0).length;
  return lines.sort((a, b) => skewed(a) - skewed(b))[0]?.past ?? [];
}

/** A clock can show a reading that the cached steps were not tried with, so those have to be worked out again. */
export class UntriedReading extends Error {
  constructor(readonly reading: number) {
    super(`reading ${reading}`);
  }
}

export function firstReadings(bound: number, ticks: number): number[] {
  const times = Array.from({ length: ticks + 1 }, (_, count) => EPOCH + count * tickOf(bound));
  return ascending(times.flatMap((time) => offsetsWithin(bound).map((offset) => readingAt(time, offset))));
}

/** Adds a reading and a few later ones, since one wait often follows another. Gives nothing once there are too many. */
export function widerReadings(known: readonly number[], reading: number, bound: number): number[] | undefined {
  const more = Array.from({ length: 3 + (known.length >> 2) }, (_, count) => reading + count * tickOf(bound));
  return known.length < MOST_READINGS ? ascending([...known, ...more]) : undefined;
}

function ascending(numbers: readonly number[]): number[] {
  return [...new Set(numbers)].sort((a, b) => a - b);
}
