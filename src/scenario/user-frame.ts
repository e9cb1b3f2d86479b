import { isAbsolute, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const OWN_FOLDERS = ['src', 'models', 'sims'].map((folder) => join(__dirname, '../..', folder) + sep);

/** A stack frame, or the line that Node puts above the stack of a syntax error. */
const PLACE = /^(?:\s+at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?|(\S.*):(\d+))$/gm;

/** The innermost place in an error's stack that is in neither this package, a library nor Node. */
export function userFrame({ stack = '' }: Error): { readonly file: string; readonly line: number } | undefined {
  for (const match of stack.matchAll(PLACE)) {
    const place = match[1] ?? match[3];
    const file = place.startsWith('file:') ? fileURLToPath(place) : place;
    if (!isAbsolute(file) || file.includes(`${sep}node_modules${sep}`)) continue;
    if (!OWN_FOLDERS.some((folder) => file.startsWith(folder))) return { file, line: Number(match[2] ?? match[4]) };
  }
  return undefined;
}
