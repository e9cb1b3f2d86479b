import type { Conclusion } from '../check/checklist';
import type { Violation } from '../check/violation';
import type { RunHistory, TransactionRecord } from '../history/run';
import { canonical } from '../kernel/data';
import { ModelFailure } from '../model/model-failure';
import { modelError } from '../run/check-run';
import { noteOperations } from '../run/operations-tried';
import type { Setup } from '../run/scenario';
import { Hang, watch } from '../run/watchdog/watchdog';
import { addBasis, type Basis, sortedBasis } from '../support/basis';
import { addTo } from '../support/collections';
import { InputError } from '../support/input-error';
import { abandonable, isInterrupted } from '../support/interruption';
import { ASSUMPTIONS, type Assumption, BrokenAssumption } from './meaning/assumptions';
import { type FaultBudget, MAX_FAULTS_OF_A_KIND } from './meaning/budget';
import { hasUsersStepInvariants } from './meaning/step-invariants';
import { TableCache } from './meaning/tables';
import { UntriedReading } from './meaning/timelines';
import { outcomeOf } from './outcome';
import { Encoding } from './reductions/encoding';
import { type Renaming, renamedSetup } from './reductions/renaming';
import { holdsUnder } from './reductions/symmetry';
import { type Limit, type Limits, LimitTracker } from './search/limits';
import { searchMachines } from './search-machines';
import type { SearchMeans, SetupSearch } from './search-means';
import { searchSetup } from './search-setup';
import { type Counterexample, spotCheck } from './spot-check';
import { type Spread, widestPart } from './widest';

const DEFAULT_TICKS = 1;
const GROUP_AFTER = 500;
/** A pass is followed by one random real run for every so many states, up to a limit. The first setup gets that limit. */
const [STATES_PER_SPOT_CHECK, MOST_SPOT_CHECKS] = [1_000, 200];

export interface ExploreOptions extends Limits, Partial<FaultBudget> {
  /** For a model with clocks, how often true time may advance in a run, other than for a wait. The default is 1. */
  readonly ticks?: number;
  /** Whether to skip orders and states that cannot matter. The default is true. */
  readonly reduce?: boolean;
  /** Whether runs that differ only in the names of identical transactions count as one. The default is `reduce`. */
  readonly symmetry?: boolean;
  /**
   * Whether a run stands for those that differ only in having fewer transactions in real-time order. The default is
   * `reduce`, but with `onOutcome` false.
   */
  readonly strictestOrder?: boolean;
  /** @internal How many single states a reduced search stores before it turns to groups. */
  readonly groupAfter?: number;
  /** Whether leases and timers can run out before the audit. The default is true. */
  readonly expiries?: boolean;
  /** Sees one history, its audit included, for each distinct outcome. */
  readonly onOutcome?: (history: RunHistory, violation: Violation | undefined) => void;
  /** Whether to pass over violations, which then only `onOutcome` sees. Stuck states are still a failure. */
  readonly keepGoing?: boolean;
}

export interface Exploration {
  readonly states: number;
  /** Every state within this many moves of the start was checked. */
  readonly depth: number;
  /** Whether every state within the fault budget was visited, and judged. */
  readonly complete: boolean;
  /** What ran out, if anything did. `checker` means that a run could not be judged, and `reason` says why. */
  readonly limit: Limit | 'checker' | 'ticks' | undefined;
  readonly reason: string | undefined;
  readonly basis: Basis;
  /** Set if the model has clocks or, without a `bound`, machines with timers. */
  readonly clocks: { readonly bound?: number; readonly ticks: number } | undefined;
  /** Whether the limit on memory was that of this thread's heap, so that another thread could go further. */
  readonly isHeapFull: boolean;
  /** Set if a limit ended the search. */
  readonly widest: Spread | undefined;
  /** The probes that some run reached, in alphabetical order. */
  readonly probes: readonly string[];
  /** Whether a planned transaction that wrote something committed in some run. */
  readonly wroteAndCommitted: boolean;
  readonly failure: Counterexample | undefined;
}

type StandsFor = (renaming: Renaming) => boolean;
type ModelSearch = SetupSearch & { readonly standsFor?: StandsFor };

/** Checks every order of a setup's steps, with every expiry and up to the given number of faults. */
export function explore(setup: Setup, options: ExploreOptions = {}): Exploration {
  const explorer = new Explorer(options);
  explorer.explore(setup, []);
  return explorer.finish();
}

export function tablesFor(options: ExploreOptions): TableCache {
  return new TableCache(options.expiries ?? true, options.ticks ?? DEFAULT_TICKS);
}

function budgetOf({ crashes = 0, drops = 0, duplicates = 0 }: ExploreOptions): FaultBudget {
  const budget = { crashes, drops, duplicates };
  for (const [kind, count] of Object.entries(budget)) {
    if (Number.isInteger(count) && count >= 0 && count <= MAX_FAULTS_OF_A_KIND) continue;
    throw new InputError(`${kind} must be a whole number from 0 to ${MAX_FAULTS_OF_A_KIND}, not ${count}`);
  }
  return budget;
}

function nameOfSetup({ transactions }: Setup): string {
  return canonical(transactions);
}

/** Searches setups of one model and workload in turn, within shared limits. */
export class Explorer {
  /** The setups that have been searched to the end. */
  readonly finished: Setup[] = [];
  /** The setup that is being searched, or was last. */
  last: Setup | undefined = undefined;
  private readonly limits: LimitTracker;
  private readonly budget: FaultBudget;
  private readonly outcomes = new Set<string>();
  private latest: Pick<Exploration, 'depth' | 'limit' | 'failure'> = { depth: 0, limit: undefined, failure: undefined };
  private clocks: Exploration['clocks'] = undefined;
  private widest: Spread | undefined = undefined;
  private reason: string | undefined = undefined;
  private wroteAndCommitted = false;

  /** `isFirst` says that no other explorer has searched a setup of the scenario before. */
  constructor(
    private readonly options: ExploreOptions,
    private readonly cache = tablesFor(options),
    private readonly isFirst = true,
  ) {
    this.limits = new LimitTracker(options);
    this.budget = budgetOf(options);
  }

  /**
   * Covers a setup and each renaming of it, by a search or by showing that another's search stands for it. Says whether
   * all passed. `renamings` is empty, or closed under composition.
   */
  explore(setup: Setup, renamings: readonly Renaming[]): boolean {
    const members = [setup, ...renamings.map((renaming) => renamedSetup(setup, renaming))];
    const pending = new Map(members.map((member) => [nameOfSetup(member), member]));
    return this.watched(() => {
      this.cache.dropIfLarge();
      for (const [name, member] of pending) {
        pending.delete(name);
        const covers = this.search(member, renamings.length === 0);
        if (!covers) return false;
        const byImage = new Map<string, Renaming[]>();
        for (const renaming of this.options.reduce === false ? [] : renamings) {
          const image = nameOfSetup(renamedSetup(member, renaming));
          if (pending.has(image)) addTo(byImage, image, renaming);
        }
        for (const [image, ways] of byImage) if (ways.every(covers)) pending.delete(image);
      }
      return true;
    });
  }

  finish(): Exploration {
    if (!this.latest.failure?.violation.hang) this.watched(() => void this.cache.drop());
    return this.result();
  }

  result(): Exploration {
    const { latest, wroteAndCommitted } = this;
    const complete = !latest.limit && !latest.failure;
    return {
      ...latest,
      states: this.limits.states,
      complete,
      clocks: this.clocks,
      isHeapFull: this.limits.isHeapFull,
      widest: this.widest,
      probes: [...this.cache.probes].sort(),
      wroteAndCommitted,
      reason: this.reason,
      basis: sortedBasis(this.cache.basis),
    };
  }

  private watched(work: () => boolean | undefined): boolean {
    const orFailure = (): boolean | undefined => {
      try {
        return work();
      } catch (thrown) {
        // An adapter's code runs as it is deployed, before there is any state to search.
        if (!(thrown instanceof ModelFailure)) throw thrown;
        this.latest = { ...this.latest, failure: { steps: [], violation: modelError(thrown) } };
        return false;
      }
    };
    const stop = (): boolean => {
      this.latest = { depth: this.limits.depth, limit: isInterrupted() ? 'interruption' : 'time', failure: undefined };
      return false;
    };
    const result = abandonable(() => watch(orFailure), stop, this.limits.lastMoment);
    if (result instanceof Hang) this.latest = { ...this.latest, failure: { steps: [], violation: result.violation } };
    return result === true;
  }

  /** For a setup that passes, gives the test of whether its search stands for a renamed one. */
  private search(setup: Setup, standsAlone: boolean): StandsFor | undefined {
    const { limits, cache, options } = this;
    const means: SearchMeans = {
      limits,
      cache,
      bounds: { ...this.budget, ticks: cache.ticks },
      reduce: options.reduce ?? true,
      stopsAt: (history, conclusion) => this.seeEnd(setup, history, conclusion),
    };
    const { programs } = setup.model;
    const statesBefore = limits.states;
    this.last = setup;
    const found: ModelSearch = programs ? searchMachines(setup, means) : this.searchModel(setup, means, standsAlone);
    if (programs) this.clocks = { ticks: cache.ticks };
    const limit = found.limit ?? (this.reason === undefined ? undefined : 'checker');
    let { failure } = found;
    if (!limit && !failure && !programs && !options.keepGoing && options.expiries !== false) {
      const isFirst = this.isFirst && this.finished.length === 0;
      const runs = isFirst ? MOST_SPOT_CHECKS : Math.ceil((limits.states - statesBefore) / STATES_PER_SPOT_CHECK);
      failure = spotCheck(setup, means.bounds, Math.min(MOST_SPOT_CHECKS, runs));
    }
    this.latest = { depth: found.depth, limit, failure };
    if (limit || failure) return undefined;
    this.finished.push(setup);
    // A machine's code cannot be shown to treat names alike.
    return found.standsFor ?? (() => false);
  }

  /** Searches again whenever an assumption breaks, or a clock needs further readings. */
  private searchModel(setup: Setup, means: SearchMeans, standsAlone: boolean): ModelSearch {
    const { limits, cache } = this;
    let { reduce } = means;
    const { symmetry = reduce, groupAfter = GROUP_AFTER } = this.options;
    const { strictestOrder = this.options.onOutcome === undefined } = this.options;
    const assumptions = new Set<Assumption>(reduce ? ASSUMPTIONS : []);
    const namesMatter = hasUsersStepInvariants(setup);
    if (!symmetry || namesMatter) assumptions.delete('clients are symmetric');
    // To stand for its family, such a search would need the family's renamings to include every renaming of the keys.
    if (!standsAlone || namesMatter) assumptions.delete('keys are symmetric');
    if (!strictestOrder || setup.workload?.invariants?.length) assumptions.delete('the strictest order decides');
    for (const statesBefore = limits.states; ; limits.states = statesBefore) {
      try {
        const encoding = new Encoding(setup, cache.of(setup), this.budget, reduce, assumptions);
        const bound = encoding.context.system.clockBound;
        if (bound !== undefined) this.clocks = { bound, ticks: cache.ticks };
        const { ends, ...found } = searchSetup(encoding, means, groupAfter);
        if (found.limit) this.widest = widestPart(encoding);
        return { ...found, standsFor: (renaming) => !namesMatter && holdsUnder(renaming, encoding, ends, cache, true) };
      } catch (thrown) {
        if (thrown instanceof BrokenAssumption) assumptions.delete(thrown.assumption);
        else if (!(thrown instanceof UntriedReading)) throw thrown;
        else if (!cache.widen(cache.of(setup), thrown.reading)) return { depth: limits.depth, limit: 'ticks' };
        reduce &&= assumptions.has('no invariant follows the history');
        if (!reduce) assumptions.clear();
      }
    }
  }

  /** Says whether the search should stop. */
  private seeEnd(setup: Setup, history: RunHistory, { violation, reason, basis }: Conclusion): boolean {
    const { outcomes } = this;
    const { onOutcome, keepGoing } = this.options;
    if (onOutcome && outcomes.size < outcomes.add(outcomeOf(history, violation)).size) onOutcome(history, violation);
    const isCommittedWriter = ({ id, outcome, accesses }: TransactionRecord): boolean =>
      outcome === 'committed' &&
      accesses.some(({ kind }) => kind === 'write') &&
      setup.transactions.some((planned) => planned.id === id);
    this.wroteAndCommitted ||= history.transactions.some(isCommittedWriter);
    this.reason ??= reason;
    noteOperations(addBasis(this.cache.basis, basis), setup, history);
    return violation !== undefined && !keepGoing;
  }
}
