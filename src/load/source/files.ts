import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { catalogue } from '../../../models';
import { lineageOf } from '../../model/model';
import type { ScenarioSpec } from '../../run/scenario';
import { InputError } from '../../support/input-error';
import { compile, isInPackage } from '../compile';
import { hash } from '../hash';
import { exportsOf, hasToAwait, isFileName } from '../load';
import { nodeFileOf } from '../node-file';
import { resolveModel, resolveScenario } from '../resolve';
import { COMPILED_ROOT, resolutions, resolveImport } from '../sources';

export const PACKAGE_ROOT = resolve(COMPILED_ROOT, '..');
const SCRIPT = /\.[cm]?[jt]s$/i;

export interface SourceFile {
  /** What Node loads: for a built-in model, the compiled file. */
  readonly module: string;
  /** Where its source is, from the working directory. */
  readonly file: string;
  readonly text: string;
  /** Whether it belongs to a model that the user's only builds on. */
  readonly isBase?: boolean;
  /** In a file of catalogued bugs, the name of the only one that is switched on. */
  readonly variant?: string;
}

/** The files of a built-in model, or the user's file with the local files that it imports and the model it builds on. */
export function modelFiles(spec: ScenarioSpec): SourceFile[] {
  if (spec.program !== undefined)
    throw new InputError('coverage and mutants need TypeScript or JavaScript source, so they cannot go with --program');
  const { model, workloads } = resolveScenario(spec);
  // A workload such as indexing brings a part of the model with it.
  const equipment = workloads.filter((workload) => workload.equip);
  const named = resolveModel(spec.model, spec.bug);
  // Only the machines load these, so it is their text that says what they import.
  if (model.programs?.length) return importedFrom(model.programs, isUsers, reachedFrom).map(read);
  if (spec.model === undefined || !isFileName(spec.model)) {
    const bugs = spec.bug === undefined ? [] : moduleDefining(named);
    return [
      ...builtInFiles([resolveModel(spec.model), ...equipment]),
      ...bugs.map((module) => ({ ...read(module), variant: named.name })),
    ];
  }
  const [root, ...imported] = importedFrom([realpathSync(spec.model)], isUsers);
  const base = lineageOf(named)?.base;
  const definingBase = base ? imported.filter((module) => holds(exportsOf(module) as object, base)) : [];
  const ofBase = importedFrom(definingBase, isUsers);
  const builtOn = catalogue
    .map((entry) => entry.model)
    .filter(({ rules }) => Object.keys(rules).every((rule) => rule in model.rules));
  return [
    ...[root, ...imported].map((module) => ({ ...read(module), isBase: module !== root && ofBase.includes(module) })),
    ...builtInFiles([...builtOn, ...equipment]).map((source) => ({ ...source, isBase: true })),
  ];
}

/** The model's files, for running it with other code in their place. */
export function substitutableFiles(spec: ScenarioSpec): SourceFile[] {
  const files = modelFiles(spec);
  const compiled = files.find(({ file }) => !SCRIPT.test(file));
  if (compiled)
    throw new InputError(`coverage and mutants need TypeScript or JavaScript source, which ${compiled.file} is not`);
  if (spec.model === undefined || !hasToAwait(spec.model)) return files;
  throw new InputError(
    `coverage and mutants need files that load at once, and ${spec.model}, or a module that it imports, has a top-level await`,
  );
}

/** A file's text, or that text instrumented, as CommonJS. The built-in models are compiled to assign their fields. */
export function codeOf(source: SourceFile, text = source.text): string {
  const options = isBuiltIn(source) ? { useDefineForClassFields: false } : undefined;
  return compile(options ? source.file : source.module, text, options).code!;
}

export function filesNamedIn({ model, workload, faults }: ScenarioSpec): string[] {
  const node = nodeFileOf(model);
  const others = [node === undefined ? model : undefined, workload, faults].filter((name) => name !== undefined);
  return [...(node === undefined ? [] : [node]), ...others.filter(isFileName)];
}

/** These files of the user's, with the local files that they import, JSON too. */
export function usersFiles(names: readonly string[]): SourceFile[] {
  return importedFiles(names, isLocal).map(read);
}

/** These files of the user's, with all that they import but for percolab itself. */
export function importedFiles(names: readonly string[], isWanted = isOutsideBench): string[] {
  const roots = names.map((name) => realpathSync(name));
  return importedFrom(roots, isWanted, reachedFrom);
}

/** The file that `--file` means: by its path, or by as much of the end of its path as tells it from the model's others. */
export function findFile(name: string, files: readonly SourceFile[]): SourceFile {
  const path = existsSync(name) ? realpathSync(name) : undefined;
  const exact = files.filter(({ file }) => resolve(file) === path);
  const ending = files.filter(({ file }) => resolve(file).endsWith(join(sep, name)));
  const matches = [exact, ending.filter(({ isBase }) => !isBase)].find((each) => each.length > 0) ?? ending;
  if (matches.length === 1) return matches[0];
  const choices = matches.length > 0 ? matches : files.filter(({ isBase }) => !isBase);
  const flaw = matches.length > 0 ? 'is ambiguous' : 'is not a file of this model';
  throw new InputError(`${name} ${flaw}; choose from ${choices.map(({ file }) => file).join(', ')}`);
}

function builtInFiles(definitions: readonly object[]): SourceFile[] {
  return importedFrom(definitions.flatMap(moduleDefining), (module) => isCompiled(module, 'models', 'sims'))
    .filter((module) => isCompiled(module, 'models'))
    .map(read);
}

export function isBuiltIn({ module }: SourceFile): boolean {
  return isCompiled(module, 'models');
}

function isCompiled(module: string, ...folders: string[]): boolean {
  return folders.some((folder) => module.startsWith(COMPILED_ROOT + folder + sep));
}

function isOutsideBench(module: string): boolean {
  return !module.startsWith(COMPILED_ROOT);
}

function isLocal(module: string): boolean {
  return isOutsideBench(module) && !isInPackage(module);
}

function isUsers(module: string): boolean {
  return SCRIPT.test(module) && isLocal(module);
}

/** Of WebAssembly, a digest stands for the text. */
export function textOf(file: string): string {
  const bytes = readFileSync(file);
  return bytes[0] === 0 ? hash(bytes) : bytes.toString();
}

function read(module: string): SourceFile {
  const path = isCompiled(module, 'models')
    ? join(PACKAGE_ROOT, relative(COMPILED_ROOT, module)).replace(/\.js$/, '.ts')
    : module;
  const text = textOf(path).replace(/^\uFEFF/, '');
  return { module, file: relative('.', path).replaceAll(sep, '/'), text };
}

function holds(exports: object | undefined, definition: object): boolean {
  return [exports, ...Object.values(exports ?? {})].flat().includes(definition);
}

/** Of the built-in modules that export this, alone or in a list, the one that does not merely pass it on. */
function moduleDefining(definition: object): string[] {
  const exports = (module: NodeJS.Module): boolean => holds(module.exports, definition);
  return Object.values(require.cache)
    .filter((module) => isCompiled(module!.filename, 'models', 'sims') && exports(module!))
    .filter((module) => !module!.children.some(exports))
    .map((module) => module!.filename);
}

function importedFrom(roots: readonly string[], isWanted: (module: string) => boolean, importsOf = loadedBy): string[] {
  const modules = new Set(roots);
  for (const module of modules) for (const imported of importsOf(module).filter(isWanted)) modules.add(imported);
  return [...modules];
}

/** What a module has loaded so far. */
function loadedBy(module: string): string[] {
  const natively = (require.cache[module]?.children ?? []).map(({ filename }) => filename);
  return [...(resolutions.get(module)?.values() ?? []), ...natively].filter((file) => isAbsolute(file));
}

/** What a module has loaded, and what its text says that it may load later, as with a `require` inside a rule. */
function reachedFrom(module: string): string[] {
  const text = SCRIPT.test(module) ? readFileSync(module, 'utf8') : '';
  const named = Array.from(text.matchAll(/\b(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]/g), ([, request]) => {
    try {
      return resolveImport(request, module);
    } catch {
      // The import brings only types, or is optional.
      return '';
    }
  });
  return [...named.filter((file) => isAbsolute(file)), ...loadedBy(module)];
}
