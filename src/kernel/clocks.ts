import type { SkewStep, TickStep } from './steps';

/** True time at the start of a run, in milliseconds. */
export const EPOCH = 1000;
export const MICROSECONDS_PER_MILLISECOND = 1000;
/** In milliseconds. */
export const DAY = 86_400_000;

/** What a clock shows at this true time. It is never below 1, so that 0 can stand for "before everything". */
export function readingAt(time: number, offset: number): number {
  return Math.max(1, time + offset);
}

/**
 * The one time of a world, and how far each node's clock is off. A strategy sets both freely. A change commutes with
 * every step that reads no clock, so it is recorded only when one does.
 */
export class Clocks {
  /** The true time at which this world starts. A fork starts late, and `now` stays a small integer, which V8 does not box. */
  origin = EPOCH;
  /** Microseconds since then. */
  now = 0;
  /** The latest true time that any step has seen. */
  recordedTime = EPOCH;
  /** By the name that steps give a node, so that a client's clock outlasts the deletion of its other transactions. */
  private offsets: Map<string, { set: number; recorded: number }> | undefined = undefined;

  constructor(
    readonly bound: number,
    private readonly record: (step: TickStep | SkewStep) => void,
  ) {}

  /** True time, in milliseconds. */
  get time(): number {
    return this.origin + Math.floor(this.now / MICROSECONDS_PER_MILLISECOND);
  }

  /** Moves true time forward to this many milliseconds. */
  advance(to: number): void {
    this.now = Math.max(this.now, (to - this.origin) * MICROSECONDS_PER_MILLISECOND);
  }

  /** Only a fault may set a clock beyond the bound. */
  skew(node: string, offset: number, isFault = false): void {
    this.offsetOf(node).set = isFault ? offset : Math.max(-this.bound, Math.min(this.bound, offset));
  }

  /** Time first passes until the clock shows at least `awaited`. */
  read(node: string, awaited = 0): number {
    const offset = this.offsetOf(node);
    if (readingAt(this.time, offset.set) < awaited) this.advance(awaited - offset.set);
    if (offset.set !== offset.recorded) {
      offset.recorded = offset.set;
      this.record({ do: 'skew', node, offset: offset.set, ...(Math.abs(offset.set) > this.bound && { beyond: true }) });
    }
    if (this.time !== this.recordedTime) {
      this.recordedTime = this.time;
      this.record({ do: 'tick', to: this.time });
    }
    return readingAt(this.time, offset.set);
  }

  private offsetOf(node: string): { set: number; recorded: number } {
    this.offsets ??= new Map();
    if (!this.offsets.has(node)) this.offsets.set(node, { set: 0, recorded: 0 });
    return this.offsets.get(node)!;
  }
}

export function undeclaredBound(): Error {
  return new Error('a model that reads clocks must return a `clockBound` from `deploy`');
}

/** A decision is recorded just before the step that needs it, and a job starts before there is any step. */
export function decidedTooEarly(): Error {
  return new Error('a job must wait once, as by `sleep(0)`, before it reads its clock or makes a choice');
}
