import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { isInterrupted } from '../../support/interruption';

export type Limit = 'states' | 'time' | 'memory' | 'interruption';

export interface Progress {
  readonly states: number;
  readonly statesPerSecond: number;
  /** States found and not yet expanded. */
  readonly queue: number;
  /** How many moves from the start those are. */
  readonly depth: number;
  readonly bytes: number;
}

export interface Limits {
  readonly maxStates?: number | undefined;
  readonly maxMilliseconds?: number | undefined;
  /** Resident memory. The default is half of the machine's, and at most 8 GB. */
  readonly maxBytes?: number | undefined;
  /** Called about once a second. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

/** Keeps states and edges within the reach of 32-bit indexes. */
const MAX_STATES = 150_000_000;
const HEAP_SHARE = 0.75;
/** The part of V8's heap limit that long-lived objects cannot use. */
const YOUNG_HEAP_BYTES = 48 * 2 ** 20;
const MEMORY_LOOK_MILLISECONDS = 100;
const PROGRESS_MILLISECONDS = 1_000;
const OVERTIME_MILLISECONDS = 500;

export function memoryLimit({ maxBytes }: Limits): number {
  return (
    maxBytes ?? Math.min(totalmem() / 2, (process.constrainedMemory() || Number.POSITIVE_INFINITY) / 2, 8 * 2 ** 30)
  );
}

/** Holds one search, or several in a row, to its limits. The clock only ever ends a search; it never steers one. */
export class LimitTracker {
  /** The states of the searches that have ended. */
  states = 0;
  /** Of the search under way. */
  depth = 0;
  isHeapFull = false;
  private readonly maxBytes: number;
  private readonly startedAt = performance.now();
  private lookedAt = Number.NEGATIVE_INFINITY;
  private reportedAt = 0;

  constructor(private readonly limits: Limits) {
    this.maxBytes = memoryLimit(limits);
  }

  /** The reading of `Date.now` at which work that never looks at these limits is abandoned. */
  get lastMoment(): number {
    const { maxMilliseconds = Number.POSITIVE_INFINITY } = this.limits;
    return Date.now() + maxMilliseconds - (performance.now() - this.startedAt) + OVERTIME_MILLISECONDS;
  }

  get statesLeft(): number {
    return Math.min(MAX_STATES, (this.limits.maxStates ?? Number.POSITIVE_INFINITY) - this.states);
  }

  /** The limit on time or memory that has been reached, if any. */
  check(found: number, queue: number, imminentBytes: number): Limit | undefined {
    const { maxMilliseconds = Number.POSITIVE_INFINITY, onProgress } = this.limits;
    const elapsed = performance.now() - this.startedAt;
    if (isInterrupted()) return 'interruption';
    if (elapsed > maxMilliseconds) return 'time';
    if (elapsed - this.lookedAt < MEMORY_LOOK_MILLISECONDS) return undefined;
    this.lookedAt = elapsed;
    const bytes = process.memoryUsage.rss();
    const heap = getHeapStatistics();
    if (bytes + imminentBytes > this.maxBytes) return 'memory';
    this.isHeapFull = heap.used_heap_size > (heap.heap_size_limit - YOUNG_HEAP_BYTES) * HEAP_SHARE;
    if (this.isHeapFull) return 'memory';
    if (onProgress && elapsed - this.reportedAt >= PROGRESS_MILLISECONDS) {
      this.reportedAt = elapsed;
      const states = this.states + found;
      onProgress({ states, statesPerSecond: (states * 1_000) / elapsed, queue, depth: this.depth, bytes });
    }
    return undefined;
  }
}
