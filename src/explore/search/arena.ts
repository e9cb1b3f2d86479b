/**
 * Records of integers, end to end in one array and known by where they begin. A search waits mostly for the memory,
 * and a record comes in one fetch where an object with a list takes three. The garbage collector never sees them.
 */
export class Arena {
  /** Replaced as it grows, so it must be read again after `allocate`. */
  words = new Int32Array(256);
  private length = 0;

  /** The bytes that it will ask for, if it is about to grow. */
  get imminentBytes(): number {
    return this.length > 0.95 * this.words.length ? 2 * this.words.byteLength : 0;
  }

  allocate(size: number): number {
    const start = this.length;
    this.length += size;
    if (this.length > this.words.length) {
      const longer = new Int32Array(Math.max(this.length, 2 * this.words.length));
      longer.set(this.words);
      this.words = longer;
    }
    return start;
  }
}
