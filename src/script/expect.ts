import { inspect, isDeepStrictEqual } from 'node:util';

/** A script did not go as told. */
export class ScriptError extends Error {
  override readonly name = 'ScriptError';
}

/** Stops the script unless `actual` is deeply equal to `expected`. `what` names it, as in "Bob's balance". */
export function expectEqual<Data>(what: string, actual: Data, expected: Data): void {
  if (isDeepStrictEqual(actual, expected)) return;
  const show = (data: Data): string =>
    inspect(data, { depth: null, breakLength: Number.POSITIVE_INFINITY, compact: true });
  throw new ScriptError(`expected ${what} to be ${show(expected)}, but found ${show(actual)}`);
}
