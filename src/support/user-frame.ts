import { SourceMap } from 'node:module';
import { isAbsolute, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const [BENCH_FOLDER, ...BUILT_IN_FOLDERS] = ['src', 'models', 'sims'].map(
  (folder) => join(__dirname, '../..', folder) + sep,
);

/** A stack frame, or the line that Node puts above the stack of a syntax error. */
const PLACE = /^(?:\s+at (?:async )?(?:.*? \()?(.+):(\d+):(\d+)\)?|(\S.*):(\d+))$/gm;

export interface Frame {
  readonly file: string;
  readonly line: number;
}

/** By file. Each is parsed when it is first needed. */
const sourceMaps = new Map<string, string | SourceMap | undefined>();

export function addSourceMap(file: string, map: string | undefined): void {
  sourceMaps.set(file, map);
}

/** Innermost first, and by the lines of the source. */
export function framesOf(stack: string): Frame[] {
  return Array.from(stack.matchAll(PLACE), (match) => {
    const place = match[1] ?? match[4];
    const [file, line] = [place.startsWith('file:') ? fileURLToPath(place) : place, Number(match[2] ?? match[5])];
    const known = sourceMaps.get(file);
    const map = typeof known === 'string' ? new SourceMap(JSON.parse(known)) : known;
    if (map) sourceMaps.set(file, map);
    const entry = map?.findEntry(line - 1, match[3] ? Number(match[3]) - 1 : Number.MAX_SAFE_INTEGER);
    return { file, line: entry && 'originalLine' in entry ? entry.originalLine + 1 : line };
  });
}

export function isBuiltInModel({ file }: Frame): boolean {
  return BUILT_IN_FOLDERS.some((folder) => file.startsWith(folder));
}

export function isInLibrary({ file }: Frame): boolean {
  return file.includes(`${sep}node_modules${sep}`) && !file.startsWith(BENCH_FOLDER);
}

/** Whether the place is in neither this package, a library nor Node. */
export function isUsers(frame: Frame): boolean {
  const { file } = frame;
  if (!isAbsolute(file) || file.includes(`${sep}node_modules${sep}`)) return false;
  return !file.startsWith(BENCH_FOLDER) && !isBuiltInModel(frame);
}

/** The innermost place in an error's stack that is the user's. */
export function userFrame({ stack = '' }: Error): Frame | undefined {
  return framesOf(stack).find(isUsers);
}
