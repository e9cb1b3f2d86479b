import { createInstrumenter } from 'istanbul-lib-instrument';
import { compile, isTypeScript } from '../../load/compile';
import { markAuxiliary, type ParsedFile } from '../../load/source/auxiliary';
import { codeOf, substitutableFiles } from '../../load/source/files';
import type { FileCoverage } from '../../report/coverage';
import type { ScenarioSpec } from '../../run/scenario';
import type { Tally } from '../tally';
import { COUNTERS, loadCounted } from './count';

type FileMap = ReturnType<ReturnType<typeof createInstrumenter>['lastFileCoverage']>;
type Span = FileMap['statementMap'][string];

/** By Istanbul's type of branch. */
const MISSES: Readonly<Record<string, (arm: number, hasPlace: boolean) => string>> = {
  if: (arm, hasPlace) => (arm === 0 ? 'never true' : hasPlace ? 'else never taken' : 'never false'),
  'cond-expr': (arm) => (arm === 0 ? 'never true' : 'never false'),
  'binary-expr': (arm) => `operand ${arm + 1} never evaluated`,
  switch: () => 'case never taken',
  'default-arg': () => 'default never used',
};

/** Puts a counter at each statement and branch of the model's code. */
export function instrumentForCoverage(spec: ScenarioSpec) {
  const files = markAuxiliary(substitutableFiles(spec).filter(({ isBase }) => !isBase)).map((file) => {
    const { source } = file;
    const instrumenter = createInstrumenter({
      coverageVariable: COUNTERS,
      esModules: isTypeScript(source.file) || /^\s*(import|export)\b/m.test(source.text) || compile(source.file).awaits,
      autoWrap: true,
      parserPlugins: isTypeScript(source.file) ? ['typescript'] : [],
    });
    const code = codeOf(source, instrumenter.instrumentSync(source.text, source.module));
    return { ...file, code, map: instrumenter.lastFileCoverage() };
  });
  const code = Object.fromEntries(files.map(({ source, code }) => [source.module, code]));
  const sizes = files.map(({ map }) => [map.s, map.f, map.b].flatMap((table) => Object.values(table).flat()).length);
  const counted = { code, sizes };
  /** Gives meaning to the counts of a sweep. */
  const coverageOf = ({ coverage = [], seeds }: Tally): FileCoverage[] => {
    const { onLoading } = loadCounted(spec, counted);
    let index = -1;
    const next = (): number => (onLoading[++index] ? seeds : (coverage[index] ?? 0));
    return files.map((file) => readCounts(file, file.map, next)).sort((a, b) => a.file.localeCompare(b.file, 'en'));
  };
  return { counted, coverageOf };
}

/** `next` gives the counts in the order in which a sweep lists them: statements, functions, branches. */
function readCounts({ source, tree, isAuxiliary }: ParsedFile, map: FileMap, next: () => number): FileCoverage {
  const offsetOf = ({ line, column }: Span['start']): number => tree.getLineStarts()[line - 1] + column;
  const counted = (span: Span, line = span.start.line) => ({ span, start: offsetOf(span.start), line, seeds: next() });
  const statements = Object.values(map.statementMap).map((span) => counted(span));
  const entries = Object.values(map.fnMap).map(({ decl, loc }) => [
    { ...counted(loc, decl.start.line), miss: 'never called' },
  ]);
  const conditions = Object.values(map.branchMap).map(({ type, loc, locations }) =>
    // An `if` with no `else` has a branch with no place.
    locations.map((arm, index) => ({
      ...counted(arm.start.line ? arm : loc),
      miss: MISSES[type](index, !!arm.start.line),
    })),
  );
  const starts = [...Object.values(map.fnMap), ...Object.values(map.branchMap)].map(({ loc }) => offsetOf(loc.start));
  const dead = [...statements, ...entries.flat()].filter(({ seeds }) => seeds === 0);
  const branches = [...entries, ...conditions].flatMap((arms, decision) =>
    arms
      .filter(({ start }) => !isAuxiliary(start))
      .map((arm) => ({
        line: arm.line,
        seeds: arm.seeds,
        miss: arm.miss,
        decision,
        code: tree.text.slice(tree.getLineStarts()[arm.line - 1], tree.getLineStarts()[arm.line]).trim(),
        isCutOff: dead.some(({ start, span }) => start < starts[decision] && starts[decision] < offsetOf(span.end)),
      })),
  );
  return {
    file: source.file,
    statements: statements.filter(({ start }) => !isAuxiliary(start)).map(({ line, seeds }) => ({ line, seeds })),
    branches: branches.sort((a, b) => a.line - b.line),
  };
}
