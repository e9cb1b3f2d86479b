const MAX_LOAD = 0.7;
const [FIRST, SECOND, VALUE, SLOT] = [0, 1, 2, 3];

/** A map from pairs of 32-bit integers to such integers, in one typed array. It gives 0 for a pair that it lacks. */
export class PairMap {
  private size = 0;
  private mask = 63;
  private table = new Int32Array(SLOT * (this.mask + 1));

  get(first: number, second: number): number {
    return this.table[this.slotOf(first, second) + VALUE];
  }

  /** For a new pair, and a value other than 0. */
  add(first: number, second: number, value: number): void {
    if (++this.size > this.mask * MAX_LOAD) this.grow();
    this.put(first, second, value);
  }

  private put(first: number, second: number, value: number): void {
    const { table } = this;
    const slot = this.slotOf(first, second);
    table[slot + FIRST] = first;
    table[slot + SECOND] = second;
    table[slot + VALUE] = value;
  }

  private slotOf(first: number, second: number): number {
    const { table, mask } = this;
    for (let place = mixed(mixed(0, first), second) & mask; ; place = (place + 1) & mask) {
      const slot = place * SLOT;
      if (table[slot + VALUE] === 0 || (table[slot + FIRST] === first && table[slot + SECOND] === second)) return slot;
    }
  }

  private grow(): void {
    const old = this.table;
    this.table = new Int32Array(old.length * 2);
    this.mask = this.mask * 2 + 1;
    for (let slot = 0; slot < old.length; slot += SLOT) {
      if (old[slot + VALUE] !== 0) this.put(old[slot + FIRST], old[slot + SECOND], old[slot + VALUE]);
    }
  }
}

/** A hash with one more word in it. */
export function mixed(hash: number, word: number): number {
  const product = Math.imul((hash ^ word) + 0x7f4a7c15, 0x9e3779b1);
  return product ^ (product >>> 15);
}
