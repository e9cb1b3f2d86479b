export interface FaultBudget {
  readonly crashes: number;
  readonly drops: number;
  readonly duplicates: number;
}

export const MAX_FAULTS_OF_A_KIND = 15;

/** The faults that a path has spent, as one small number with a digit for each kind. 0 is none. */
export class Budgets {
  /** What one fault of each kind adds. */
  readonly units: FaultBudget;
  /** How many different numbers there are. */
  readonly count: number;

  constructor(private readonly allowed: FaultBudget) {
    const drops = allowed.crashes + 1;
    const duplicates = drops * (allowed.drops + 1);
    this.units = { crashes: 1, drops, duplicates };
    this.count = duplicates * (allowed.duplicates + 1);
  }

  allows(spent: number, kind: keyof FaultBudget): boolean {
    return this.digit(spent, kind) < this.allowed[kind];
  }

  /** The numbers that have spent no more of any kind, and less of some. */
  cheaperThan(spent: number): number[] {
    const kinds = ['crashes', 'drops', 'duplicates'] as const;
    return Array.from({ length: spent }, (_, other) => other).filter((other) =>
      kinds.every((kind) => this.digit(other, kind) <= this.digit(spent, kind)),
    );
  }

  private digit(spent: number, kind: keyof FaultBudget): number {
    return Math.floor(spent / this.units[kind]) % (this.allowed[kind] + 1);
  }
}
