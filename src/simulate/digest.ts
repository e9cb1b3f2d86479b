/** A running 64-bit hash, as two 32-bit lanes. It tells runs apart; it is not meant to resist an adversary. */
export class Digest {
  low = 0x1b873593;
  high = 0x2545f491;

  add(number: number): void {
    const low = Math.imul(this.low ^ number, 0x01000193);
    this.low = low ^ (low >>> 15);
    this.high = (Math.imul(this.high, 0x2c1b3c6d) + this.low) | 0;
  }

  toString(): string {
    return [this.high, this.low].map((lane) => (lane >>> 0).toString(16).padStart(8, '0')).join('');
  }
}

export function hashText(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return hash;
}
