import { runInThisContext } from 'node:vm';
import { type Frame, framesOf, isBuiltInModel, isInLibrary, isUsers } from '../../support/user-frame';

/** Runs on top of the code that has stalled, and says whether to end it. */
export type Look = (beats: number, stalledMilliseconds: number) => boolean;

/** The global under which a thread installs its `Look`, if the watched thread waits for that thread. */
export const AWAITED_LOOK = 'percolabRealm';

/** Puts a function where the inspector can reach it, and gives the name of that global variable. */
export function installLook(name: string, look: Look | (() => void)): string {
  // A test runner may give this module another global object than the inspector sees, or load it twice.
  const global = runInThisContext('globalThis');
  if (name in global) return installLook(`${name}_`, look);
  Object.defineProperty(global, name, { value: look });
  return name;
}

/** Where the code below the caller is. An adapter's libraries are under test too. */
export function stalledFrame(countsLibraries: boolean): Frame | undefined {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 200;
  const { stack = '' } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  // Below the work lies the program that called us, and below a search for a module, code that only waits for the compiler.
  const frames = framesOf(
    stack.split(
      /^.*(?:watchedWork|node:internal\/modules|Sources\.find|Code\.sourceOf|(?:CodeThread|Realm)\.give)/m,
    )[0],
  );
  return (
    frames.find(isUsers) ?? frames.find(isBuiltInModel) ?? (countsLibraries ? frames.find(isInLibrary) : undefined)
  );
}
