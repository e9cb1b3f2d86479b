import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError } from '../kernel/input-error';

/** Whether a name given for a model, workload or fault profile is a file's. */
export function isFileName(name: string): boolean {
  return /\.[cm]?[jt]s$/i.test(name);
}

/** The default export of a user's file. `field` is one that the right kind of export has. */
export function loadDefault<Export>(kind: string, file: string, field: keyof Export & string): Export {
  const path = resolve(file);
  if (!existsSync(path)) throw new InputError(`there is no ${kind} file ${file}`);
  const exports = require(path);
  const loaded = exports.default ?? exports;
  if (loaded?.[field] === undefined) throw new InputError(`the default export of ${file} is not a ${kind}`);
  return loaded;
}
