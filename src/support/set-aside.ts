import { createHash } from 'node:crypto';
import { readFileSync, renameSync, statSync } from 'node:fs';
import { join, parse } from 'node:path';
import { InputError } from './input-error';

/**
 * Makes room for `text` at `path`. If the file there is about something else, it moves to a name such as
 * `index.earlier-3fa2c1.html`, and a sentence says so.
 */
export function setAside(
  path: string,
  text: string,
  subjectOf: (text: string) => string | undefined,
): string | undefined {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return undefined;
    const old = readFileSync(path, 'utf8');
    const subject = subjectOf(old) ?? old;
    if (subject === subjectOf(text)) return undefined;
    const { dir, name, ext } = parse(path);
    const aside = join(dir, `${name}.earlier-${createHash('sha256').update(subject).digest('hex').slice(0, 6)}${ext}`);
    renameSync(path, aside);
    return `${path} was about something else, and is now ${aside}`;
  } catch (error) {
    throw new InputError(`cannot write ${path} (${(error as NodeJS.ErrnoException).code})`);
  }
}
