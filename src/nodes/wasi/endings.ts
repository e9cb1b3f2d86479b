import { brief } from '../notation';
import { located } from '../runtime';

/** Says why a guest has ended, from its stack and from what it wrote to standard error. */

const FRAME = /^\s+at (?:\S+\.wasm\.)?(\S.*?) \(wasm:/gm;
/** Of Go's runtime and library, Rust's, and C's. */
const LIBRARY =
  /^(runtime|syscall|os|sync|time|fmt|internal|wasm_|_?(ZN\d)?(core|std|alloc)\b|_ZN\d(core|std|alloc)|<|_|rust_|abort$)/;
const COMPLAINT = /^(panic:|fatal error:|Assertion failed|thread '.*panicked|memory allocation of)/;
const GO_FRAME = /^(\S+)\(.*\n\t.*?([^/\n]+\.go:\d+)/gm;

/** The innermost function that is the program's own, such as "in main.spin". A stripped program has no names. */
export function functionIn({ stack = '' }: Error): string | undefined {
  const names = Array.from(stack.matchAll(FRAME), ([, name]) => name);
  const name = names.find((each) => !LIBRARY.test(each)) ?? names[0];
  return name && `in ${name}`;
}

/** Such as `, after printing "panic: oops" (main.go:12)`. */
export function lastWordsIn(printed: string): string {
  const lines = printed.split('\n').filter((line) => line.trim() !== '');
  const at = lines.findIndex((line) => COMPLAINT.test(line));
  // Rust puts the message of a panic on the line after its place.
  const words = at < 0 ? lines.at(-1) : lines.slice(at, at + (lines[at].endsWith(':') ? 2 : 1)).join(' ');
  if (words === undefined) return '';
  const frame = [...printed.matchAll(GO_FRAME)].find(([, name]) => !LIBRARY.test(name) && name !== 'panic');
  return located(`, after printing ${JSON.stringify(brief(words))}`, frame?.[2]);
}
