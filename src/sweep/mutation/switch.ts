import { resolveSubstituted } from '../../load/load';
import type { Substitutes } from '../../load/sources';
import type { Change } from '../../report/mutants';
import type { Scenario, ScenarioSpec } from '../../run/scenario';

export interface Mutant extends Change {
  readonly id: string;
  /** The module that it is switched on in. */
  readonly module: string;
}

/** Plain data, so that it can go to another process, which then needs no instrumenter. */
export interface MutableModel {
  readonly spec: ScenarioSpec;
  readonly mutants: readonly Mutant[];
  /** Each of the model's files as it is, and with a switch at each of its mutants. */
  readonly plain: Substitutes;
  readonly switched: Substitutes;
}

/** What code that Stryker has instrumented reads and writes. */
interface Switchboard {
  activeMutant?: string | undefined;
  /** How often the active mutant has run. Past the limit, it throws. */
  hitCount?: number | undefined;
  hitLimit?: number | undefined;
  /** In `static`, how often the place of each mutant was passed. */
  mutantCoverage: { static: Record<string, number> };
}

export const SWITCHBOARD = '__stryker__';
export const switchboard: Switchboard = { mutantCoverage: { static: {} } };

/**
 * The scenario with one mutant switched on, until the next call; given none, with every switch in place and off.
 * The model is loaded afresh, so that a mutant also changes what runs on loading, and leaves nothing behind.
 */
export function switchOn({ spec, plain, switched }: MutableModel, mutant?: Mutant): Scenario {
  Object.assign(globalThis, { [SWITCHBOARD]: switchboard });
  switchboard.activeMutant = mutant?.id;
  // Switches cost time, so the other files go without.
  return resolveSubstituted(spec, { ...plain, ...(mutant ? { [mutant.module]: switched[mutant.module] } : switched) });
}
