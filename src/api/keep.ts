import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { storedSpec } from '../load/paths';
import { PROGRAM, resolveCase, resolveScenario } from '../load/resolve';
import { caseOf, formatCase, type SavedCase } from '../replay/case';
import { parseCase, readCase } from '../replay/case-file';
import { replay } from '../replay/replay';
import type { NamedSpec, ScenarioSpec } from '../run/scenario';
import { InputError } from '../support/input-error';
import { writeWhole } from '../support/write-file';
import { investigate, traceSeed } from '../sweep/investigate';
import { caseName } from './failures';
import { specOf } from './scenario';

export interface KeepRequest extends ScenarioSpec {
  readonly seed?: number;
  readonly name?: string;
  readonly dir: string;
}

/** The `keep` command: stores the case in the file `source` or, without one, that of a seed. Gives the new path, and whether the case needs a program. */
export function keep(source: string | undefined, request: KeepRequest): { file: string; isOfProgram: boolean } {
  const saved = source === undefined ? caseOfSeed(specOf(request), request.seed!) : readCase(source);
  const name = request.name ?? (source === undefined ? caseName(saved) : basename(source).replace(/\.json$/i, ''));
  const file = join(request.dir, `${name}.json`);
  store(file, saved, request.program);
  return { file, isOfProgram: saved.model === PROGRAM };
}

function caseOfSeed(spec: NamedSpec, seed: number): SavedCase {
  const scenario = resolveScenario(spec);
  const run = traceSeed(scenario, seed);
  if (run.violation === undefined && spec.bug !== undefined) {
    throw new InputError(
      `${spec.bug} does not show on seed ${seed}, so its case would be stale; \`percolab sweep --bail\` finds a seed`,
    );
  }
  return caseOf(run.violation ? investigate(scenario, seed, run.violation.property) : run, storedSpec(spec), seed);
}

/** Stores a case, unless `regress` could not run it or `file` holds another. */
function store(file: string, saved: SavedCase, program: string | undefined): void {
  const text = formatCase(saved);
  try {
    const stored = parseCase(text);
    // Without its command, a program's case can only be read.
    const canRun = stored.model !== PROGRAM || program !== undefined;
    for (const withBug of canRun ? new Set([false, stored.bug !== undefined]) : []) {
      replay(resolveCase(stored, withBug, undefined, program), stored.steps);
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`\`regress\` could not run this case, so it is not kept: ${error.message}`);
  }
  // Git may have changed the line ends.
  if (existsSync(file) && readFileSync(file, 'utf8').replaceAll('\r\n', '\n') !== text) {
    throw new InputError(`${file} holds another case; choose another --name, or delete it first`);
  }
  writeWhole(file, text);
}
