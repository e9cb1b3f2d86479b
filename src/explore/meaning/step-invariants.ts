import type { Violation } from '../../check/violation';
import type { RunHistory } from '../../history/run';
import { Host } from '../../kernel/server';
import { isBuiltIn } from '../../model/invariants';
import { modelError } from '../../run/check-run';
import { ONLOOKER } from '../../run/invariant-sight';
import { StepChecker, stepInvariantsOf } from '../../run/invariants';
import type { Setup } from '../../run/scenario';
import { addOnce } from '../../support/basis';
import { PairMap } from '../search/pair-map';
import { StateStore } from '../search/store';
import { type Assumption, refute } from './assumptions';
import type { Lookups } from './lookups';
import type { ServerData } from './servers';
import type { Tables } from './tables';

/** Whether a user's invariant has to hold after every step. Such an invariant may tell symmetric states apart. */
export function hasUsersStepInvariants(setup: Setup): boolean {
  return stepInvariantsOf(setup, false).some((invariant) => !isBuiltIn(invariant));
}

/** Checks the invariants that hold after every step, once for each way in which a step changes the servers. */
export class StepInvariants {
  private readonly checker: StepChecker;
  /** The changes to one server that keep the invariants, whatever the others hold. */
  private readonly harmless = new PairMap();
  /** The other changes: all servers' data after one, and then the changed server's before it. */
  private readonly seen: StateStore;
  private readonly violations = new Map<number, Violation>();
  private readonly change: Int32Array;
  private history: (() => RunHistory) | undefined = undefined;

  constructor(
    invariants: ReturnType<typeof stepInvariantsOf>,
    private readonly tables: Tables,
    private readonly lookups: Lookups,
    private readonly assumptions: ReadonlySet<Assumption>,
  ) {
    const { system, basis } = tables.context;
    this.change = new Int32Array(system.servers.length + 1);
    this.seen = new StateStore(this.change.length);
    const dataAt = (place: number): ServerData => tables.servers.items[this.change[place]];
    const view = {
      hostOf: (place: number) => this.hostOf(dataAt(place)),
      isUp: (place: number) => !dataAt(place).isDown,
      history: () => this.history!(),
    };
    this.checker = new StepChecker(invariants, system, view, ({ property }) => addOnce(basis.leads, property));
  }

  /** Both states have the servers' data from word `first` on. There is no `before` at the start of a run. */
  violationBy(
    before: Int32Array | undefined,
    after: Int32Array,
    first: number,
    history: () => RunHistory,
  ): Violation | undefined {
    const { change, checker } = this;
    const count = change.length - 1;
    let place = 0;
    while (before && place < count && before[first + place] === after[first + place]) place++;
    const { readsHistory } = checker;
    if (!readsHistory && before && (place === count || this.harmless.get(before[first + place], after[first + place])))
      return undefined;
    for (let at = 0; at < count; at++) change[at] = after[first + at];
    change[count] = before && place < count ? before[first + place] : -1;
    const { size } = this.seen;
    const number = this.seen.add(change);
    if (number < size && !readsHistory) return this.violations.get(number);
    this.history = history;
    let violation: Violation | undefined;
    try {
      violation = before ? this.check(place < count ? place : undefined) : checker.checkAll();
    } catch (thrown) {
      violation = modelError(thrown);
    }
    if (checker.readsHistory) refute(this.assumptions, 'no invariant follows the history');
    if (violation) this.violations.set(number, violation);
    return violation;
  }

  private check(place: number | undefined): Violation | undefined {
    const { change, checker } = this;
    const { items } = this.tables.servers;
    const after = items[change[place ?? 0]];
    const before = place === undefined ? after : items[change.at(-1)!];
    // A crash and its restart are one step, so a crash is judged by the restarts that can follow it.
    const isCrash = place !== undefined && after.isDown;
    for (const next of isCrash ? this.lookups.faults(after).map((restart) => restart.next) : [after]) {
      change[after.index] = next.id;
      const kept = checker.keep(after.index, this.hostOf(before.isDown ? next : before));
      const violation = checker.check(place, place === undefined ? [] : [...next.state.rows.keys()], kept);
      if (violation) return violation;
    }
    if (place !== undefined && !isCrash && checker.wasLocal && !checker.readsHistory)
      this.harmless.add(before.id, after.id, 1);
    return undefined;
  }

  private hostOf({ index, state }: ServerData): Host {
    const { system } = this.tables.context;
    return new Host(system.servers[index].name, system, ONLOOKER, state, false);
  }
}
