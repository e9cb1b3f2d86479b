import { StringDecoder } from 'node:string_decoder';
import type { Output } from './runtime';

const MOST_MEBIBYTES = 8;

/** Cuts a process's standard output into lines, each of which is an effect of the turn that ends it. */
export class OutputLines {
  private readonly decoder = new StringDecoder();
  private partial = '';
  private output: Output | undefined = undefined;
  private size = 0;

  constructor(private readonly machine: string) {}

  /** Says whether the turn may go on. */
  write(data: string | Uint8Array, output: Output): boolean {
    if (output !== this.output) [this.output, this.size] = [output, this.partial.length];
    this.size += data.length;
    if (this.size > MOST_MEBIBYTES * 2 ** 20) {
      output.failure ??= `${this.machine} wrote more than ${MOST_MEBIBYTES} MiB to its standard output without waiting for anything.`;
      return false;
    }
    const lines = (typeof data === 'string' ? data : this.decoder.write(data)).split('\n');
    lines[0] = this.partial + lines[0];
    this.partial = lines.pop()!;
    output.effects ??= [];
    for (const text of lines) if (text.trim() !== '') output.effects.push({ kind: 'line', text });
    return true;
  }
}
