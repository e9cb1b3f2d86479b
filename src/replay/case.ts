import type { Level } from '../history/levels';
import type { Value } from '../history/run';
import type { Step } from '../kernel/steps';
import type { Settings } from '../model/settings';
import type { NamedSpec, ScenarioSpec } from '../run/scenario';
import type { PlannedTransaction } from '../workload/workload';
import { replay, stepsOf, type TracedRun } from './replay';
import { isStuck, stepsBeforeStandstill } from './stuck';

export const CASE_FORMAT = 'percolab-case';
export const CASE_VERSION = 3;

/** A run as it is stored: all that replay needs, and where it came from. docs/ci.md describes the fields. */
export interface SavedCase {
  readonly format: typeof CASE_FORMAT;
  readonly version: number;
  readonly model: string;
  readonly bug?: string;
  readonly workload?: string;
  readonly level: Level;
  /** What it showed when it was saved. Replay works both out anew. */
  readonly property?: string;
  readonly message?: string;
  /** Set if the steps passed with `bug` on. Otherwise a case whose bug does not show is stale. */
  readonly passed?: true;
  /** The run that it was shrunk from. */
  readonly seed?: number;
  readonly scenario?: ScenarioSpec;
  readonly settings: Settings;
  readonly keys: readonly string[];
  readonly initial: readonly (readonly [key: string, value: Value])[];
  readonly transactions: readonly PlannedTransaction[];
  readonly steps: readonly Step[];
}

export function caseOf(run: TracedRun, spec: NamedSpec, seed?: number): SavedCase {
  const { setup, violation } = run;
  const { model, bug, program: _program, ...rest } = spec;
  const steps = stepsToSave(run);
  return {
    format: CASE_FORMAT,
    version: CASE_VERSION,
    model,
    bug,
    workload: setup.workload && (spec.workload ?? setup.workload.name),
    level: setup.level,
    property: violation?.property,
    message: violation?.message,
    seed,
    scenario: seed === undefined ? undefined : rest,
    settings: setup.settings,
    keys: setup.keys,
    initial: [...setup.initial],
    transactions: setup.transactions,
    steps,
  };
}

function stepsToSave(run: TracedRun): Step[] {
  const steps = stepsBeforeStandstill(run);
  return isStuck(run) && isStuck(replay(run.setup, steps)) ? steps : stepsOf(run);
}

/** JSON with a line for each transaction and each step, so that a change reads well as a diff. */
export function formatCase(saved: SavedCase): string {
  const fields = Object.entries(saved).flatMap(([field, value]) => {
    if (value === undefined) return [];
    const isListed = (field === 'steps' || field === 'transactions') && value.length > 0;
    const text = isListed
      ? `[\n${value.map((item: unknown) => `    ${JSON.stringify(item)}`).join(',\n')}\n  ]`
      : JSON.stringify(value);
    return [`  "${field}": ${text}`];
  });
  return `{\n${fields.join(',\n')}\n}\n`;
}
