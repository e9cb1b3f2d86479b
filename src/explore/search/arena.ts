/** Records hold each other's places in signed 32-bit words. */
const MOST_WORDS = 2 ** 31;
/** Growth is steep, since each large new array sets off a full garbage collection, and unwritten words take no memory. */
const [GROWTH, MOST_SPARE_WORDS] = [8, 2 ** 26];

/**
 * Records of integers, end to end in one array and known by where they begin. A search mostly waits for the memory,
 * and a record takes one fetch where an object with a list takes three. The garbage collector never sees the records.
 */
export class Arena {
  /** Replaced as it grows, so it must be read again after `allocate`. */
  words = new Int32Array(256);
  private length = 0;

  /** The bytes that will be copied if the arena is about to grow, or infinity if it can grow no more. */
  get imminentBytes(): number {
    if (this.length > 0.95 * MOST_WORDS) return Number.POSITIVE_INFINITY;
    return this.length > 0.95 * this.words.length ? this.words.byteLength : 0;
  }

  allocate(size: number): number {
    const start = this.length;
    this.length += size;
    if (this.length > this.words.length) {
      const longer = new Int32Array(Math.min(GROWTH * this.length, 2 * this.length + MOST_SPARE_WORDS, MOST_WORDS));
      longer.set(this.words);
      this.words = longer;
    }
    return start;
  }
}
