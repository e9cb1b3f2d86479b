import { accessSync, constants, existsSync, mkdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { InputError } from '../support/input-error';
import { setAside } from '../support/set-aside';
import type { Verdict } from '../support/verdict';
import { isReplaceable, writeWhole } from '../support/write-file';

/** All that a command may do besides give its result. */
export interface Io {
  readonly writesFiles: boolean;
  /** The folder for cases and pages. */
  readonly out: string;
  /** What a page says that it was made by. */
  readonly command: string;
  warn(text: string): void;
  /** Says at once what cannot wait for the result. */
  tell(text: string): void;
  /** `fraction` is the share that is done, if that is known. */
  progress(text: string, fraction?: number): void;
  /**
   * What the command has found so far. That is its report if it is interrupted, and cannot make a better one in time.
   * Each call replaces the one before, but a `file` is added to the report's files.
   */
  soFar(document: { readonly verdict: Verdict }, text: string, file?: { report: object; text: string }): void;
  /** A file that the user asked for by name could not be written. */
  onLoss(): void;
}

export const NO_IO: Io = {
  writesFiles: false,
  out: '',
  command: '',
  warn() {},
  tell() {},
  progress() {},
  soFar() {},
  onLoss() {},
};

interface SaveOptions {
  /** Whether the user asked for it by name. */
  readonly required?: boolean;
  /** If the file that is there has another subject, it is set aside and not replaced. */
  readonly subjectOf?: (text: string) => string | undefined;
}

/** Writes a file at no risk to the verdict. Gives its path, or warns that it could not. */
export function save(io: Io, path: string, makeText: () => string, options: SaveOptions = {}): string | undefined {
  if (!io.writesFiles) return undefined;
  const text = makeText();
  try {
    const moved = options.subjectOf && setAside(path, text, options.subjectOf);
    if (moved) io.warn(moved);
    writeWhole(path, text);
    return path;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    io.warn(error.message);
    if (options.required) io.onLoss();
    return undefined;
  }
}

/** Makes the folder, or says why it cannot be used. */
export function prepareFolder(out: string): string | undefined {
  try {
    mkdirSync(out || '.', { recursive: true });
    accessSync(out || '.', constants.W_OK);
    return undefined;
  } catch (error) {
    return `${out} is not a folder that can be written to (${(error as NodeJS.ErrnoException).code}); name another with --out`;
  }
}

export function discard(file: string): void {
  if (!existsSync(file) || !isReplaceable(statSync(file))) return;
  try {
    rmSync(realpathSync(file));
  } catch {
    // Writing the new one will meet the same trouble, and report it.
  }
}
