import { modelIn } from '../load/node-file';
import { DEFAULT_MODEL, type GivenScenario, PROGRAM } from '../load/resolve';
import type { NamedSpec, ScenarioSpec } from '../run/scenario';
import { InputError } from '../support/input-error';

export { LEVELS } from '../history/levels';
export { DEFAULT_MODEL };

/** Picks the scenario out of a command's options. */
export function specOf(options: ScenarioSpec): NamedSpec;
export function specOf(options: GivenScenario): GivenScenario;
export function specOf(options: GivenScenario & { readonly node?: string }): GivenScenario {
  const model = modelIn(options) ?? DEFAULT_MODEL;
  const { program, bug, workload, faults, level, set, txn } = options;
  return {
    ...(program === undefined ? { model } : { model: PROGRAM, program }),
    bug,
    workload,
    faults,
    level,
    set,
    txn,
  };
}

/** For what cannot be done to code in another process. */
export function refuseProgram({ program }: Pick<ScenarioSpec, 'program'>, reason: string): void {
  if (program !== undefined) throw new InputError(`${reason}, so it cannot go with --program`);
}

/** Only names can go into a file, or to another thread. */
export function isNamed(spec: GivenScenario): spec is NamedSpec {
  return [spec.model, spec.workload, spec.faults].every((part) => typeof part !== 'object');
}

/** Names a page or a test after its scenario, which stays the same from build to build, so that CI can follow it. */
export function describeSpec({ model, program: _program, set, txn = [], ...named }: ScenarioSpec): string {
  const pairs = Object.entries({ ...named, ...set }).filter(([, value]) => value !== undefined);
  return [model, ...pairs.map((pair) => pair.join('=')), ...txn.map((text) => `[${text}]`)].join(' ');
}
