/**
 * In the page's bundle this stands for the modules that need Node, which scripts/bundle.mjs lists. They guard against
 * users' code and signals, and a page runs only the built-in models.
 */
export { dequal as isDeepStrictEqual } from 'dequal';

export class Hang {}
export class Abandoned extends Error {}

export function watch<Result>(work: () => Result): Result {
  return work();
}

export function userFrame(): undefined {}

/** `defineModel` looks at its caller's frame, which here is always that of a built-in model. */
export function framesOf(stack: string): string[] {
  return stack.split('\n');
}

export function isBuiltInModel(): boolean {
  return true;
}

export function checkInterruption(): void {}

export const [inspect, stripVTControlCharacters] = [String, String];
