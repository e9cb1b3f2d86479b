import { statSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn } from '../load/paths';
import { type CaseOptions, type CaseVerdict, replayCase } from '../load/replay-case';
import { PROGRAM, resolveModel } from '../load/resolve';
import type { SavedCase } from '../replay/case';
import { readCase } from '../replay/case-file';
import { InputError } from '../support/input-error';
import { Abandoned, abandonable, isInterrupted } from '../support/interruption';
import { describeMistake } from '../support/mistakes';
import { judge, unknown } from '../support/verdict';
import { plural } from '../support/words';
import { describeFailure, type PublishedFailure } from './failures';
import type { Io } from './io';
import { type Substitute, substituteIn } from './scenario';

export const SAVED_CASES = join('sims', 'saved');

export type CaseResult =
  | (CaseVerdict & { readonly file: string; readonly saved: SavedCase })
  /** The case could not be read or run. */
  | { readonly file: string; readonly status: 'error'; readonly reason: string };

/** The saved cases in a folder and below it, in order. A file stands for itself. */
export function casesIn(path: string): string[] {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? [path] : filesIn(path, /\.json$/i);
}

/** As `casesIn`, but finding no case is an error: a mistyped folder must not pass. */
export function findCases(path: string): string[] {
  const files = casesIn(path);
  if (files.length === 0) throw new InputError(`there are no saved cases in ${path}; \`percolab keep\` stores one`);
  return files;
}

/** Gives what each case runs on, if not the model that it names. A program is for the cases that came from one, if any did. */
export function substitutes(files: readonly string[], request: Substitute): (file: string) => CaseOptions['model'] {
  const own = request.program === undefined ? [] : files.filter(cameFromProgram);
  return (file) => (own.length === 0 || own.includes(file) ? substituteIn(request) : undefined);
}

function cameFromProgram(file: string): boolean {
  try {
    return readCase(file).model === PROGRAM;
  } catch {
    // Running the case says what is wrong.
    return false;
  }
}

/** The `regress` command. A case that fails decides the verdict, whatever is wrong with the others. */
export function regress(folder: string, request: Substitute, io: Io) {
  // A bad model or program is one mistake, not one for each case.
  const substitute = substituteIn(request);
  if (typeof substitute === 'string') resolveModel(substitute);
  const published = new Map<string, PublishedFailure>();
  const files = findCases(folder);
  const modelFor = substitutes(files, request);
  const tryCase = (file: string) => {
    const model = modelFor(file);
    const result = regressCase(file, model);
    const { status, reason } = result;
    const warning = status === 'error' ? reason : result.warning;
    if (warning !== undefined) io.warn(`${file}: ${warning}`);
    if (status === 'error') return { file, status, reason };
    const { seed, bug } = result.saved;
    const origin = { model, seed, withoutBug: bug !== undefined && model === undefined };
    if (status === 'fail') published.set(file, describeFailure(result.run, file, io, origin));
    return { file, status, model: result.saved.model, bug, reason };
  };
  const cases: ReturnType<typeof tryCase>[] = [];
  const tryCases = (): void => {
    for (const file of files) if (!isInterrupted()) cases.push(tryCase(file));
  };
  abandonable(tryCases, () => {});
  const untried = files.slice(cases.length);
  if (untried.length > 0) io.warn(`interrupted, with ${untried.length} of ${plural(files.length, 'case')} not run`);
  const { verdict } = judge([
    ...cases.map(({ status, file }) => (status === 'pass' || status === 'fail' ? { verdict: status } : unknown(file))),
    ...untried.map(unknown),
  ]);
  const failures = [...published.values()].map(({ failure }) => failure);
  const warnings = cases.filter(({ status }) => status === 'stale').map(({ file, reason }) => `${file}: ${reason}`);
  return { document: { verdict, cases, failures, warnings }, published, untried };
}

/** A case must be clean on the model as it is and, if it names a bug, still fail with that bug on. */
export function regressCase(file: string, model?: CaseOptions['model']): CaseResult {
  try {
    const saved = readCase(file);
    const verdict = replayCase(file, saved, { withoutBug: true, model });
    if (verdict.status === 'pass' && saved.bug !== undefined && model === undefined) {
      const { status, reason } = replayCase(file, saved);
      if (status !== 'fail') return { file, saved, ...verdict, status: 'stale', reason };
    }
    return { file, saved, ...verdict };
  } catch (error) {
    if (error instanceof Abandoned) throw error;
    // `readCase` and `replayCase` begin each `InputError` with the file, which the result names already.
    if (error instanceof InputError) return { file, status: 'error', reason: error.message.slice(`${file}: `.length) };
    return { file, status: 'error', reason: describeMistake(error) ?? String(error) };
  }
}
