import ts from 'typescript';
import { addTo } from '../../support/collections';
import type { SourceFile } from './files';

/** Auxiliary code describes, counts or checks what the protocol does, and takes no part in it. */

const DESCRIBING_FIELDS = new Set(['describe', 'describeRow']);
/** Fields of a model, a probe, a setting or an invariant, each of which also has a `name`. */
const DEFINITION_FIELDS = new Set(['probes', 'invariants', 'kindOf', 'applies', 'draw', 'check']);
/** Calls that tell the bench or the user something, and give nothing back. */
const REPORT = /^console\.\w+$|(^|\.)(probe|issued|commitPoint|claimCommitTs)$/;

export interface ParsedFile {
  readonly source: SourceFile;
  readonly tree: ts.SourceFile;
  /** Whether the character at this offset lies in auxiliary code. */
  isAuxiliary(offset: number): boolean;
}

/** With `reports`, statements that only count a probe, print, or word an error are auxiliary too. */
export function markAuxiliary(sources: readonly SourceFile[], { reports = false } = {}): ParsedFile[] {
  const trees = sources.map(({ file, text }) => ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true));
  const marked = new Set(
    trees.flatMap((tree, index) =>
      descendants(tree).filter(
        (node) =>
          isAuxiliaryField(node) ||
          isOtherVariant(node, sources[index].variant) ||
          (reports && (onlyReports(node) || (node.parent && ts.isThrowStatement(node.parent)))),
      ),
    ),
  );
  markHelpers(trees, marked);
  return trees.map((tree, index) => {
    const spans = [...marked]
      .filter((node) => node.getSourceFile() === tree)
      .map((node) => [node.getStart(), node.end]);
    const isAuxiliary = (offset: number): boolean => spans.some(([start, end]) => start <= offset && offset < end);
    return { source: sources[index], tree, isAuxiliary };
  });
}

export function descendants(node: ts.Node, found: ts.Node[] = []): ts.Node[] {
  found.push(node);
  node.forEachChild((child) => void descendants(child, found));
  return found;
}

function fieldOf(object: ts.Node, name: string): ts.Node | undefined {
  return ts.isObjectLiteralExpression(object)
    ? object.properties.find((each) => each.name?.getText() === name)
    : undefined;
}

function isAuxiliaryField(node: ts.Node): boolean {
  if (!ts.isObjectLiteralElement(node) || !ts.isObjectLiteralExpression(node.parent)) return false;
  const name = node.name?.getText() ?? '';
  return DESCRIBING_FIELDS.has(name) || (DEFINITION_FIELDS.has(name) && fieldOf(node.parent, 'name') !== undefined);
}

function isOtherVariant(node: ts.Node, variant: string | undefined): boolean {
  const name = variant !== undefined && fieldOf(node, 'summary') && fieldOf(node, 'name');
  return !!name && ts.isPropertyAssignment(name) && name.initializer.getText().slice(1, -1) !== variant;
}

export function onlyReports(node: ts.Node): boolean {
  if (ts.isExpressionStatement(node))
    return ts.isCallExpression(node.expression) && REPORT.test(node.expression.expression.getText());
  if (!ts.isIfStatement(node)) return false;
  const waits = descendants(node.expression).some((each) => ts.isYieldExpression(each) || ts.isAwaitExpression(each));
  const statements = [node.thenStatement, node.elseStatement ?? []]
    .flat()
    .flatMap((branch) => (ts.isBlock(branch) ? [...branch.statements] : [branch]));
  return !waits && statements.length > 0 && statements.every(onlyReports);
}

/** Adds the functions and constants that only marked code uses. They are matched by name, so a namesake keeps one in. */
function markHelpers(trees: readonly ts.SourceFile[], marked: Set<ts.Node>): void {
  const nodes = trees.flatMap((tree) => descendants(tree));
  const mentions = new Map<string, ts.Node[]>();
  for (const node of nodes.filter(ts.isIdentifier))
    if (!ts.findAncestor(node, ts.isImportDeclaration)) addTo(mentions, node.text, node);
  const helpers = nodes.filter(isHelper).map((helper) => {
    const isExported = ts.getCombinedModifierFlags(helper) & ts.ModifierFlags.Export;
    const scope = ts.findAncestor(helper.parent, (node) => ts.isBlock(node) || ts.isSourceFile(node));
    const uses = (mentions.get(helper.name!.getText()) ?? []).filter(
      (use) => !isWithin(use, helper) && (isExported || isWithin(use, scope)),
    );
    return { helper, uses };
  });
  for (let size = -1; size < marked.size; ) {
    size = marked.size;
    for (const { helper, uses } of helpers) {
      if (uses.length > 0 && uses.every((use) => ts.findAncestor(use, (node) => marked.has(node)))) marked.add(helper);
    }
  }
}

function isHelper(node: ts.Node): node is ts.FunctionDeclaration | ts.VariableDeclaration {
  if (ts.isFunctionDeclaration(node)) return node.name !== undefined;
  // What a process yields is done, whoever uses the result.
  return ts.isVariableDeclaration(node) && !descendants(node).some(ts.isYieldExpression);
}

function isWithin(node: ts.Node, outer: ts.Node | undefined): boolean {
  return ts.findAncestor(node, (each) => each === outer) !== undefined;
}
