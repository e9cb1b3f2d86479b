import { Random } from '../support/random';
import type { Turn } from './runtime';

/** What `Date.now()` gives when an instance's clock is at 0: the start of 2020. */
export const TIME_ORIGIN = Date.UTC(2020, 0);
/** Code that spins on the clock within one turn sees a millisecond pass after so many readings. */
const READINGS_PER_MILLISECOND = 100;

/** What one instance gets an answer to at once, within its turn. */
export class Readings {
  /** How many random numbers this turn has drawn. */
  draws = 0;
  private turn!: Turn;
  private clock!: () => number;
  private readings = 0;
  private latest = 0;
  private source: Random | undefined;

  constructor(private readonly seed: string) {}

  begin(turn: Turn, clock: () => number): void {
    this.turn = turn;
    this.clock = clock;
    this.readings = this.draws = 0;
  }

  now(): number {
    if (this.readings === 0) this.latest = Math.max(this.latest, this.turn.clock ?? this.clock());
    if (++this.readings % READINGS_PER_MILLISECOND === 0) this.latest++;
    return TIME_ORIGIN + this.latest;
  }

  /** Random bytes are one draw, which each byte after the first continues. */
  random(continuesDraw = false): number {
    this.source ??= new Random(this.seed);
    const drawn = this.source.fraction();
    if (!continuesDraw) this.draws++;
    const { extreme } = this.turn;
    if (extreme?.draw !== this.draws - 1) return drawn;
    return extreme.isHigh ? 1 - Number.EPSILON / 2 : 0;
  }
}
