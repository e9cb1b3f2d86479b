import { readSync, writeSync } from 'node:fs';

const NEWLINE = 10;
const MAX_LINE_BYTES = 64 * 2 ** 20;

/** Reads lines from a descriptor that blocks. */
export class LineReader {
  private bytes = Buffer.allocUnsafe(2 ** 16);
  private start = 0;
  private end = 0;

  constructor(private readonly descriptor: number) {}

  /** Gives nothing at the end of the input. A line that is too long is cut. */
  read(): string | undefined {
    for (let searched = this.start; ; ) {
      const newline = searched < this.end ? this.bytes.indexOf(NEWLINE, searched) : -1;
      if (newline >= 0 && newline < this.end) return this.take(newline, newline + 1);
      if (this.end - this.start >= MAX_LINE_BYTES) return this.take(this.end, this.end);
      if (this.end === this.bytes.length) this.makeRoom();
      searched = this.end;
      const count = readSync(this.descriptor, this.bytes, this.end, this.bytes.length - this.end, null);
      if (count === 0) return this.end > this.start ? this.take(this.end, this.end) : undefined;
      this.end += count;
    }
  }

  private take(stop: number, next: number): string {
    const line = this.bytes.toString('utf8', this.start, stop);
    this.start = next;
    if (this.start === this.end) this.start = this.end = 0;
    return line;
  }

  private makeRoom(): void {
    const unread = this.bytes.subarray(this.start, this.end);
    this.bytes = Buffer.concat([unread], Math.max(this.bytes.length, 2 * unread.length));
    this.start = 0;
    this.end = unread.length;
  }
}

export function writeAll(descriptor: number, text: string): void {
  let written = writeSync(descriptor, text);
  if (written === Buffer.byteLength(text)) return;
  for (const bytes = Buffer.from(text); written < bytes.length; ) written += writeSync(descriptor, bytes, written);
}
