import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../kernel/input-error';
import type { SavedCase } from '../replay/case';
import { readCase } from '../replay/case-file';
import { replayWatched, type TracedRun } from '../replay/replay';
import { hasBug, resolveCase } from './resolve';

export const SAVED_CASES = join('sims', 'saved');

export type CaseStatus = 'pass' | 'fail' | 'stale';

export interface CaseResult {
  readonly file: string;
  readonly saved: SavedCase;
  readonly status: CaseStatus;
  /** The case on the model as it is, without its bug. */
  readonly run: TracedRun;
}

/** The saved cases in a folder and below it, in order. A file stands for itself. */
export function casesIn(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) return [path];
  const names = stats ? readdirSync(path, { recursive: true, encoding: 'utf8' }) : [];
  return names
    .filter((name) => /\.json$/i.test(name))
    .sort()
    .map((name) => join(path, name));
}

/** Likewise, but no cases is an error: a mistyped folder must not pass. */
export function findCases(path: string): string[] {
  const files = casesIn(path);
  if (files.length === 0) throw new InputError(`there are no saved cases in ${path}; \`percolab keep\` stores one`);
  return files;
}

/** A case must be clean on the model as it is and, if it names a bug, still fail with that bug on. */
export function regressCase(file: string): CaseResult {
  const saved = readCase(file);
  const run = replayCase(file, saved, false);
  let status: CaseStatus = 'pass';
  if (run.violation) {
    status = run.violation.inconclusive ? 'stale' : 'fail';
  } else if (saved.bug !== undefined) {
    const violation = hasBug(saved.model, saved.bug) ? replayCase(file, saved, true).violation : undefined;
    if (violation === undefined || violation.inconclusive) status = 'stale';
  }
  return { file, saved, status, run };
}

export function replayCase(file: string, saved: SavedCase, withBug: boolean): TracedRun {
  try {
    return replayWatched(resolveCase(saved, withBug), saved.steps);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${file}: ${error.message}`) : error;
  }
}
