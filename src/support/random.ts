import { alea } from 'seedrandom';

/** Seeded randomness. It uses only exact arithmetic, so that a seed means the same on every machine. */
export class Random {
  /** Uniform in [0, 1). */
  fraction: () => number;

  constructor(seed: number | string) {
    this.fraction = alea(String(seed));
  }

  /** Goes on as a new one with this seed would. */
  reseed(seed: string): void {
    this.fraction = alea(seed);
  }

  /** A whole number from 0 to `bound - 1`. */
  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  /** A whole number from `min` to `max`, both included. */
  between(min: number, max: number): number {
    return min + this.below(max - min + 1);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    // With brackets, the engine would convert each list of numbers that it met here to a list of any values.
    return items.at(this.below(items.length))!;
  }
}
