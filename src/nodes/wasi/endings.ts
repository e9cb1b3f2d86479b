import { brief } from '../notation';
import { located } from '../runtime';

/** Says why a guest has ended, from its stack and from what it wrote to standard error. */

const MOST_BYTES = 65_536;
const FRAME = /^\s+at (?:\S+\.wasm\.)?(\S.*?) \(wasm:/gm;
/** The functions of Go's runtime and library, of Rust's and of C's. */
const LIBRARY = /^((runtime|syscall|os|sync|time|fmt|internal|core|std|alloc)[\W_]|wasm_|rust_|[<_]|(panic|abort)$)/;
const COMPLAINT = /^(panic:|fatal error:|Assertion failed|thread '.*panicked|memory allocation of)/;
const GO_FRAME = /^(\S+)\(.*\n\t.*?([^/\n]+\.go:\d+)/gm;

/** Rust and C++ write `store::apply` as `_ZN5store5apply`, and a hash or the types after it. */
function demangled(name: string): string {
  const parts: string[] = [];
  for (let rest = /^_ZN?(.*)/.exec(name)?.[1] ?? ''; /^\d/.test(rest); ) {
    const length = Number.parseInt(rest, 10);
    const end = String(length).length + length;
    parts.push(rest.slice(end - length, end));
    rest = rest.slice(end);
  }
  return parts.filter((part) => !/^h[\da-f]{16}$/.test(part)).join('::') || name;
}

/** The innermost function that is the program's own, such as "in main.spin". A stripped program has no names. */
export function functionIn({ stack = '' }: Error): string | undefined {
  const names = Array.from(stack.matchAll(FRAME), ([, name]) => demangled(name));
  const name = names.find((each) => !LIBRARY.test(each)) ?? names[0];
  return name && `in ${name}`;
}

/** The end of what a process has written to standard error or, once it has begun to report a panic, the start of that. */
export class ErrorLog {
  private chunks: string[] = [];
  private length = 0;
  private hasComplaint = false;

  get text(): string {
    return Buffer.from(this.chunks.join(''), 'latin1').toString();
  }

  write(data: Buffer): void {
    const chunk = data.toString('latin1', 0, MOST_BYTES);
    this.hasComplaint ||= COMPLAINT.test(chunk);
    // What follows a complaint may be the stacks of thousands of goroutines.
    if (this.length > 2 * MOST_BYTES) return;
    this.chunks.push(chunk);
    this.length += chunk.length;
    while (this.length > MOST_BYTES && !this.hasComplaint) this.length -= this.chunks.shift()!.length;
  }
}

/** Such as `, after printing "panic: oops" (main.go:12)`. */
export function lastWordsIn(printed: string): string {
  const lines = printed.split('\n').filter((line) => line.trim() !== '');
  const at = lines.findIndex((line) => COMPLAINT.test(line));
  // Rust puts the message of a panic on the line after its place.
  const words = at < 0 ? lines.at(-1) : lines.slice(at, at + (lines[at].endsWith(':') ? 2 : 1)).join(' ');
  if (words === undefined) return '';
  const frame = [...printed.matchAll(GO_FRAME)].find(([, name]) => !LIBRARY.test(name));
  return located(`, after printing ${JSON.stringify(brief(words))}`, frame?.[2]);
}
