import { StringDecoder } from 'node:string_decoder';
import type { Output } from './runtime';

const MOST_MEBIBYTES = 8;

/** Cuts a stream into lines. */
export class Lines {
  /** The line that has begun, and not ended. */
  partial = '';
  private readonly decoder = new StringDecoder();

  /** Gives the lines that `data` ends, but for blank ones. */
  cut(data: string | Uint8Array): string[] {
    const lines = (typeof data === 'string' ? data : this.decoder.write(data)).split('\n');
    lines[0] = this.partial + lines[0];
    this.partial = lines.pop()!;
    return lines.filter((line) => line.trim() !== '');
  }
}

/** A process's standard output, of which each line is an effect of the turn that ends it. */
export class OutputLines extends Lines {
  private output: Output | undefined = undefined;
  private size = 0;

  constructor(private readonly machine: string) {
    super();
  }

  /** Says whether the turn may go on. */
  write(data: string | Uint8Array, output: Output): boolean {
    if (output !== this.output) [this.output, this.size] = [output, this.partial.length];
    this.size += data.length;
    if (this.size > MOST_MEBIBYTES * 2 ** 20) {
      output.failure ??= `${this.machine} wrote more than ${MOST_MEBIBYTES} MiB to its standard output without waiting for anything.`;
      return false;
    }
    for (const text of this.cut(data)) output.effects.push({ kind: 'line', text });
    return true;
  }
}
