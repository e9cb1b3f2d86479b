import { resolveScenario } from '../load/resolve';
import type { ScenarioSpec } from '../run/scenario';
import { type CountedModel, runCounted } from './coverage/count';
import { type RangeOptions, runRange, type SeedRange } from './range';
import type { Tally } from './tally';

/** Data only, so that it can cross to another thread or machine. */
export interface RangeTask extends RangeOptions {
  readonly spec: ScenarioSpec;
  readonly range: SeedRange;
  readonly counted?: CountedModel | undefined;
}

export function runTask({ spec, range, counted, ...options }: RangeTask): Tally {
  if (counted) return runCounted(spec, counted, range, options);
  return runRange(resolveScenario(spec), range, options);
}

/** @public For the pool. */
export const performer = (): typeof runTask => runTask;
