import ts from 'typescript';
import { compile } from '../compile';
import { isBuiltIn, type SourceFile } from './files';

/** A file's text, or that text instrumented, as CommonJS. The built-in models are compiled to assign their fields. */
export function codeOf(source: SourceFile, text = source.text): string {
  const options = isBuiltIn(source) ? { useDefineForClassFields: false } : undefined;
  return compile(options ? source.file : source.module, text, options).code!;
}

export function parse(source: SourceFile): ts.SourceFile {
  return ts.createSourceFile(source.file, source.text, ts.ScriptTarget.Latest, true);
}

export function descendants(node: ts.Node, found: ts.Node[] = []): ts.Node[] {
  found.push(node);
  node.forEachChild((child) => void descendants(child, found));
  return found;
}
