import { type Clocks, MICROSECONDS_PER_MILLISECOND } from '../kernel/clocks';
import type { Node } from '../kernel/node';
import type { Random } from '../support/random';

/** How likely a clock is to be set anew when it is read. */
const STEP_PROBABILITIES = [0, 0, 0.02, 0.2];
const BEYOND_PROBABILITY = 0.4;
/** A clock beyond the bound is off by up to this much more: a few messages' worth, even where the bound is 0. */
const [BEYOND_FACTOR, BEYOND_MILLISECONDS] = [8, 60];

/** Draws how far each node's clock is off in a simulated run. */
export class Drift {
  private readonly offsets = new Map<Node, number>();
  private readonly stepProbability: number;

  /** With `onBeyond`, offsets may exceed the bound, and it is told when one does. */
  constructor(
    private readonly clocks: Clocks,
    private readonly random: Random,
    private onBeyond: (() => void) | undefined,
  ) {
    this.stepProbability = random.pick(STEP_PROBABILITIES);
  }

  heal(): void {
    this.onBeyond = undefined;
  }

  set(node: Node): void {
    if (this.random.chance(this.stepProbability)) this.offsets.delete(node);
    this.clocks.skew(node.alias, this.offsetOf(node), this.onBeyond !== undefined);
  }

  microsecondsUntil(node: Node, reading: number): number {
    return Math.max(0, reading - this.offsetOf(node) - this.clocks.time) * MICROSECONDS_PER_MILLISECOND;
  }

  private offsetOf(node: Node): number {
    if (!this.offsets.has(node)) this.offsets.set(node, this.drawOffset());
    return this.offsets.get(node)!;
  }

  /** Favours the ends of the range, where mistakes show. */
  private drawOffset(): number {
    const { random } = this;
    const { bound } = this.clocks;
    const sign = random.pick([-1, 1]);
    if (this.onBeyond === undefined || !random.chance(BEYOND_PROBABILITY)) {
      return sign * (random.chance(0.7) ? bound : random.below(bound + 1)) || 0;
    }
    this.onBeyond();
    return sign * (bound + random.between(1, BEYOND_FACTOR * bound + BEYOND_MILLISECONDS));
  }
}
