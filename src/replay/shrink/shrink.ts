import { AUDIT_ID } from '../../history/run';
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
import { drive, replay, stepsOf, type TracedRun } from '../replay';
import { isStuck, stepsBeforeStandstill } from '../stuck';
import { smallRuns } from './afresh';
import * as edits from './edits';
import { isSimpler } from './size';
import { setupLike } from './small-setups';
import { InTurns, type Turns } from './turns';

/** Budgets count steps, never time, so that a failure shrinks to the same case on every machine. */
const EDIT_BUDGET = 20_000_000;
const SEARCH_BUDGET = 400_000;
/** About what setting up, auditing and checking a small run costs. */
const STEPS_PER_RUN = 50;
const STEPS_PER_DERIVED_KEY = 20;
/** Where jobs run transactions, searches gain more than edits do. A long run is worth a longer search than a short one. */
const JOB_BUDGETS = { edit: 400_000, search: 800_000, searchPerStep: 3_000 };
/** The sizes of the runs in which a cluster's failure is sought anew, and the steps that this may take. */
const SMALL_SIZES = [1, 2, 2, 2, 3, 3, 4];
const SMALL_RUNS_BUDGET = 400_000;
const SHORT_ENOUGH_STEPS = 150;
const MAX_LOWER_NUMBER = 20;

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
export function shrink(run: TracedRun, options: ShrinkOptions = {}): TracedRun {
  if (run.violation?.hang || run.violation?.isSlow) return run;
  const { model } = run.setup;
  if (model.programs && model.listen) {
    // To find the place of each write and send is slow, and only the last run needs it.
    const quiet = { ...run, setup: { ...run.setup, model: copyOf(model, { listen: undefined }) } };
    const shrunk = shrink(quiet, options);
    return shrunk === quiet ? run : replay({ ...shrunk.setup, model }, stepsOf(shrunk));
  }
  const shrinker = new Shrinker(run, new FreshSchedules(options.faults ?? [], model.submit !== undefined));
  const simplify = (): void => {
    if (hasJobTransactions(run)) shrinker.startAfresh();
    else {
      if (model.programs) shrinker.seekInSmallRuns(options.faults ?? []);
      shrinker.edit();
      shrinker.reschedule();
      shrinker.acceptAnyProperty();
      shrinker.edit();
      shrinker.reschedule();
    }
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
  if (best === run || best.violation!.loop === undefined) return best;
  const confirmed = replay(best.setup, stepsOf(best));
  // Given the whole bound, a node that keeps ending is found never to come up.
  if (confirmed.violation?.loop === undefined)
    return model.programs && confirmed.violation?.property === 'progress' ? confirmed : run;
  // A stuck run would only have gained more polls. A fresh client's trial has gained its steps.
  return isStuck(best) ? best : confirmed;
}

function hasJobTransactions({ setup, history }: TracedRun): boolean {
  const planned = new Set(setup.transactions.map(({ id }) => id));
  return history.transactions.some(({ id }) => id !== AUDIT_ID && !planned.has(id));
}

/** Runs a candidate. */
type Follower = (candidate: edits.Candidate) => TracedRun;

const plainly: Follower = ({ setup, steps }) => replay(setup, steps);
const catchingUp: Follower = ({ setup, steps }) => drive(setup, (world) => new Guided(world, steps, 'late'));
const inTurns =
  (turns: Turns): Follower =>
  ({ setup }) =>
    drive(setup, (world) => new InTurns(world, turns));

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

function passesSerially(setup: Setup): boolean {
  return unlessOutOfReach(() => replay(setup, []).verdict === 'pass') ?? false;
}

class Shrinker {
  private property: string | undefined;
  private editBudget: number;
  private readonly original: TracedRun;
  private readonly failsSerially: boolean;

  constructor(
    public best: TracedRun,
    private readonly search: FreshSchedules,
  ) {
    this.original = best;
    this.editBudget = EDIT_BUDGET / stepCost(best.setup);
    this.property = best.violation!.property;
    this.failsSerially = this.breaksInvariant(best) && replay(best.setup, []).violation !== undefined;
  }

  acceptAnyProperty(): void {
    this.property = undefined;
  }

  /**
   * Jobs number their transactions as they go and take whatever work they find, so nearly any edit changes all their
   * later steps and loses the failure. So it is sought anew, in small runs in which the nodes take turns.
   */
  startAfresh(): void {
    const random = new Random('shrinking');
    const { original } = this;
    const edit = (budget = JOB_BUDGETS.edit): void => {
      this.editBudget = budget / stepCost(original.setup);
      this.edit();
    };
    this.searchInTurns(random);
    // Edits may still rid it of most transactions and faults, and leave better parts to draw from.
    if (this.best === original) edit();
    if (this.best.entries.length > SHORT_ENOUGH_STEPS) this.searchInTurns(random);
    this.acceptAnyProperty();
    edit();
    // What no search could replace is left to edits, however slowly they gain.
    if (this.best.setup.transactions.length > edits.FEW_TRANSACTIONS) edit(EDIT_BUDGET);
  }

  /** A machine's step is dear, and an edit changes which transaction opens each connection. So a small run is sought first. */
  seekInSmallRuns(faults: readonly FaultKind[]): void {
    const random = new Random('shrinking');
    // Crashes and resets cut short the races that need neither.
    const searches = [this.search, new FreshSchedules(faults.filter((fault) => LATENESS.includes(fault)))];
    this.acceptAnyProperty();
    // What fails before its first step, as in the set-up, has no schedule to improve on.
    for (let spent = 0, budget = SMALL_RUNS_BUDGET; this.original.entries.length > 0 && spent < budget; ) {
      const sizes = SMALL_SIZES.filter((size) => size < this.best.setup.transactions.length);
      if (sizes.length === 0) return;
      const drawn = edits.writingAs(this.original.setup, setupLike(this.original, random.pick(sizes), random));
      // The writes of the set-up are in no story, so at first there are none.
      const small = spent < SMALL_RUNS_BUDGET / 2 ? { ...drawn, initial: new Map() } : drawn;
      const { cost, steps } = random.pick(searches).next(small);
      spent += cost + overhead(small);
      if (steps && this.consider({ setup: small, steps })) budget = Math.min(budget, spent + SMALL_RUNS_BUDGET / 5);
    }
  }

  /** After each gain the search begins again, from the new best run. */
  private searchInTurns(random: Random): void {
    let spent = 0;
    for (let before: TracedRun | undefined; before !== this.best; ) {
      before = this.best;
      const limit = Math.min(JOB_BUDGETS.search, spent + JOB_BUDGETS.searchPerStep * before.entries.length);
      for (const { setup, turns, steps, fails } of smallRuns(before, random)) {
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

  /** Applies every pass to the schedule in hand, until none gains anything. */
  edit(): void {
    for (let before: TracedRun | undefined; before !== this.best; ) {
      before = this.best;
      const removals = [edits.simplifySetup, edits.removeTransactions, edits.removeFaults, edits.removeOperations];
      if (before.setup.model.programs)
        removals.splice(2, 0, edits.removeAllTicks, edits.removeChoices, edits.removeTimers);
      for (const pass of removals) this.apply(pass, catchingUp);
      if (before !== this.best) continue;
      // Once more under plain replay, which is what the result is promised to be minimal for.
      for (const pass of removals) this.apply(pass);
      if (before !== this.best) continue;
      this.apply(edits.rewriteOperations);
      if (this.best.setup.transactions.length <= edits.FEW_TRANSACTIONS) {
        this.apply(edits.mergeTransactions);
        this.apply(edits.mergeKeys);
        this.apply(edits.nameSettings);
      }
      this.apply(edits.removeDetours);
      this.apply(edits.removeSteps);
      if (before === this.best) this.apply(edits.hastenReplies);
    }
  }

  /** Tries fresh schedules on setups with one transaction fewer, a few tries each at first and then more. */
  reschedule(): void {
    // What fails before its first step, as in the set-up, has no schedule to improve on.
    if (this.best.entries.length === 0) return;
    let budget = SEARCH_BUDGET / stepCost(this.best.setup);
    const findsSimpler = (setup: Setup, tries: number): boolean => {
      for (let count = 0; count < tries; count++) {
        const { cost, steps } = this.search.next(setup);
        budget -= cost + overhead(this.best.setup);
        if (steps && this.consider({ setup, steps })) return true;
      }
      return false;
    };
    for (let tries = 8; budget > 0; tries *= 2) {
      const { transactions } = this.best.setup;
      const smaller = [...edits.removeTransactions(this.current())];
      if (transactions.length <= edits.FEW_TRANSACTIONS)
        smaller.push(...edits.mergeTransactions(this.current()), ...edits.rewriteAsPair(this.current()));
      // One transaction has few schedules, so it is soon given up.
      const fewer = smaller.filter(({ setup }) => setup.transactions.length > (tries > 16 ? 1 : 0));
      if (fewer.length === 0 && tries > 128) return;
      const candidates = [...fewer, ...edits.resetSettings(this.current()), this.current()];
      for (const { setup } of candidates) {
        if (budget <= 0 || !findsSimpler(edits.writingAs(this.original.setup, setup), tries)) continue;
        this.edit();
        if (this.best.setup.transactions.length < transactions.length) tries = 4;
        break;
      }
    }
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
    if (run === undefined || run.violation?.property !== this.best.violation!.property || isSimpler(this.best, run))
      return false;
    this.best = run;
    return true;
  }

  private current(): edits.Candidate {
    return { setup: this.best.setup, steps: stepsBeforeStandstill(this.best) };
  }

  /** After a gain the pass goes on from the same place in its new list of edits, rather than from the start. */
  private apply(pass: edits.Pass, follow = plainly): void {
    for (let skip = 0, gained = true; gained; ) {
      gained = false;
      let position = 0;
      for (const candidate of pass(this.current())) {
        if (this.editBudget <= 0) return;
        if (position++ < skip) continue;
        gained = this.consider(candidate, follow);
        if (gained) break;
      }
      skip = position - 1;
    }
  }

  private consider(candidate: edits.Candidate, follow = plainly): boolean {
    const run = unlessOutOfReach(() =>
      follow({ ...candidate, setup: edits.writingAs(this.original.setup, candidate.setup) }),
    );
    this.editBudget -= Math.max(candidate.steps.length, run?.entries.length ?? 0) + overhead(candidate.setup);
    return run !== undefined && this.keepIfSimpler(run);
  }

  private keepIfSimpler(run: TracedRun): boolean {
    if (!this.isSameFailure(run) || !isSimpler(run, this.best)) return false;
    // An edit can itself break a workload's invariant. It then breaks even when transactions run one at a time.
    if (this.breaksInvariant(run) && !this.failsSerially && !passesSerially(run.setup)) return false;
    this.best = run;
    return true;
  }

  private isSameFailure(run: TracedRun): boolean {
    const { violation } = run;
    if (violation === undefined) return false;
    if (violation.property === this.best.violation!.property) return true;
    if (this.breaksInvariant(run)) return false;
    // A smaller run that throws or hangs would hide that data is at risk.
    return this.property === undefined && violation.property !== 'model-error' && violation.property !== 'progress';
  }

  private breaksInvariant({ setup, violation }: TracedRun): boolean {
    return setup.workload?.invariants?.some(({ name }) => name === violation!.property) ?? false;
  }
}
