/** Why a step is among the few. When there are too many, those of the last kinds go first. */
const RANKS = [
  'cause',
  'violation',
  'consequence',
  'removal',
  'decision',
  'write',
  'fault',
  'timestamp',
  'context',
] as const;

export type Rank = (typeof RANKS)[number];

/** The steps chosen so far, each with what can be said of its part. */
export class Selection {
  /** Steps that are shown if another is, and do not count against the limit. */
  private readonly companions = new Map<number, number>();
  private readonly chosen = new Map<number, { rank: number; notes: Set<string> }>();
  private readonly told = new Set<string>();

  add(step: number | undefined, rank: Rank, note?: string): void {
    if (!step) return;
    const earlier = this.chosen.get(step);
    const notes = earlier?.notes ?? new Set();
    if (note) notes.add(note);
    this.chosen.set(step, { rank: Math.min(RANKS.indexOf(rank), earlier?.rank ?? RANKS.length), notes });
  }

  /** Of the steps that are alike in `features`, such as the rounds of a poll, adds only the first. */
  addFirst(features: unknown, step: number, rank: Rank): void {
    const text = JSON.stringify(features);
    if (!this.told.has(text)) this.add(step, rank);
    this.told.add(text);
  }

  accompany(step: number, companion: number, note: string): void {
    this.add(step, 'context', note);
    this.companions.set(step, companion);
  }

  steps(): number[] {
    return [...this.chosen.keys()].sort((a, b) => a - b);
  }

  /** In the order of the run. */
  fewest(most: number): { step: number; note: string; isDecisive: boolean }[] {
    const kept = [...this.chosen]
      .sort(([a, first], [b, second]) => first.rank - second.rank || b - a)
      .slice(0, most)
      .flatMap(([step]) => [step, this.companions.get(step) ?? step]);
    return [...new Set(kept)]
      .sort((a, b) => a - b)
      .map((step) => {
        const { notes = [], rank = RANKS.length } = this.chosen.get(step) ?? {};
        return { step, note: [...notes].join(' '), isDecisive: rank <= RANKS.indexOf('consequence') };
      });
  }
}
