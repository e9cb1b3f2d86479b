import { AUDIT_ID } from '../../history/run';
import { Trace } from '../../kernel/trace';
import { type FaultKind, LATENESS } from '../../model/faults';
import { keyNames } from '../../model/keys';
import { copyOf } from '../../model/rules';
import { hastily } from '../../run/progress';
import { unlessOutOfReach } from '../../run/reach';
import { allKeys, type Setup } from '../../run/scenario';
import { watch } from '../../run/watchdog/watchdog';
import { InputError } from '../../support/input-error';
import { abandonable } from '../../support/interruption';
import { Random } from '../../support/random';
import { FreshSchedules } from '../fresh-schedules';
import { Guided } from '../guided';
import { drive, replay, stepsOf, type TracedRun, type Watchers } from '../replay';
import { isStuck, stepsBeforeStandstill } from '../stuck';
import { smallRuns } from './afresh';
import * as edits from './edits';
import { isSimpler } from './size';
import { setupLike } from './small-setups';
import { InTurns, type Turns } from './turns';

/** Budgets count steps, never time, so that a failure shrinks to the same case on every machine. */
const EDIT_BUDGET = 20_000_000;
/** A longer story is worth a longer search. The first row that holds a run's transactions and steps gives its budget. */
const SEARCH_BUDGETS = [
  { transactions: 1, steps: 50, budget: 2_000 },
  { transactions: 2, steps: 50, budget: 8_000 },
  { transactions: 3, steps: 100, budget: 100_000 },
  { transactions: 5, steps: 150, budget: 300_000 },
];
const LARGEST_SEARCH_BUDGET = 1_000_000;
/** A fresh schedule has a chance only on a small setup. */
const [FRESH_SHARE, MOST_FRESH_TRANSACTIONS] = [0.4, 3];
/** About what setting up, auditing and checking a small run costs. */
const STEPS_PER_RUN = 50;
const STEPS_PER_DERIVED_KEY = 20;
/** Where jobs run transactions, searches gain more than edits do. A long run is worth a longer search than a short one. */
const JOB_BUDGETS = { edit: 400_000, search: 800_000, searchPerStep: 3_000 };
/** The sizes of the runs in which a cluster's failure is sought anew, and the steps that this may take. */
const SMALL_SIZES = [1, 2, 2, 2, 3, 3, 4];
const SMALL_RUNS_BUDGET = 400_000;
const MAX_LOWER_NUMBER = 20;
const NO_SIMPLER = new Error('the run is no simpler');

export interface ShrinkOptions {
  /** The faults that fresh schedules may use. */
  readonly faults?: readonly FaultKind[];
  /** Whether the keys are the user's own, and keep their names. */
  readonly keepsKeys?: boolean;
}

/**
 * Returns a simplest failing run that it can reach from this one. Unless the edit budget runs out, removing any one
 * transaction, operation or fault from the result loses the failure.
 */
export function shrink(run: TracedRun, options: ShrinkOptions = {}, guardsEveryEdit = false): TracedRun {
  if (run.violation?.hang || run.violation?.isSlow) return run;
  const { model } = run.setup;
  if (model.programs && model.listen) {
    // To find the place of each write and send is slow, and only the last run needs it.
    const quiet = { ...run, setup: { ...run.setup, model: copyOf(model, { listen: undefined }) } };
    const shrunk = shrink(quiet, options);
    return shrunk === quiet ? run : replay({ ...shrunk.setup, model }, stepsOf(shrunk));
  }
  const shrinker = new Shrinker(run, options.faults ?? [], guardsEveryEdit);
  const simplify = (): void => {
    if (hasJobTransactions(run)) shrinker.startAfresh();
    else {
      if (model.programs) shrinker.seekInSmallRuns();
      shrinker.remove();
      shrinker.acceptAnyProperty();
      shrinker.edit();
      shrinker.reschedule();
    }
    shrinker.tidy();
    shrinker.renumberTransactions();
    if (!options.keepsKeys) shrinker.renameKeys();
  };
  // An edit may lead broken code into an endless loop, or to do what is refused. What has been gained by then still stands.
  try {
    abandonable(
      () => hastily(() => watch(simplify)),
      () => {},
    );
  } catch (thrown) {
    if (!(thrown instanceof InputError)) throw thrown;
  }
  const { best } = shrinker;
  // To guard every edit would also bar the way to a case without the workload, which is where most such setups lead.
  if (!guardsEveryEdit && best !== run && shrinker.owesToEdits(best)) return shrink(run, options, true);
  if (best === run || best.violation!.loop === undefined) return best;
  const confirmed = replay(best.setup, stepsOf(best));
  // Given the whole bound, a node that keeps ending is found never to come up.
  if (confirmed.violation?.loop === undefined)
    return model.programs && confirmed.violation?.property === 'progress' ? confirmed : run;
  // Under the whole bound a stuck run only gains more polls, but a failed trial of progress gains its own steps.
  return isStuck(best) ? best : confirmed;
}

function hasJobTransactions({ setup, history }: TracedRun): boolean {
  const planned = new Set(setup.transactions.map(({ id }) => id));
  return history.transactions.some(({ id }) => id !== AUDIT_ID && !planned.has(id));
}

/** Runs a candidate. */
type Follower = (candidate: edits.Candidate, watchers?: Watchers) => TracedRun;

const plainly: Follower = ({ setup, steps }, watchers) => replay(setup, steps, watchers);
const catchingUp: Follower = ({ setup, steps }, watchers) =>
  drive(setup, (world) => new Guided(world, steps, 'late'), watchers);
const inTurns =
  (turns: Turns): Follower =>
  ({ setup }, watchers) =>
    drive(setup, (world) => new InTurns(world, turns), watchers);

function candidateOf(run: TracedRun): edits.Candidate {
  return { setup: run.setup, steps: stepsOf(run) };
}

function searchBudget({ setup: { transactions }, steps }: edits.Candidate): number {
  const row = SEARCH_BUDGETS.find((most) => transactions.length <= most.transactions && steps.length <= most.steps);
  return row?.budget ?? LARGEST_SEARCH_BUDGET;
}

function stepCost({ model }: Setup): number {
  return model.stepCost ?? 1;
}

/** Machines have to start, and nodes may hold an election then and another for the audit. */
function overhead(setup: Setup): number {
  return (
    (setup.model.submit ? 12 : setup.model.programs ? 3 : 1) * STEPS_PER_RUN +
    STEPS_PER_DERIVED_KEY * (allKeys(setup).length - setup.keys.length)
  );
}

function breaksInvariant({ setup, violation }: TracedRun): boolean {
  return setup.workload?.invariants?.some(({ name }) => name === violation?.property) ?? false;
}

/** Whether the transactions may break their workload's invariant even when they run one at a time. */
function breaksInvariantAlone(run: TracedRun): boolean {
  if (!run.setup.workload?.invariants?.length) return false;
  const serial = unlessOutOfReach(() => replay(run.setup, []));
  // A serial run that ends otherwise has not shown that the invariant holds.
  return serial?.verdict !== 'pass' && (breaksInvariant(run) || (serial !== undefined && breaksInvariant(serial)));
}

class Shrinker {
  private acceptsAnyProperty = false;
  private editBudget: number;
  private readonly random = new Random('shrinking');
  /** For each follower, the passes that have gained nothing from the best run. */
  private readonly stalled = new Map<Follower, Set<edits.Pass>>();
  private originalBreaksAlone: boolean | undefined;
  private readonly search: FreshSchedules;
  private readonly original: TracedRun;

  constructor(
    public best: TracedRun,
    private readonly faults: readonly FaultKind[],
    private readonly guardsEveryEdit: boolean,
  ) {
    this.search = new FreshSchedules(faults, best.setup.model.submit !== undefined);
    this.original = best;
    this.editBudget = EDIT_BUDGET / stepCost(best.setup);
  }

  acceptAnyProperty(): void {
    this.acceptsAnyProperty = true;
    this.stalled.clear();
  }

  /**
   * Jobs number their transactions as they go and take whatever work they find, so nearly any edit changes all their
   * later steps and loses the failure. So it is sought anew, in small runs in which the nodes take turns.
   */
  startAfresh(): void {
    const { original } = this;
    const edit = (budget = JOB_BUDGETS.edit): void => {
      this.editBudget = budget / stepCost(original.setup);
      this.edit();
    };
    this.searchInTurns();
    if (this.best === original) {
      // Edits may still rid it of most transactions and faults, and leave better parts to draw from.
      edit();
      this.searchInTurns();
    }
    this.acceptAnyProperty();
    edit();
    // What no search could replace is left to edits, however slowly they gain.
    if (this.best.setup.transactions.length > edits.FEW_TRANSACTIONS) edit(EDIT_BUDGET);
  }

  /**
   * Seeks a small run first, since a machine's step is slow, and an edit changes which transaction opens each
   * connection.
   */
  seekInSmallRuns(): void {
    const { random, faults } = this;
    // Crashes and resets cut short the races that need neither.
    const searches = [this.search, new FreshSchedules(faults.filter((fault) => LATENESS.includes(fault)))];
    this.acceptAnyProperty();
    // What fails before its first step, as in the set-up, has no schedule to improve on.
    for (let spent = 0, budget = SMALL_RUNS_BUDGET; this.original.entries.length > 0 && spent < budget; ) {
      const sizes = SMALL_SIZES.filter((size) => size < this.best.setup.transactions.length);
      if (sizes.length === 0) return;
      const [before, drawn] = [this.best, setupLike(this.original, random.pick(sizes), random)];
      // A story cannot show the writes of the initial data, so at first there is none.
      const small = spent < SMALL_RUNS_BUDGET / 2 ? { ...drawn, initial: new Map() } : drawn;
      spent += this.tryFresh(small, random.pick(searches)) + overhead(small);
      // A case of two transactions can seldom be bettered, so the search then ends sooner.
      const more = SMALL_RUNS_BUDGET / (small.transactions.length > 2 ? 5 : 20);
      if (this.best !== before) budget = Math.min(budget, spent + more);
    }
  }

  /** After each gain the search begins again, from the new best run. */
  private searchInTurns(): void {
    let spent = 0;
    for (let before: TracedRun | undefined; before !== this.best; ) {
      before = this.best;
      const limit = Math.min(JOB_BUDGETS.search, spent + JOB_BUDGETS.searchPerStep * before.entries.length);
      for (const { setup, turns, steps, fails } of smallRuns(before, this.random)) {
        spent += (steps + overhead(setup)) * stepCost(setup);
        if (fails) {
          const run = inTurns(turns)({ setup, steps: [] });
          spent += (run.entries.length + run.auditEntries.length) * stepCost(setup);
          if (this.keepIfSimpler(run)) this.editInTurns(turns);
        }
        if (spent > limit || before !== this.best) break;
      }
    }
  }

  private editInTurns(turns: Turns): void {
    const passes = [
      edits.simplifySetup,
      edits.removeTransactions,
      edits.removeOperations,
      edits.rewriteOperations,
      edits.shortenValues(this.original.setup),
      edits.mergeKeys,
      edits.lowerSettings,
    ];
    let { incidents } = turns;
    for (let before: TracedRun | undefined; before !== this.best; ) {
      before = this.best;
      for (const incident of incidents) {
        const fewer = incidents.filter((each) => each !== incident);
        if (this.consider(this.current(), inTurns({ ...turns, incidents: fewer }))) incidents = fewer;
      }
      for (const pass of passes) this.apply(pass, inTurns({ ...turns, incidents }));
    }
  }

  /** Takes away what the failure can do without. */
  remove(follow = catchingUp): void {
    const ofMachines = this.best.setup.model.programs
      ? [edits.removeAllTicks, edits.removeChoices, edits.removeTimers]
      : [];
    const passes = [
      edits.removeTransactions,
      edits.simplifySetup,
      ...ofMachines,
      edits.removeFaults,
      edits.removeOperations,
    ];
    while (this.gains(passes, follow));
  }

  /** Applies every pass to the schedule in hand, until none gains anything. A dear pass waits until the cheap ones stall. */
  edit(): void {
    const merges = [edits.mergeTransactions, edits.mergeKeys, edits.nameSettings];
    do {
      this.remove();
      // Plain replay is what the result is promised to be minimal for.
      this.remove(plainly);
    } while (
      this.gains([edits.rewriteOperations, edits.removeDetours]) ||
      (this.best.setup.transactions.length <= edits.FEW_TRANSACTIONS && this.gains(merges)) ||
      this.gains([edits.removeSteps])
    );
  }

  /** Puts replies where they read best. That may leave something to remove. */
  tidy(): void {
    while (this.gains([edits.hastenReplies])) this.remove(plainly);
  }

  /** Where edits stall, tries other schedules on setups with fewer transactions: some afresh, and most near the old one. */
  reschedule(): void {
    let spent = 0;
    // What fails before its first step, as in the set-up, has no schedule to improve on.
    for (let before: TracedRun | undefined; before !== this.best && this.best.entries.length > 0; ) {
      before = this.best;
      const [groups, budget] = [edits.toReschedule(this.current()), searchBudget(this.current())];
      while (before === this.best && spent < budget) {
        const { setup, steps } = this.random.pick(this.random.pick(groups));
        const isFresh = setup.transactions.length <= MOST_FRESH_TRANSACTIONS && this.random.chance(FRESH_SHARE);
        const cost = isFresh ? this.tryFresh(setup) : this.tryNear({ setup, steps });
        spent += (cost + overhead(setup)) * stepCost(setup);
      }
      this.edit();
    }
  }

  /** This and `tryNear` give their cost in steps. */
  private tryFresh(given: Setup, search = this.search): number {
    const setup = edits.writingAs(this.original.setup, given);
    const { cost, steps } = search.next(setup);
    if (steps) this.consider({ setup, steps });
    return cost;
  }

  private tryNear(candidate: edits.Candidate): number {
    // The kinds of fault do not say which of them a machine can meet, so none is added there.
    const faults = candidate.setup.model.programs ? [] : this.faults;
    // A trace leaves out idle background work, which may be most of the cost.
    let guided: Guided | undefined;
    this.consider(candidate, ({ setup, steps }) =>
      drive(setup, (world) => {
        guided = new Guided(world, steps, this.random, faults);
        return guided;
      }),
    );
    return guided?.world.steps ?? 0;
  }

  private gains(passes: readonly edits.Pass[], follow = plainly): boolean {
    const before = this.best;
    for (const pass of passes) this.apply(pass, follow);
    return this.best !== before;
  }

  /** Numbers the transactions in the order in which they begin or, if the model minds their numbers, as low as it can. */
  renumberTransactions(): void {
    const { setup, history } = this.best;
    const planned = setup.transactions.map(({ id }) => id);
    const order = [...new Set([...history.transactions.map(({ id }) => id), ...planned])].filter((id) =>
      planned.includes(id),
    );
    if (this.keepIfNoWorse(edits.renumbered(this.current(), new Map(order.map((id, index) => [id, index + 1])))))
      return;
    for (const id of order.slice(0, edits.FEW_TRANSACTIONS)) {
      for (let lower = 1; lower < Math.min(id, MAX_LOWER_NUMBER); lower++) {
        if (this.best.setup.transactions.some((each) => each.id === lower)) continue;
        if (this.keepIfNoWorse(edits.renumbered(this.current(), new Map([[id, lower]])))) break;
      }
    }
  }

  /** Names the keys from `a`, unless a workload gives them a meaning. */
  renameKeys(): void {
    const { keys, workload } = this.best.setup;
    if (workload) return;
    const letters = keyNames(keys.length);
    this.keepIfNoWorse(edits.renamed(this.current(), new Map(), new Map(keys.map((key, at) => [key, letters[at]]))));
  }

  private keepIfNoWorse({ setup, steps }: edits.Candidate): boolean {
    const run = unlessOutOfReach(() => replay(setup, steps));
    if (run?.violation?.property !== this.best.violation!.property) return false;
    if (isSimpler(candidateOf(this.best), candidateOf(run))) return false;
    this.best = run;
    return true;
  }

  private current(): edits.Candidate {
    return { setup: this.best.setup, steps: stepsBeforeStandstill(this.best) };
  }

  /** After a gain the pass goes on from the same place in its new list of edits, rather than from the start. */
  private apply(pass: edits.Pass, follow = plainly): void {
    if (this.stalled.get(follow)?.has(pass)) return;
    const before = this.best;
    for (let skip = 0, gained = true; gained; ) {
      gained = false;
      let position = 0;
      const current = this.current();
      for (const candidate of pass(current)) {
        if (this.editBudget <= 0) return;
        if (position++ < skip || isSimpler(current, candidate)) continue;
        gained = this.consider(candidate, follow);
        if (gained) break;
      }
      skip = position - 1;
    }
    if (this.best === before) this.stalled.set(follow, new Set(this.stalled.get(follow)).add(pass));
  }

  private consider(candidate: edits.Candidate, follow = plainly): boolean {
    const [setup, trace] = [edits.writingAs(this.original.setup, candidate.setup), new Trace()];
    // Most edits of the steps only put them in another order. A run that is no simpler needs no verdict.
    let isPromising = false;
    const watchAudit = (): void => {
      isPromising ||= isSimpler({ setup, steps: trace.steps() }, candidateOf(this.best));
      if (!isPromising) throw NO_SIMPLER;
    };
    const run = unlessOutOfReach(() => follow({ ...candidate, setup }, { trace, watchAudit }));
    this.editBudget -= Math.max(candidate.steps.length, run?.entries.length ?? 0) + overhead(candidate.setup);
    return run !== undefined && this.keepIfSimpler(run);
  }

  private keepIfSimpler(run: TracedRun): boolean {
    if (!this.isSameFailure(run) || !isSimpler(candidateOf(run), candidateOf(this.best))) return false;
    if ((this.guardsEveryEdit || breaksInvariant(run)) && this.owesToEdits(run)) return false;
    this.best = run;
    this.stalled.clear();
    return true;
  }

  private isSameFailure(run: TracedRun): boolean {
    const { violation } = run;
    if (violation === undefined) return false;
    if (violation.property === this.best.violation!.property) return true;
    if (breaksInvariant(run)) return false;
    // A smaller run that throws or hangs would hide that data is at risk.
    return this.acceptsAnyProperty && violation.property !== 'model-error' && violation.property !== 'progress';
  }

  /** Whether edits have themselves broken the workload's invariant, so that the case would fail even without the bug. */
  owesToEdits(run: TracedRun): boolean {
    if (!breaksInvariantAlone(run)) return false;
    this.originalBreaksAlone ??= breaksInvariantAlone(this.original);
    return !this.originalBreaksAlone;
  }
}
