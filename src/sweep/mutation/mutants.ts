import ts from 'typescript';
import { descendants, markAuxiliary, onlyReports, type ParsedFile } from '../../load/source/auxiliary';
import { codeOf, findFile, isBuiltIn, substitutableFiles } from '../../load/source/files';
import type { ScenarioSpec } from '../../run/scenario';
import type { MutableModel, Mutant } from './switch';

/** An emptied string, list or object is seldom a mistake that anyone makes, and nearly always just throws. */
const EXCLUDED = ['StringLiteral', 'ArrayDeclaration', 'ObjectLiteral', 'ArrowFunction', 'Regex', 'OptionalChaining'];
/** A change to less text than this, such as `true`, is shown with the rest of its line. */
const TELLING_LENGTH = 8;

/** Lists the mutants of a model, or of the named files alone, and compiles the code in which they can be switched on. */
export async function prepareMutants(spec: ScenarioSpec, fileNames: readonly string[] = []): Promise<MutableModel> {
  const all = substitutableFiles(spec);
  const chosen =
    fileNames.length > 0 ? fileNames.map((name) => findFile(name, all)) : all.filter(({ isBase }) => !isBase);
  const sources = chosen.some(isBuiltIn) ? all : all.filter((source) => !isBuiltIn(source));
  const files = markAuxiliary(sources, { reports: true })
    .filter(({ source }) => chosen.includes(source))
    .map(withBraces);

  const { Instrumenter } = await import('@stryker-mutator/instrumenter');
  const silence = new Proxy({}, { get: () => () => false }) as ConstructorParameters<typeof Instrumenter>[0];
  const result = await new Instrumenter(silence).instrument(
    // JavaScript is read as TypeScript too, since Stryker's other parser would obey the user's Babel configuration.
    files.map(({ text }, index) => ({ name: `${index}.ts`, content: text, mutate: true })),
    { plugins: null, excludedMutations: EXCLUDED, ignorers: [] },
  );

  const mutants = result.mutants.flatMap(({ id, fileName, location, mutatorName, replacement, status }): Mutant[] => {
    const { source, tree, isAuxiliary, offsetOf, droppable } = files[Number.parseInt(fileName, 10)];
    const [start, end] = [offsetOf(location.start), offsetOf(location.end)];
    const drops = mutatorName === 'BlockStatement';
    if (status === 'Ignored' || isAuxiliary(start) || (drops && droppable.get(start) !== end)) return [];
    const { line, character } = tree.getLineAndCharacterOfPosition(start);
    const change = describeChange(tree, start, end, drops ? undefined : replacement);
    return [{ id, module: source.module, file: source.file, line: line + 1, column: character + 1, change }];
  });
  return {
    spec,
    mutants: mutants.sort((a, b) => a.file.localeCompare(b.file, 'en') || a.line - b.line || a.column - b.column),
    plain: Object.fromEntries(sources.map((source) => [source.module, codeOf(source)])),
    switched: Object.fromEntries(
      files.map(({ source }, index) => [source.module, codeOf(source, result.files[index].content)]),
    ),
  };
}

interface BracedFile extends ParsedFile {
  readonly text: string;
  /** Where each statement in braces ends, by where it starts. */
  readonly droppable: ReadonlyMap<number, number>;
  /** From a place in `text` to one in the source. */
  offsetOf(place: { line: number; column: number }): number;
}

/** Stryker empties blocks but drops no single statement, so each that may be dropped is made a block. */
function withBraces(file: ParsedFile): BracedFile {
  const { tree } = file;
  const droppable = new Map(
    descendants(tree).flatMap((node) => (isDroppable(node) ? [[node.getStart(), node.end]] : [])),
  );
  const braces = [
    ...[...droppable.values()].map((offset) => ({ offset, brace: '}' })),
    ...[...droppable.keys()].map((offset) => ({ offset, brace: '{' })),
  ].sort((a, b) => a.offset - b.offset);
  const pieces = braces.map(({ offset, brace }, index) => brace + tree.text.slice(offset, braces[index + 1]?.offset));
  const text = tree.text.slice(0, braces[0]?.offset) + pieces.join('');
  const lines = ts.createSourceMapSource(tree.fileName, text) as ts.SourceFileLike;
  const offsetOf: BracedFile['offsetOf'] = ({ line, column }) => {
    const braced = ts.getPositionOfLineAndCharacter(lines, line, column);
    return braced - braces.filter(({ offset }, before) => offset + before < braced).length;
  };
  return { ...file, text, droppable, offsetOf };
}

function isDroppable(node: ts.Node): boolean {
  const isJump = ts.isReturnStatement(node) || ts.isBreakOrContinueStatement(node) || ts.isThrowStatement(node);
  if (!(isJump || ts.isExpressionStatement(node)) || !ts.findAncestor(node, ts.isFunctionLike)) return false;
  if (ts.isExpressionStatement(node) && /^(super\(|['"]use )/.test(node.getText())) return false;
  const branch = ts.isBlock(node.parent) ? node.parent : node;
  if (!ts.isIfStatement(branch.parent)) return !isJump;
  // Dropping all that an `if` does is the same as making its condition false, which is a mutant already.
  const hasCompany = ts.isBlock(branch) && branch.statements.some((other) => other !== node && !onlyReports(other));
  return hasCompany || (!isJump && branch.parent.elseStatement !== undefined);
}

function describeChange(tree: ts.SourceFile, start: number, end: number, replacement: string | undefined): string {
  const oneLine = (code: string): string => code.replace(/\s+/g, ' ').trim();
  const original = tree.text.slice(start, end);
  if (replacement === undefined) return `${oneLine(original)} → (dropped)`;
  if (/^(case\b.*|default):$/.test(replacement)) return `${replacement} … → (its statements dropped)`;
  // Only the head of a loop is changed, and its body would swamp that.
  if (/^for\s*\(/.test(original) && original.includes('\n'))
    return `${oneLine(original.split('\n')[0])} … → ${oneLine(replacement.split('\n')[0])} …`;
  if (original.length >= TELLING_LENGTH) return `${oneLine(original)} → ${oneLine(replacement)}`;
  const before = tree.text.slice(start - tree.getLineAndCharacterOfPosition(start).character, start);
  const after = tree.text.slice(end, tree.getLineEndOfPosition(end));
  return `${oneLine(before + original + after)} → ${oneLine(before + replacement + after)}`;
}
