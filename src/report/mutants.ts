import colors from 'picocolors';
import { plural } from '../support/words';
import { linesOf } from './terminal';

export interface Change {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** One line: the code, an arrow, and what it becomes. */
  readonly change: string;
}

export interface Kill {
  readonly status: 'killed';
  readonly property: string;
  /** `inconclusive` means that no seed failed, but that a sweep would not have passed either. */
  readonly killedBy: 'checker' | 'exception' | 'loop' | 'crash' | 'inconclusive';
  readonly seed?: number | undefined;
}

export interface Survival {
  readonly status: 'survived';
  /** Whether any run went otherwise than without the mutant. */
  readonly changedRuns: boolean;
  /** Probes that were reached without the mutant, and not with it. */
  readonly lostProbes: readonly string[];
}

export type MutantOutcome = Kill | Survival | { readonly status: 'unreached' | 'untried' };

export type TriedMutant = Change & MutantOutcome;

type Test = (mutant: TriedMutant) => boolean;

function survived(changedRuns: boolean): Test {
  return (mutant) => mutant.status === 'survived' && mutant.changedRuns === changedRuns;
}

function killedBy(...ways: Kill['killedBy'][]): Test {
  return (mutant) => mutant.status === 'killed' && ways.includes(mutant.killedBy);
}

/** What matters most comes last, where a terminal leaves it in view. */
const GROUPS: readonly (readonly [heading: string, holds: Test])[] = [
  ['Killed only by an exception', killedBy('exception')],
  ['Killed because they looped, or ended their process', killedBy('loop', 'crash')],
  ['Killed only in that a sweep would be inconclusive', killedBy('inconclusive')],
  ['Unreached: no seed ran this code', ({ status }) => status === 'unreached'],
  ['Survived, and changed no run', survived(false)],
  ['Survived, though runs went differently', survived(true)],
];

export function countMutants(mutants: readonly TriedMutant[]): Record<TriedMutant['status'], number> {
  const counts = { killed: 0, survived: 0, unreached: 0, untried: 0 };
  for (const { status } of mutants) counts[status]++;
  return counts;
}

/** Lists every mutant that was tried and that no checker caught. */
export function showMutants(mutants: readonly TriedMutant[], seeds: number): string {
  const lists = GROUPS.flatMap(([heading, holds]) => {
    const members = mutants.filter(holds).map(showMutant);
    return members.length > 0 ? linesOf(colors.bold(`${heading} (${members.length})`), members) : [];
  });
  const { killed, ...others } = countMutants(mutants);
  const rest = Object.entries(others).map(([status, count]) =>
    count > 0 || status === 'survived' ? `, ${count} ${status}` : '',
  );
  const counts = `${killed} killed (${mutants.filter(killedBy('checker')).length} by a checker)${rest.join('')}`;
  return [...lists, `${plural(mutants.length, 'mutant')}, up to ${plural(seeds, 'seed')} each: ${counts}.`].join(
    '\n\n',
  );
}

function showMutant(mutant: TriedMutant): string {
  const lost = mutant.status === 'survived' ? mutant.lostProbes.map((probe) => `"${probe}"`) : [];
  const note = lost.length > 0 ? colors.dim(`  (no longer reached: ${lost.join(', ')})`) : '';
  return `  ${mutant.file}:${mutant.line}  ${mutant.change}${note}`;
}
