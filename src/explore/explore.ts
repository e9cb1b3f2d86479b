import type { Violation } from '../check/violation';
import { nameOf, type RunHistory } from '../history/run';
import { InputError } from '../kernel/input-error';
import type { Step } from '../kernel/steps';
import { judge, modelError } from '../scenario/judge';
import type { Setup } from '../scenario/scenario';
import { outcomeOf } from './outcome';
import { ASSUMPTIONS, type Assumption, BrokenAssumption } from './protocol/assumptions';
import { type FaultBudget, MAX_FAULTS_OF_A_KIND } from './protocol/budget';
import { Context } from './protocol/context';
import { nameSteps } from './protocol/naming';
import { ProtocolSpace } from './protocol/space';
import { type Limit, type Limits, Meter } from './search/meter';
import { Search } from './search/search';

export interface ExploreOptions extends Limits, Partial<FaultBudget> {
  /** Whether to skip orders and states that cannot matter. The default is true. */
  readonly reduce?: boolean;
  /** Whether runs that differ only in the names of identical transactions count as one. The default is `reduce`. */
  readonly symmetry?: boolean;
  /** Sees one history, its audit included, for each distinct outcome. */
  readonly onOutcome?: (history: RunHistory, violation: Violation | undefined) => void;
  /** Whether to pass over violations, which then only `onOutcome` sees. Stuck states are still a failure. */
  readonly keepGoing?: boolean;
}

export interface Counterexample {
  /** What `replay` needs to get there. */
  readonly steps: readonly Step[];
  readonly violation: Violation;
}

export interface Exploration {
  readonly states: number;
  /** Every state within this many moves of the start was checked. */
  readonly depth: number;
  /** Whether every state within the fault budget was visited, and judged. */
  readonly complete: boolean;
  /** What ran out, if anything did. `checker` is the budget of the search for an order of writes. */
  readonly limit: Limit | 'checker' | undefined;
  /** The probes that some run reached, in alphabetical order. */
  readonly probes: readonly string[];
  readonly failure: Counterexample | undefined;
}

/** Checks every order of a setup's steps, with every expiry and up to the given number of faults. */
export function explore(setup: Setup, options: ExploreOptions = {}): Exploration {
  return exploreWithin(new Meter(options), setup, options);
}

/** As `explore`, for one of several searches that share their limits. */
export function exploreWithin(meter: Meter, setup: Setup, options: ExploreOptions): Exploration {
  const assumptions = new Set<Assumption>(options.reduce === false ? [] : ASSUMPTIONS);
  const outcomes = new Set<string>();
  for (;;) {
    try {
      const exploration = search(meter, new Context(setup, assumptions), options, outcomes);
      meter.states += exploration.states;
      return exploration;
    } catch (thrown) {
      if (!(thrown instanceof BrokenAssumption)) throw thrown;
      assumptions.delete(thrown.assumption);
    }
  }
}

function budgetOf({ crashes = 0, drops = 0, duplicates = 0 }: ExploreOptions): FaultBudget {
  const budget = { crashes, drops, duplicates };
  for (const [kind, count] of Object.entries(budget)) {
    if (Number.isInteger(count) && count >= 0 && count <= MAX_FAULTS_OF_A_KIND) continue;
    throw new InputError(`${kind} must be a whole number from 0 to ${MAX_FAULTS_OF_A_KIND}, not ${count}`);
  }
  return budget;
}

function search(meter: Meter, context: Context, options: ExploreOptions, outcomes: Set<string>): Exploration {
  const { setup } = context;
  const { reduce = true, symmetry = reduce, onOutcome, keepGoing = false } = options;
  let violation: Violation | undefined;
  let checkerGaveUp = false;

  function conclude(history: RunHistory, verdict: Violation | undefined): boolean {
    if (onOutcome && outcomes.size < outcomes.add(outcomeOf(history, verdict)).size) onOutcome(history, verdict);
    checkerGaveUp ||= verdict?.inconclusive === true;
    if (verdict === undefined || verdict.inconclusive || keepGoing) return false;
    violation = verdict;
    return true;
  }

  const space = new ProtocolSpace(context, {
    budget: budgetOf(options),
    reduce,
    symmetry,
    onError: (error) => conclude({ initial: setup.initial, transactions: [], regression: undefined }, error),
    atRest(rest, journal) {
      let verdict: Violation | undefined;
      try {
        verdict = judge(setup, rest, journal);
      } catch (thrown) {
        verdict = modelError(thrown);
      }
      return conclude(journal, verdict);
    },
  });
  const { states, depth, failure, ...result } = new Search(space, meter).run();
  context.rechecks.run();
  const limit: Exploration['limit'] = result.limit ?? (checkerGaveUp ? 'checker' : undefined);
  const found = { states, depth, limit, complete: !limit && !failure, probes: [...context.probes].sort() };
  if (!failure) return { ...found, failure };
  violation ??= stuck(space, failure.path.at(-1)!);
  const steps = nameSteps(setup, space.eventsAlong(failure.path));
  if (!steps) throw divergence(violation);
  return { ...found, failure: { steps, violation } };
}

function stuck(space: ProtocolSpace, state: Int32Array): Violation {
  const waiting = space.waiting(state);
  const ids = space.journal(state).transactions.map(({ id }) => id);
  return {
    property: 'progress',
    message: `From here no order of steps and expiries lets ${waiting.join(', ') || 'the servers'} finish.`,
    transactions: ids.filter((id) => waiting.includes(nameOf(id))),
  };
}

/** For a counterexample that a real run does not follow. */
export function divergence({ property, message }: Violation): InputError {
  return new InputError(
    `the model keeps state outside the world or is not deterministic: the search broke ${property}, but the same steps in a fresh run do not. ${message}`,
  );
}
