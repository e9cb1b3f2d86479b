import colors from 'picocolors';
import { plural } from '../support/words';

interface Place {
  readonly line: number;
  /** How many seeds reached this place. Code that runs as the model is loaded is reached by all. */
  readonly seeds: number;
}

interface Branch extends Place {
  /** Branches of one condition share this. */
  readonly decision: number;
  /** What never happened, if no seed reached the branch, such as `never false`. */
  readonly miss: string;
  /** The line's text. */
  readonly code: string;
  /** Whether the branch lies within code that no seed reached. */
  readonly isCutOff: boolean;
}

export interface FileCoverage {
  readonly file: string;
  readonly statements: readonly Place[];
  /** The entry to a function counts as one. */
  readonly branches: readonly Branch[];
}

export interface CoverageSummary {
  readonly branches: number;
  readonly reached: number;
  /** `miss` says what never happened there, such as `never false`. */
  readonly unreached: readonly { readonly file: string; readonly line: number; readonly miss: string }[];
}

function branchesOf(files: readonly FileCoverage[]) {
  return files.flatMap(({ file, branches }) => branches.map((branch) => ({ file, ...branch })));
}

export function summariseCoverage(files: readonly FileCoverage[]): CoverageSummary {
  const branches = branchesOf(files);
  const unreached = branches.filter(({ seeds }) => seeds === 0).map(({ file, line, miss }) => ({ file, line, miss }));
  return { branches: branches.length, reached: branches.length - unreached.length, unreached };
}

export function showCoverage(files: readonly FileCoverage[]): string {
  const { branches, reached } = summariseCoverage(files);
  const shown = branchesOf(files).filter(({ seeds, isCutOff }) => seeds === 0 && !isCutOff);
  const inner = branches - reached - shown.length;
  return [
    colors.bold(`Seeds reached ${reached} of the model's ${branches} ${branches === 1 ? 'branch' : 'branches'}.`),
    ...shown.map(({ file, line, miss, code }) => `  ${file}:${line}  ${miss}:  ${colors.dim(code)}`),
    ...(inner > 0 ? [`  and ${plural(inner, 'other')} within these`] : []),
  ].join('\n');
}

/** The tracefile format of LCOV, with a count of seeds in place of a count of executions. */
export function lcovOf(files: readonly FileCoverage[]): string {
  const records = files.flatMap(({ file, statements, branches }) => {
    const lines = new Map<number, number>();
    for (const { line, seeds } of [...statements, ...branches].sort((a, b) => a.line - b.line))
      lines.set(line, Math.max(seeds, lines.get(line) ?? 0));
    if (lines.size === 0) return [];
    const arms: number[] = [];
    return [
      'TN:',
      `SF:${file}`,
      ...branches.map(({ line, decision, seeds }) => {
        arms[decision] = (arms[decision] ?? -1) + 1;
        return `BRDA:${line},${decision},${arms[decision]},${seeds}`;
      }),
      `BRF:${branches.length}`,
      `BRH:${branches.filter(({ seeds }) => seeds > 0).length}`,
      ...[...lines].map(([line, seeds]) => `DA:${line},${seeds}`),
      `LF:${lines.size}`,
      `LH:${[...lines.values()].filter((seeds) => seeds > 0).length}`,
      'end_of_record',
    ];
  });
  return records.map((record) => `${record}\n`).join('');
}
