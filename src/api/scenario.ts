import { modelIn, modelOption } from '../load/node-file';
import { DEFAULT_MODEL, type GivenScenario, PROGRAM, resolveModel } from '../load/resolve';
import type { NamedSpec, ScenarioSpec } from '../run/scenario';
import { InputError } from '../support/input-error';
import { shellWord } from '../support/words';
import type { ScenarioOptions } from './types';

export { LEVELS } from '../history/levels';
export { DEFAULT_MODEL };

/** Picks the scenario out of a command's options. */
export function specOf(options: ScenarioSpec): NamedSpec;
export function specOf(options: GivenScenario): GivenScenario;
export function specOf(options: GivenScenario & { readonly node?: string }): GivenScenario {
  const model = modelIn(options) ?? DEFAULT_MODEL;
  const { program, bug, workload, faults, level, set, txn } = options;
  const subject = program === undefined ? { model } : { model: PROGRAM, program };
  return { ...subject, bug, workload, faults, level, set, txn };
}

/** What saved cases are to run on, in place of the model that they name. */
export type Substitute = Pick<ScenarioOptions, 'model' | 'node' | 'program'>;

export function substituteIn({ program, ...named }: Substitute): GivenScenario['model'] {
  return program === undefined ? modelIn(named) : resolveModel(PROGRAM, undefined, program);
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

/** A command line for a scenario. A program's command may hold a secret, so it is left for the reader to fill in. */
export function commandFor(
  start: readonly string[],
  { model, bug, workload, faults, level, set = {}, txn = [] }: ScenarioSpec,
  more: readonly (string | false | undefined)[],
): string {
  const options = [
    model === PROGRAM ? ['program', 'COMMAND'] : modelOption(model),
    ...Object.entries({ bug, workload, faults, level }),
    ...Object.entries(set).map((setting) => ['set', setting.join('=')]),
    ...txn.map((text) => ['txn', text]),
  ].flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, value]));
  return [...['percolab', ...start, ...(options as string[])].map(shellWord), ...more.filter(Boolean)].join(' ');
}
