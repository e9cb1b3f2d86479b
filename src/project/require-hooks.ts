import { existsSync, readFileSync } from 'node:fs';
import Module, { SourceMap } from 'node:module';
import { dirname, resolve } from 'node:path';
import type { Service } from 'ts-node';

let compiler: Service | undefined;
let isRedirecting = false;

/** Teaches `require`, once in each thread, to load a user's file. */
export function prepareRequire(file: string): void {
  // A user's line can lie deeper than the ten frames that a stack holds by default.
  Error.stackTraceLimit = Math.max(Error.stackTraceLimit, 30);
  if (/ts$/i.test(file)) compiler ??= registerCompiler();
  if (!isRedirecting) redirectRequests();
  isRedirecting = true;
}

function registerCompiler(): Service {
  // The user's tsconfig.json and package type are ignored, so that a file means the same in every project.
  return (require('ts-node') as typeof import('ts-node')).register({
    transpileOnly: true,
    skipProject: true,
    pretty: false,
    // Without a project, patterns are relative to `cwd`, and a file may lie anywhere.
    cwd: resolve('/'),
    moduleTypes: { '**/*.ts': 'cjs' },
    compilerOptions: { target: 'es2022', module: 'commonjs', moduleResolution: 'bundler', esModuleInterop: true },
  });
}

function redirectRequests(): void {
  const loader = Module as unknown as {
    _resolveFilename(request: string, parent?: Module, ...rest: unknown[]): string;
  };
  const original = loader._resolveFilename;
  loader._resolveFilename = (request, parent, ...rest) =>
    original.call(loader, redirect(request, parent?.filename), parent, ...rest);
}

function redirect(request: string, importer: string | undefined): string {
  // The kernel knows effects by their classes, so it would not understand another copy's, and a command that is
  // installed globally would find no copy at all.
  if (request === 'percolab') return resolve(__dirname, '../index.js');
  // In an ES module project, TypeScript has `./rules.js` name rules.ts.
  if (!importer?.endsWith('.ts') || !/^\..*\.js$/.test(request)) return request;
  const source = resolve(dirname(importer), request.replace(/js$/, 'ts'));
  return existsSync(source) ? source : request;
}

/** The line of a file from which a line of its compiled code came. */
export function sourceLine(file: string, compiledLine: number): number {
  if (!compiler || !file.endsWith('ts')) return compiledLine;
  const compiled = compiler.compile(readFileSync(file, 'utf8'), file);
  const map = Buffer.from(compiled.slice(compiled.lastIndexOf(',') + 1), 'base64').toString();
  const entry = new SourceMap(JSON.parse(map)).findEntry(compiledLine - 1, Number.MAX_SAFE_INTEGER);
  return 'originalLine' in entry ? entry.originalLine + 1 : compiledLine;
}
