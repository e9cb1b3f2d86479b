import { resolveScenario } from '../project/resolve';
import type { ScenarioSpec } from '../scenario/scenario';
import { type RangeOptions, runRange, type SeedRange } from './range';
import type { Tally } from './tally';

/** Data only, so that it can cross to another thread or machine. */
export interface RangeTask extends RangeOptions {
  readonly spec: ScenarioSpec;
  readonly range: SeedRange;
}

export function runTask({ spec, range, ...options }: RangeTask): Tally {
  return runRange(resolveScenario(spec), range, options);
}
