import type { Scope, Settings } from '../../src/modelling';

/** How one transaction locks and commits. */
export interface Style {
  readonly locking: 'optimistic' | 'pessimistic' | 'pipelined';
  /** `one-phase` commits asynchronously when the keys span regions. */
  readonly commit: 'two-phase' | 'async-commit' | 'one-phase';
}

/** Numbered from 1 by the digits of the `mix` setting. */
export const STYLES: readonly Style[] = (['two-phase', 'async-commit', 'one-phase'] as const).flatMap((commit) =>
  (['optimistic', 'pessimistic', 'pipelined'] as const).map((locking) => ({ locking, commit })),
);

const MIX_OF_MODE: Readonly<Record<string, number>> = {
  optimistic: 1,
  pessimistic: 2,
  pipelined: 3,
  'async-commit': 4,
  'one-phase': 7,
};

export const MODES: readonly string[] = [...Object.keys(MIX_OF_MODE), 'mixed'];

/** The styles that T1, T2 and so on take in turn. A digit 0 counts as 1. */
export function stylesOf({ mode, mix }: Settings): Style[] {
  return [...String(MIX_OF_MODE[mode] ?? mix)].map((digit) => STYLES[Math.max(0, Number(digit) - 1)]);
}

/** A transaction with no number, such as the audit, runs as T1 does. */
export function styleOf(styles: readonly Style[], transaction: string): Style {
  return styles[((Number(transaction.slice(1)) || 1) - 1) % styles.length];
}

/** Whether some transaction of the scenario can run in such a style. */
export function mayRun(scope: Scope, test: (style: Style) => boolean): boolean {
  return scope.may('mode', (mode) => scope.may('mix', (mix) => stylesOf({ mode, mix }).some(test)));
}
