import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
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

function isOutside(root: string, path: string): boolean {
  const way = relative(root, path);
  return way.split(sep)[0] === '..' || isAbsolute(way);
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
    if (isOutside(root, exists ? realpathSync(path) : path)) {
      throw new InputError(
        `will not load ${JSON.stringify(file)}: it lies outside this project, ${root}${isNode ? '; name it yourself, with --node' : ''}`,
      );
    }
    if (!exists) throw new InputError(`there is no file ${JSON.stringify(file)} in this project, ${root}`);
    return relative('.', path);
  });
}
