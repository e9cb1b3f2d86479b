import { type Conclusion, failedWith } from '../check/checklist';
import type { Violation } from '../check/violation';
import type { Step } from '../kernel/steps';
import { Trace } from '../kernel/trace';
import { modelError } from '../run/check-run';
import { Execution } from '../run/execution';
import type { Setup } from '../run/scenario';
import { Random } from '../support/random';
import { type Offer, type RunBounds, WithinBounds } from './meaning/within-bounds';

const MOST_RANDOM_STEPS = 400;
const FAULT_CHANCES = [0.03, 0.1, 0.3];
const EXPIRY_CHANCES = [0, 0.1, 0.5];

export interface Counterexample {
  /** What `replay` needs to get there. */
  readonly steps: readonly Step[];
  readonly violation: Violation;
}

function walk(setup: Setup, budget: RunBounds, seed: number, trace?: Trace): Conclusion {
  const random = new Random(seed);
  const [faultChance, expiryChance] = [random.pick(FAULT_CHANCES), random.pick(EXPIRY_CHANCES)];
  try {
    let answeredAt = -1;
    let answer = false;
    // One step gets one answer, since it takes no time.
    const expires = (): boolean => {
      if (answeredAt !== taken) [answeredAt, answer] = [taken, random.chance(expiryChance)];
      return answer;
    };
    let taken = 0;
    const next = (offers: readonly Offer[]): Offer | undefined => {
      const free = offers.filter(({ fault }) => fault === undefined);
      if (free.length === 0) return undefined;
      return random.pick(free.length < offers.length && random.chance(faultChance) ? offers.slice(free.length) : free);
    };
    const execution = new Execution(setup, trace);
    const strategy = new WithinBounds(execution.world, budget, { next, expires, pick: (count) => random.below(count) });
    execution.start();
    while (taken < MOST_RANDOM_STEPS && strategy.step()) taken++;
    return execution.conclude();
  } catch (thrown) {
    return failedWith(modelError(thrown));
  }
}

/**
 * Tries some random runs of the real `World` within the bounds of a search that passed. They use no cache and no
 * reduction, so they can fail where a model hides state, or an invariant looks at an order, that the search cannot see.
 */
export function spotCheck(setup: Setup, budget: RunBounds, runs: number): Counterexample | undefined {
  for (let seed = 1; seed <= runs; seed++) {
    const { violation } = walk(setup, budget, seed);
    if (violation === undefined) continue;
    const trace = new Trace();
    walk(setup, budget, seed, trace);
    return { steps: trace.steps(), violation };
  }
  return undefined;
}
