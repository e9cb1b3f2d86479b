import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT } from '../cli';
import { isThorough } from '../effort';
import { linkPackages, project } from '../load/project';
import { blocksOf, PAGES, textOf } from './manual';

const snippets = PAGES.flatMap((page) =>
  blocksOf(page)
    .filter(({ language }) => language === 'ts')
    .map(({ text }, index) => [`${page.replaceAll(/\W/g, '-')}-${index + 1}.ts`, text]),
);

test('every TypeScript block parses', () => {
  expect(snippets.length).toBeGreaterThan(10);
  for (const [sourcefile, text] of snippets) transformSync(text, { loader: 'ts', sourcefile });
});

test.runIf(isThorough)('every TypeScript block is well typed, and api.md names every exported type', async () => {
  const { default: ts } = await import('typescript');
  const files = Object.fromEntries(snippets);
  const root = linkPackages(project(files));
  const program = ts.createProgram(
    Object.keys(files).map((name) => join(root, name)),
    { strict: true, skipLibCheck: true, module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022, types: [] },
  );
  const host = { getCanonicalFileName: String, getCurrentDirectory: () => root, getNewLine: () => '\n' };
  expect(ts.formatDiagnostics(ts.getPreEmitDiagnostics(program), host)).toBe('');

  const checker = program.getTypeChecker();
  const index = checker.getSymbolAtLocation(program.getSourceFile(join(ROOT, 'dist/src/index.d.ts')));
  const names = checker.getExportsOfModule(index).map(({ name }) => name);
  const manual = textOf('docs/api.md');
  expect(names).toContain('SweepOptions');
  expect(names.filter((name) => !new RegExp(`\`${name}\\b`).test(manual))).toEqual([]);
});
