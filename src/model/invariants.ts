import type { RunHistory } from '../history/run';
import type { Host } from '../kernel/server';
import { InputError } from '../support/input-error';
import { inOneLine } from '../support/words';
import { copyOf, refusePromise } from './rules';

/** A broken invariant, with the transactions and the key to blame. */
export interface Breach {
  readonly message: string;
  readonly transactions: readonly number[];
  readonly key?: string;
}

/** What a server has just done. At the start and the end of a run, each server takes a step that changes nothing. */
export interface ServerStep<Kept = unknown> {
  readonly server: string;
  readonly role: string;
  /** The server's rows that may have changed. */
  readonly keys: readonly string[];
  /** What the invariant's `keep` gave for this server before the step. A crash and its restart are one step. */
  readonly before: Kept;
}

/** Something that holds of the servers once a run has come to rest, before the audit has repaired anything. */
export interface ModelInvariant<Rules, Cluster, Kept = unknown> {
  readonly name: string;
  /**
   * Set if it also holds after every step. A variant may rightly depart from such an invariant of its base, so there a
   * breach is no failure, but a lead from which a sweep looks for harm.
   */
  readonly always?: boolean;
  /** With `always`: the part of a server's state that `check` wants to see as it was before a step. It may be all of `host`, a copy. */
  keep?(host: Host<Rules, Cluster>, role: string): Kept;
  /** Returns a sentence if it is broken. `hostOf` gives a copy of a server. Only one with `always` gets a `step`. */
  check(
    cluster: Cluster,
    hostOf: (server: string) => Host<Rules, Cluster>,
    history: RunHistory,
    step: ServerStep<Kept>,
  ): string | Breach | undefined;
}

export type AnyInvariant = ModelInvariant<object, unknown>;

/** What makes a model the one for which an invariant was written. */
interface Design {
  readonly name: string;
  readonly rules: object;
  readonly deploy: unknown;
  readonly begin: unknown;
  readonly invariants?: readonly AnyInvariant[] | undefined;
}

const builtInFor = new WeakMap<object, Design>();
const leads = new WeakSet<object>();

export function markBuiltIn(model: Design): void {
  for (const invariant of model.invariants ?? []) if (invariant.always) builtInFor.set(invariant, model);
}

/** A built-in invariant is trusted to change no state, to read no history, and to treat all names alike. */
export function isBuiltIn(invariant: AnyInvariant): boolean {
  return builtInFor.has(invariant);
}

export function isLead(invariant: AnyInvariant): boolean {
  return leads.has(invariant);
}

/** The invariant as a variant has it from its base. */
export function inherited<Invariant extends AnyInvariant>(invariant: Invariant): Invariant {
  if (!invariant.always || isLead(invariant)) return invariant;
  const lead = copyOf(invariant);
  leads.add(lead);
  if (isBuiltIn(invariant)) builtInFor.set(lead, builtInFor.get(invariant)!);
  return lead;
}

/**
 * A model's invariants as drivers check them. A changed copy of a built-in model counts as a variant of it. What a
 * workload has added is no such change, so the second parameter is the model without that.
 */
export function watchedInvariants(
  model: Design,
  { rules, deploy, begin, invariants }: Design = model,
): AnyInvariant[] | undefined {
  const isBreach = (result: unknown): boolean => typeof (result as Breach | null)?.message === 'string';
  return model.invariants?.map((given) => {
    // A workload may have added its part as a variant does.
    const invariant = (isLead(given) && invariants?.find(({ check }) => check === given.check)) || given;
    const base = builtInFor.get(invariant);
    if (base === undefined) {
      const guarded = guardedInvariant(invariant, `the model ${model.name}`, isBreach);
      if (isLead(invariant)) leads.add(guarded);
      return guarded;
    }
    const isSame = base.rules === rules && base.deploy === deploy && base.begin === begin;
    return isSame ? invariant : inherited(invariant);
  });
}

interface Checking {
  readonly name: string;
  check(...args: never[]): unknown;
}

const guardedInvariants = new WeakSet<Checking>();

/** An invariant that answers `true`, `false` or `''` could mean either, so it is refused and not guessed at. */
export function guardedInvariant<Invariant extends Checking>(
  invariant: Invariant,
  owner: string,
  isAnswer: (result: unknown) => boolean,
): Invariant {
  if (guardedInvariants.has(invariant)) return invariant;
  const subject = `in ${owner}, ${invariant.name}`;
  function check(...args: never[]): unknown {
    const result = invariant.check(...args);
    if (result instanceof Promise) refusePromise(subject, result);
    if (result === undefined || (typeof result === 'string' && result !== '') || isAnswer(result)) return result;
    throw new InputError(
      `${subject} must return a sentence if it is broken, and otherwise undefined, not ${inOneLine(result)}`,
    );
  }
  const guarded = copyOf<Checking>(invariant, { check });
  guardedInvariants.add(guarded);
  return guarded as Invariant;
}
