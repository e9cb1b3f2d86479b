import { readFileSync } from 'node:fs';
import { basename, dirname, relative, resolve, sep } from 'node:path';
import type { TransformFailure, TransformOptions } from 'esbuild';
import type { TsConfigResult } from 'get-tsconfig';
import { PlacedError } from '../support/input-error';
import { compiled, type Source } from '../support/modules';

const TYPESCRIPT = /\.[cm]?tsx?$/i;
/**
 * A default import gives the module's `default` if it has one, and otherwise all its exports. By itself esbuild goes by the
 * importer's name, and cannot know that the imported file is compiled too.
 */
const DEFAULT_IMPORT = ['isNodeMode || !mod || !mod.__esModule', '!mod?.__esModule || !("default" in mod)'] as const;
const BEFORE_CLASS_FIELDS = /^es(\d|201\d|202[01])$/i;
const configurations = new Map<string, unknown>();

export function isTypeScript(file: string): boolean {
  return TYPESCRIPT.test(file);
}

export function isInPackage(file: string): boolean {
  return file.includes(`${sep}node_modules${sep}`);
}

/** The `tsconfig.json` nearest to a file of the user's or, if that leaves the file to a project that it refers to, that one's. */
export function tsconfigOf(file: string): TsConfigResult | undefined {
  if (isInPackage(file)) return undefined;
  const { getTsconfig, createFilesMatcher } = require('get-tsconfig') as typeof import('get-tsconfig');
  const nearest = getTsconfig(file, undefined, configurations) ?? undefined;
  if (!nearest?.config.references || createFilesMatcher(nearest)(file)) return nearest;
  const projects = nearest.config.references.map(({ path }) => {
    const named = resolve(dirname(nearest.path), path);
    return getTsconfig(named, named.endsWith('.json') ? basename(named) : undefined, configurations);
  });
  return projects.find((each) => each && createFilesMatcher(each)(file)) ?? nearest;
}

/** A file, or some text in its place, as CommonJS. Types are not checked. */
export function compile(
  file: string,
  text = new TextDecoder().decode(readFileSync(file)),
  compilerOptions = isTypeScript(file) ? tsconfigOf(file)?.config.compilerOptions : undefined,
): Source {
  if (file.endsWith('.json')) return { file, code: `module.exports = JSON.parse(${JSON.stringify(text)});` };
  if (!isTypeScript(file) && isCommonJs(file, text)) return { file, code: text };
  const { transformSync } = require('esbuild') as typeof import('esbuild');
  const options: TransformOptions = {
    sourcefile: file,
    loader: isTypeScript(file) ? 'ts' : 'js',
    target: `node${process.versions.node}`,
    tsconfigRaw: JSON.stringify({ compilerOptions }),
    define: { 'import.meta': 'importMeta' },
    logLevel: 'silent',
  };
  try {
    const banner = file.endsWith('.cjs') ? '' : "'use strict';";
    const supported = { 'dynamic-import': false };
    const { code, map } = transformSync(text.replace(/^#!/, '//'), {
      ...options,
      format: 'cjs',
      banner,
      supported,
      sourcemap: true,
    });
    return compilerOptions?.emitDecoratorMetadata
      ? byTypeScript(file, text, compilerOptions, false)
      : { file, code: code.replace(...DEFAULT_IMPORT), sourceMap: map };
  } catch {
    // What compiles only as an ES module has a top-level `await`.
    try {
      transformSync(text, { ...options, format: 'esm' });
    } catch (thrown) {
      const [flaw] = (thrown as TransformFailure).errors ?? [];
      throw flaw ? new PlacedError(`${relative('.', file)}:${flaw.location?.line ?? 1}: ${flaw.text}`) : thrown;
    }
    return byTypeScript(file, text, compilerOptions, true);
  }
}

function isCommonJs(file: string, code: string): boolean {
  try {
    return !file.endsWith('.mjs') && !/\bimport\s*\(/.test(code) && compiled({ file, code }) !== undefined;
  } catch {
    return false;
  }
}

/** For the two things that esbuild does not write: decorators' metadata, and CommonJS with a top-level `await`. */
function byTypeScript(file: string, text: string, given: object | undefined, awaits: boolean): Source {
  const ts = require('typescript') as typeof import('typescript');
  const { experimentalDecorators, emitDecoratorMetadata, target = 'esnext' } = Object(given);
  // The default goes by the user's target. A field that is defined would hide what a decorator puts on the prototype.
  const { useDefineForClassFields = !BEFORE_CLASS_FIELDS.test(target) } = Object(given);
  const { outputText, sourceMapText } = ts.transpileModule(text, {
    // A name that ends in .mts would keep the output an ES module.
    fileName: isTypeScript(file) ? 'module.ts' : 'module.js',
    compilerOptions: {
      ...{ experimentalDecorators, emitDecoratorMetadata, useDefineForClassFields },
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.CommonJS,
      sourceMap: true,
    },
  });
  return { file, code: outputText.replace(/\bimport\.meta\b/g, 'importMeta '), sourceMap: sourceMapText, awaits };
}
