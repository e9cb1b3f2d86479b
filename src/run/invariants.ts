import type { Violation } from '../check/violation';
import type { RunHistory } from '../history/run';
import { Host, type System } from '../kernel/server';
import type { World } from '../kernel/world';
import { type AnyInvariant, type Breach, isLead } from '../model/invariants';
import { InputError } from '../support/input-error';
import { Abandoned } from '../support/interruption';
import { appliesAt } from '../workload/invariants';
import { ONLOOKER, Sight, type StateView, Watched } from './invariant-sight';
import type { Setup } from './scenario';
import { Hang } from './watchdog/watchdog';

/** Ends a run at the step that broke an invariant. */
export class BrokenInvariant extends Error {
  constructor(readonly violation: Violation) {
    super(`${violation.property} violated. ${violation.message}`);
  }
}

export function violationOf(name: string, breach: string | Breach): Violation {
  if (typeof breach === 'string') return { property: name, message: breach, transactions: [] };
  return { property: name, ...breach, transactions: breach.transactions ?? [] };
}

/** The invariants of the model and of the workload that hold after every step. */
export function stepInvariantsOf({ model, workload, level, transactions }: Setup, withLeads: boolean): AnyInvariant[] {
  const invariants = model.invariants?.filter((each) => each.always && (withLeads || !isLead(each))) ?? [];
  for (const each of workload?.invariants ?? []) {
    if (!each.always || !appliesAt(each, level)) continue;
    invariants.push({ name: each.name, check: (_cluster, _hostOf, history) => each.check(history, transactions) });
  }
  return invariants;
}

/** A host copies its rows only as they are asked for, and later they would be those after the step. */
function keepCopy(invariant: AnyInvariant, copy: Host, role: string): unknown {
  const kept = invariant.keep!(copy as never, role);
  if (kept === copy) for (const key of copy.keys()) copy.row(key);
  copy.row = (key) => {
    if (copy.rows.has(key)) return copy.rows.get(key);
    throw new InputError(`the invariant ${invariant.name} has not kept a row ${key}; read it within \`keep\``);
  };
  return kept;
}

function isDueAfterStep({ readsHistory, readsStep, servers }: Watched, place: number | undefined): boolean {
  return readsHistory || (place !== undefined && (readsStep || servers[place]));
}

/** Once is enough for a check that does not ask which server has stepped. */
function isDueWithoutStep({ readsStep }: Watched, place: number | undefined): boolean {
  return place === 0 || readsStep;
}

/** Checks invariants after the steps that could break them. Every driver does so through this. */
export class StepChecker {
  /** Whether the last check depended on nothing but the server that had stepped. */
  wasLocal = true;
  private readonly watched: readonly Watched[];
  private readonly sight: Sight;

  constructor(
    invariants: readonly AnyInvariant[],
    private readonly system: System,
    private readonly view: StateView,
    /** Hears of each lead once. */
    private readonly onLead?: (breach: Violation) => void,
  ) {
    this.watched = invariants.map((invariant) => new Watched(invariant));
    this.sight = new Sight(system, view);
  }

  get readsHistory(): boolean {
    return this.watched.some(({ readsHistory }) => readsHistory);
  }

  /** Fills `kept` with what each invariant keeps of a server, for its next step. */
  keep(place: number, host: Host, kept: unknown[] = []): unknown[] {
    const { system, watched } = this;
    const { name, role } = system.servers[place];
    for (let at = 0; at < watched.length; at++) {
      const { invariant, isBuiltIn, isBroken } = watched[at];
      if (invariant.keep === undefined || isBroken) continue;
      try {
        kept[at] = isBuiltIn
          ? invariant.keep(host as never, role)
          : keepCopy(invariant, new Host(name, system, ONLOOKER, host, true), role);
      } catch (thrown) {
        this.excuse(watched[at], thrown);
      }
    }
    return kept;
  }

  /** For a state that no step has led to. */
  checkAll(): Violation | undefined {
    for (let place = 0; place < this.system.servers.length; place++) {
      const host = this.view.hostOf(place);
      const violation = this.check(place, host.keys(), this.keep(place, host), isDueWithoutStep);
      if (violation) return violation;
    }
    return undefined;
  }

  /** After a step of the server at `place` or, without one, of a process. */
  check(
    place: number | undefined,
    keys: readonly string[],
    kept: readonly unknown[],
    isDue = isDueAfterStep,
  ): Violation | undefined {
    const { sight, system } = this;
    sight.opened = keys;
    sight.place = place ?? 0;
    sight.hasLookedElsewhere = false;
    this.wasLocal = true;
    for (let at = 0; at < this.watched.length; at++) {
      const watched = this.watched[at];
      if (watched.isBroken) continue;
      this.wasLocal &&= watched.readsStep;
      if (!isDue(watched, place)) continue;
      sight.watched = watched;
      sight.kept = kept[at];
      sight.hasMetDownServer = false;
      const { invariant } = watched;
      let breach: ReturnType<AnyInvariant['check']>;
      try {
        breach = invariant.check(system.cluster, sight.hostOf as never, sight, sight);
      } catch (thrown) {
        if (!sight.hasMetDownServer) this.excuse(watched, thrown);
      }
      // A server that is down has not yet recovered, so what a check finds there does not count.
      if (breach === undefined || sight.hasMetDownServer) continue;
      if (!isLead(invariant)) return violationOf(invariant.name, breach);
      this.noteLead(watched, breach);
    }
    this.wasLocal &&= !sight.hasLookedElsewhere;
    return undefined;
  }

  /** A variant may keep state in a shape that its base's invariant cannot read. */
  private excuse(watched: Watched, thrown: unknown): void {
    const isModelsError = !(thrown instanceof InputError || thrown instanceof Hang || thrown instanceof Abandoned);
    if (!isLead(watched.invariant) || !isModelsError) throw thrown;
    this.noteLead(watched, String(thrown));
  }

  private noteLead(watched: Watched, breach: string | Breach): void {
    watched.isBroken = true;
    this.onLead?.(violationOf(watched.invariant.name, breach));
  }
}

export function viewOf(world: World, history: RunHistory): StateView {
  const { nodes } = world;
  return { hostOf: (place) => world.hostOf(nodes[place]), isUp: (place) => nodes[place].up, history: () => history };
}

function endRun(breach: Violation): void {
  throw new BrokenInvariant(breach);
}

/** Has a world check the invariants from now on. */
export function checkEachStep(checker: StepChecker, world: World, onBreach = endRun): void {
  const hosts = world.system.servers.map((_, place) => world.hostOf(world.nodes[place]));
  const kept = hosts.map((host, place) => checker.keep(place, host));
  const first = checker.checkAll();
  if (first) onBreach(first);
  world.checkStep = (node, keys) => {
    if (node === undefined && !checker.readsHistory) return;
    const violation = checker.check(node?.index, keys, kept[node?.index ?? 0]);
    if (violation) onBreach(violation);
    if (node) checker.keep(node.index, hosts[node.index], kept[node.index]);
  };
}
