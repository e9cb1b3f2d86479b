import { realpathSync, statSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { dirname, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Source } from '../support/modules';
import { compile, isInPackage, isTypeScript, tsconfigOf } from './compile';

/** CommonJS to run in place of what is on disk, by the path of the module. */
export type Substitutes = Readonly<Record<string, string>>;

export const COMPILED_ROOT = resolve(__dirname, '../..') + sep;
const PUBLIC_API = require.resolve('../index');
/** The built-in models, and the files of the bench that hold on to them. */
const HOLDS_MODELS = /^(models|sims|src.index\.js|src.load.(resolve|guarded-model)\.js)/;
const TYPESCRIPT_ENDINGS = ['.ts', '.mts', '.cts', '/index.ts'];

/** By importer, and then by request. */
export const resolutions = new Map<string, Map<string, string>>();
const compiledFiles = new Map<string, Source>();

/** The file or built-in module that a request means, by Node's rules and TypeScript's. */
export function resolveImport(request: string, importer: string): string {
  // The kernel knows effects by their classes, so it would not understand another copy's, and a command that is
  // installed globally would find no copy at all.
  if (request === 'percolab') return PUBLIC_API;
  if (isBuiltin(request)) return request;
  const isPath = /^[./]/.test(request) || importer === '';
  const paths = isPath ? [resolve(dirname(importer), request)] : aliasesOf(request, importer);
  const existing = (files: readonly string[]): string =>
    realpathSync(files.find((file) => statSync(file, { throwIfNoEntry: false })?.isFile())!);
  const byNode = (name: string): string => createRequire(importer || name).resolve(name);
  const ways = [
    ...paths.flatMap((path) => [
      // In an ES module project, TypeScript has `./rules.js` name rules.ts.
      () => existing(isTypeScript(importer) ? [path.replace(/(\.[cm]?)js$/, '$1ts')] : []),
      () => byNode(path),
      () => existing(TYPESCRIPT_ENDINGS.map((ending) => path + ending)),
    ]),
    () => byNode(request),
    // Some packages offer themselves only to `import`.
    () => existing([fileURLToPath(require('import-meta-resolve').resolve(request, pathToFileURL(importer).href))]),
  ];
  for (const way of ways) {
    try {
      return way();
    } catch {
      // The next way may find it.
    }
  }
  throw Object.assign(new Error(`Cannot find module '${request}'`), { code: 'MODULE_NOT_FOUND' });
}

function aliasesOf(request: string, importer: string): string[] {
  const tsconfig = tsconfigOf(importer);
  if (tsconfig === undefined) return [];
  return (require('get-tsconfig') as typeof import('get-tsconfig')).createPathsMatcher(tsconfig)?.(request) ?? [];
}

/** Finds and compiles what users' files import. A thread reads each file once. */
export class Sources {
  private readonly substituted: ReadonlyMap<string, Source>;

  constructor(substitutes: Substitutes = {}) {
    this.substituted = new Map(Object.entries(substitutes).map(([file, code]) => [file, { file, code }]));
  }

  get hasSubstitutes(): boolean {
    return this.substituted.size > 0;
  }

  /** For code under test, whose packages are loaded afresh with it. */
  readonly findFresh = (request: string, importer: string): Source => this.find(request, importer, true);

  /** Node is left to load its own modules, add-ons, the bench and, unless they are to be `fresh` too, packages. */
  find(request: string, importer: string, arePackagesFresh: boolean): Source {
    const known = resolutions.get(importer) ?? new Map<string, string>();
    const file = known.get(request) ?? resolveImport(request, importer);
    resolutions.set(importer, known.set(request, file));
    if (this.substituted.has(file)) {
      const source = this.substituted.get(file)!;
      // Only a cluster's programs may be instrumented and have a top-level `await`.
      return arePackagesFresh ? { ...source, awaits: compiledOnce(file).awaits } : source;
    }
    const isNative = file.startsWith(COMPILED_ROOT)
      ? arePackagesFresh || !this.hasSubstitutes || !HOLDS_MODELS.test(file.slice(COMPILED_ROOT.length))
      : isBuiltin(file) || file.endsWith('.node') || (isInPackage(file) && !arePackagesFresh);
    return isNative ? { file } : compiledOnce(file);
  }
}

function compiledOnce(file: string): Source {
  if (!compiledFiles.has(file)) compiledFiles.set(file, compile(file));
  return compiledFiles.get(file)!;
}
