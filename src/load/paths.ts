import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { ScenarioSpec } from '../run/scenario';
import { InputError } from '../support/input-error';
import { isFileName } from './load';
import { nodeFileOf, nodeModel } from './node-file';

/** Users type paths from the working directory. Cases store them from the project's root, so that they can travel. */

/** The nearest folder, from the working directory upwards, with a package.json or .git; failing that, itself. */
function projectRoot(): string {
  for (let folder = process.cwd(); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, 'package.json')) || existsSync(join(folder, '.git'))) return folder;
  }
  return process.cwd();
}

function withFiles<Spec extends ScenarioSpec>(spec: Spec, change: (file: string, isNode?: boolean) => string): Spec {
  const changed: Record<string, string> = {};
  for (const field of ['model', 'workload', 'faults'] as const) {
    const name = spec[field];
    const node = field === 'model' ? nodeFileOf(name) : undefined;
    if (node !== undefined) changed[field] = nodeModel(change(node, true));
    else if (name !== undefined && isFileName(name)) changed[field] = change(name);
  }
  return { ...spec, ...changed };
}

/** A scenario as typed, with its files named as they are stored. */
export function storedSpec<Spec extends ScenarioSpec>(spec: Spec): Spec {
  return withFiles(spec, (file) => {
    const way = relative(projectRoot(), realpathSync(file)).split(sep).join('/');
    return way.startsWith('../') ? way : `./${way}`;
  });
}

/** A scenario as stored, with its files named as they would be typed. It may come from anyone, and files are code. */
export function localSpec<Spec extends ScenarioSpec>(spec: Spec): Spec {
  return withFiles(spec, (file, isNode) => {
    const root = projectRoot();
    const path = resolve(root, file);
    const exists = existsSync(path);
    const way = relative(root, exists ? realpathSync(path) : path);
    if (way.split(sep)[0] === '..' || isAbsolute(way)) {
      throw new InputError(
        `will not load ${JSON.stringify(file)}: it lies outside this project, ${root}${isNode ? '; name it yourself, with --node' : ''}`,
      );
    }
    if (!exists) throw new InputError(`there is no file ${JSON.stringify(file)} in this project, ${root}`);
    return relative('.', path);
  });
}

/** The files in a folder and below it whose names match, in order. What is no folder has none. */
export function filesIn(folder: string, name: RegExp): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => name.test(basename(file)))
    .sort()
    .map((file) => join(folder, file));
}
