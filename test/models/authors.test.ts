import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { catalogue } from '../../models';
import * as api from '../../src';
import { ROOT } from '../cli';

/** What the author of a variant gets from the package, without reading its source. */

const ts = createRequire(import.meta.url)('typescript');

const MODELS = catalogue.map(({ name, model }) => {
  const [exported] = Object.entries(api).find(([, value]) => value === model);
  return { name, exported, namespace: exported[0].toUpperCase() + exported.slice(1), rules: Object.keys(model.rules) };
});

const VARIANTS = join(ROOT, 'variants.ts');
const TEXT = [
  "import * as percolab from './dist/src';",
  ...MODELS.map(({ name, exported, rules }) => {
    const replacements = rules.map((rule) => `/*${name} ${rule}*/${rule}() { base./*${name} base.${rule}*/${rule}; }`);
    return `percolab.defineVariant(percolab.${exported}, { name: '', summary: '', rules: (base) => ({ ${replacements} }) });`;
  }),
].join('\n');

const editor = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getCompilationSettings: () => ({ module: ts.ModuleKind.Node16, lib: ['lib.es5.d.ts'], types: [] }),
  getDefaultLibFileName: ts.getDefaultLibFilePath,
  getScriptFileNames: () => [VARIANTS],
  getScriptVersion: () => '1',
  getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(file === VARIANTS ? TEXT : ts.sys.readFile(file)),
});

function shownAfter(mark) {
  const position = TEXT.indexOf(`/*${mark}*/`) + mark.length + 4;
  return ts.displayPartsToString(editor.getQuickInfoAtPosition(VARIANTS, position).documentation);
}

/** Those of the namespace, and those of the package itself. */
function namesExported(namespace) {
  const program = editor.getProgram();
  const checker = program.getTypeChecker();
  const own = checker.getExportsOfModule(
    checker.getSymbolAtLocation(program.getSourceFile(VARIANTS).statements[0].moduleSpecifier),
  );
  const inner = checker.getExportsOfModule(checker.getAliasedSymbol(own.find(({ name }) => name === namespace)));
  return [...own, ...inner].map(({ name }) => name);
}

/** For each rule, the text of its file. TiKV shares Percolator's oracle. */
function sourcesOf(name, rules) {
  const folder = join(ROOT, 'models', name);
  const texts = [...readdirSync(folder, { recursive: true }), '../percolator/oracle.ts']
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readFileSync(join(folder, file), 'utf8'));
  const declares = (rule) => (text) => new RegExp(`^export function\\*? ${rule}\\(`, 'm').test(text);
  return new Map(rules.map((rule) => [rule, texts.find(declares(rule))]));
}

describe.each(MODELS)('$name', ({ name, namespace, rules }) => {
  const sources = sourcesOf(name, rules);

  test('an editor shows who calls each rule, and what it is to do', () => {
    for (const rule of rules) {
      const contract = shownAfter(`${name} base.${rule}`);
      expect(contract, rule).toMatch(/^(Called|Spawned) [^.]+\.\s\S/);
      expect(shownAfter(`${name} ${rule}`), rule).toBe(contract);
      const [opening] = contract.split('.');
      for (const callers of opening.match(/\bby\s(`\w+`(,\s|\sand\s)?)+/g) ?? []) {
        for (const caller of callers.match(/(?<=`)\w+(?=`)/g))
          expect(sources.get(caller)?.includes(`rules.${rule}`), `${caller} calls ${rule}`).toBe(true);
      }
    }
  });

  test('the package exports all that the rules import', () => {
    const [types, values] = [namesExported(namespace), Object.keys({ ...api, ...Reflect.get(api, namespace) })];
    const missing = [...new Set(sources.values())].flatMap((text) =>
      ts
        .createSourceFile('', text, ts.ScriptTarget.Latest)
        .statements.filter(ts.isImportDeclaration)
        .flatMap(({ importClause }) =>
          importClause.namedBindings.elements.flatMap(({ isTypeOnly, name }) =>
            (isTypeOnly || importClause.isTypeOnly ? types : values).includes(name.text) ? [] : name.text,
          ),
        ),
    );
    expect(missing).toEqual([]);
  });

  test('api.md names each helper', () => {
    const manual = readFileSync(join(ROOT, 'docs/api.md'), 'utf8');
    expect(Object.keys(Reflect.get(api, namespace)).filter((helper) => !manual.includes(`\`${helper}\``))).toEqual([]);
  });
});
