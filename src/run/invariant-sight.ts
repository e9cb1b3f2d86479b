import type { RunHistory } from '../history/run';
import { Host, placesOf, type ServerRuntime, type System } from '../kernel/server';
import { type AnyInvariant, isBuiltIn, type ServerStep } from '../model/invariants';
import { InputError } from '../support/input-error';

/** How a driver shows its present state. Servers go by their places in the system. */
export interface StateView {
  hostOf(place: number): Host;
  isUp(place: number): boolean;
  history(): RunHistory;
}

/** To an invariant, a lease has ended once a step has seen it end. */
export const ONLOOKER = new Proxy({} as ServerRuntime, {
  get: (_runtime, method) => (): false => {
    if (method === 'leaseEnds' || method === 'sessionEnds' || method === 'notice') return false;
    throw new InputError('an invariant with `always` may only look at state: it cannot read a clock, choose or send');
  },
});

/** An invariant, and what it has been seen to look at. Only a change to that can break it. */
export class Watched {
  readonly servers: boolean[] = [];
  readsStep = false;
  readsHistory = false;
  isBroken = false;
  readonly isBuiltIn: boolean;

  constructor(readonly invariant: AnyInvariant) {
    this.isBuiltIn = isBuiltIn(invariant);
  }
}

/** The step and the history as one check sees them. Each getter notes that the check depends on that part. */
export class Sight implements ServerStep, RunHistory {
  watched!: Watched;
  place = 0;
  opened: readonly string[] = [];
  kept: unknown = undefined;
  hasMetDownServer = false;
  hasLookedElsewhere = false;

  constructor(
    private readonly system: System,
    private readonly view: StateView,
    private readonly places = placesOf(system),
  ) {}

  readonly hostOf = (name: string): Host => {
    const place = this.places.get(name);
    if (place === undefined) throw new Error(`there is no server named ${JSON.stringify(name)}`);
    this.watched.servers[place] = true;
    this.hasLookedElsewhere ||= place !== this.place;
    this.hasMetDownServer ||= !this.view.isUp(place);
    const host = this.view.hostOf(place);
    return this.watched.isBuiltIn ? host : new Host(name, this.system, ONLOOKER, host, true);
  };

  get server(): string {
    return this.ofStep(this.system.servers[this.place].name);
  }

  get role(): string {
    return this.ofStep(this.system.servers[this.place].role);
  }

  get keys(): readonly string[] {
    return this.ofStep(this.opened);
  }

  get before(): unknown {
    return this.ofStep(this.kept);
  }

  get initial(): RunHistory['initial'] {
    return this.history().initial;
  }

  get transactions(): RunHistory['transactions'] {
    return this.history().transactions;
  }

  get regression(): RunHistory['regression'] {
    return this.history().regression;
  }

  private ofStep<Value>(value: Value): Value {
    this.watched.readsStep = true;
    return value;
  }

  private history(): RunHistory {
    this.watched.readsHistory = true;
    return this.view.history();
  }
}
