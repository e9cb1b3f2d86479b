import { relative } from 'node:path';
import { InputError, PlacedError } from './input-error';
import { Abandoned } from './interruption';
import { userFrame } from './user-frame';

/** One line for an error that arose in a user's file, starting with that file and line; otherwise nothing. */
export function describeMistake(thrown: unknown): string | undefined {
  if (thrown instanceof Abandoned) return undefined;
  if (thrown instanceof PlacedError) return thrown.message;
  const frame = thrown instanceof Error ? userFrame(thrown) : undefined;
  if (frame === undefined) return undefined;
  const { name, message } = thrown as Error;
  const kind = name === 'Error' || name === 'InputError' ? '' : `${name}: `;
  return `${relative('.', frame.file)}:${frame.line}: ${kind}${message.split('\n')[0]}`;
}

/** One line, with no stack, for an error that is the input's fault. Nothing if the fault is percolab's own. */
export function mistakeIn(error: unknown): string | undefined {
  const isWorded =
    error instanceof Error && (['InputError', 'HistoryError'].includes(error.name) || 'syscall' in error);
  return isWorded ? error.message : describeMistake(error);
}

/** One line for whatever was thrown as a file loaded. */
export function loadingError(file: string, thrown: unknown): InputError {
  const cause = thrown instanceof InputError ? thrown.message : String(thrown).split('\n')[0];
  return new InputError(describeMistake(thrown) ?? `${file}: ${cause}`);
}

export function cannotAwait(file: string): string {
  return `${file}, or a module that it imports, has a top-level await, so its default export has to be an adapter; import anything else in a script or test, and pass it to sweep() or explore()`;
}

/** One line for a promise that users' code let go of, and that was then rejected. */
export function describeRejection(reason: unknown): string {
  const what = describeMistake(reason) ?? String(reason).split('\n')[0];
  return `a promise was rejected, and a run cannot wait for one: ${what}`;
}
