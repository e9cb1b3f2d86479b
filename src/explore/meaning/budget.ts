export interface FaultBudget {
  readonly crashes: number;
  readonly drops: number;
  readonly duplicates: number;
}

export const MAX_FAULTS_OF_A_KIND = 15;
export const MAX_TICKS = 50;

/** The kind of fault that a verdict's basis lists once a budget has been used. */
export const STRUCK = { crashes: 'client-crash', drops: 'lost-request', duplicates: 'duplicate' } as const;

/** The faults that a path has spent, as one small number with a digit for each kind. 0 is none. */
export class Budgets {
  /** What one fault of each kind adds. */
  readonly units: FaultBudget;
  /** How many different numbers there are. */
  readonly count: number;

  private readonly lefts: readonly FaultBudget[];

  constructor(allowed: FaultBudget) {
    const drops = allowed.crashes + 1;
    const duplicates = drops * (allowed.drops + 1);
    this.units = { crashes: 1, drops, duplicates };
    this.count = duplicates * (allowed.duplicates + 1);
    this.lefts = Array.from({ length: this.count }, (_, spent) => ({
      crashes: allowed.crashes - (spent % drops),
      drops: allowed.drops - Math.floor((spent % duplicates) / drops),
      duplicates: allowed.duplicates - Math.floor(spent / duplicates),
    }));
  }

  left(spent: number): FaultBudget {
    return this.lefts[spent];
  }

  /** `spent`, but for its crashes, which are those of `other`. */
  withCrashesOf(spent: number, other: number): number {
    return spent + this.lefts[spent].crashes - this.lefts[other].crashes;
  }

  /** Whether `spent` has no more faults of any kind than `other`. */
  isNoMore(spent: number, other: number): boolean {
    if (spent >= other) return spent === other;
    const left = this.lefts[spent];
    const otherLeft = this.lefts[other];
    return (
      left.crashes >= otherLeft.crashes && left.drops >= otherLeft.drops && left.duplicates >= otherLeft.duplicates
    );
  }
}
