import type { Violation } from '../../check/violation';
import { FairOrder } from '../../kernel/fair-order';
import type { World } from '../../kernel/world';
import { lineageOf, type Model } from '../../model/model';
import { type Chooser, copyOf, type Rule, substituting } from '../../model/rules';
import { replay, stepsOf, type TracedRun } from '../replay';
import { firstRound, isStuck } from '../stuck';

/** A failing run of a variant, and which of the variant's forebears counts as its base. */
export interface Subject {
  readonly run: TracedRun;
  readonly generation: number;
}

/** A call of a replaced rule. Calls are numbered from 0 in the order in which they begin. */
export interface RuleCall {
  readonly number: number;
  readonly rule: string;
  /** Whom its step serves. */
  readonly actor: string | undefined;
  /** Whether it is made as the servers or a client are set up, and so in no step. */
  readonly isAtStart: boolean;
}

export type CallTest = (call: RuleCall) => boolean;

export interface Director {
  /** Which calls the base rule makes. Without it, the run is taken as it was. */
  readonly usesBase?: CallTest | undefined;
  /** May put something around the code that is about to run. */
  around?(call: RuleCall, rule: Rule): Rule;
  /** Sees each world at its start. */
  start?(world: World): void;
  /** Sees the world after each step, by the step's number. With this, the run ends where the subject did, unjudged. */
  afterStep?(world: World, step: number): void;
  hasSeenEnough?(): boolean;
}

export const ENDED = new Error('the steps are over');

export function lengthOf({ entries, auditEntries }: TracedRun): number {
  return entries.length + auditEntries.length;
}

/** Takes a run's steps again, with each call of a replaced rule made by the replacement or by the base rule. */
export function rerun({ run, generation }: Subject, director: Director): Violation | undefined {
  let calls = 0;
  let world: World | undefined;
  let stepsSeen = 0;
  let ownSteps: readonly unknown[] | undefined;
  let loopStart = (isStuck(run) && firstRound(run)?.first) || Number.POSITIVE_INFINITY;
  const watch = (watched: World): void => {
    const { entries } = watched.trace!;
    const isNew = watched !== world;
    // A server's first state is made when it is first needed, and every rerun must count its calls alike.
    if (world === undefined) watched.serverStates();
    ownSteps ??= entries;
    world = watched;
    stepsSeen = watched.steps;
    if (isNew) director.start?.(watched);
    // No step ends a lease that the variant never looked at, yet in a loop without end all have run out.
    if (entries === ownSteps && entries.length + 1 >= loopStart) {
      new FairOrder(watched).wait(0);
      loopStart = Number.POSITIVE_INFINITY;
    }
    if (isNew || director.afterStep === undefined) return;
    const step = entries.length + (entries === ownSteps ? 0 : ownSteps.length);
    director.afterStep(watched, step);
    // A stuck run would go on for long, to confirm what is known.
    if (step >= lengthOf(run) || director.hasSeenEnough?.()) throw ENDED;
  };
  const choose: Chooser = (rule, replacement, base) => {
    const isBetweenSteps = world === undefined || world.steps === stepsSeen;
    // A call between steps comes from a trial that the audit makes unwatched, unless an audit's world is just being
    // set up.
    if (world && isBetweenSteps && (stepsSeen > 0 || world.trace!.entries === ownSteps)) return replacement;
    const step = isBetweenSteps ? undefined : world!.trace!.entries.at(-1)!.step;
    const actor = step && 'by' in step ? step.by : undefined;
    const call = { number: calls++, rule, actor, isAtStart: isBetweenSteps };
    const chosen = director.usesBase?.(call) ? base : replacement;
    return director.around?.(call, chosen) ?? chosen;
  };
  const setup = { ...run.setup, model: withValuesAsCalls(run.setup.model, choose) };
  return substituting(setup.model.rules, generation, choose, () =>
    replay(setup, stepsOf(run), { watch, watchAudit: watch }),
  ).violation;
}

/** The rules that the variant has replaced and that are plain values, such as a limit. */
export function replacedValues(model: Model): string[] {
  return lineageOf(model)?.replaced.filter((name) => typeof model.rules[name as keyof object] !== 'function') ?? [];
}

/** Looking such a value up counts as a call. */
function withValuesAsCalls(model: Model, choose: Chooser): Model {
  const rules = copyOf(model.rules);
  for (const name of replacedValues(model)) {
    const [own, base] = [model, lineageOf(model)!.base].map((each) => () => each.rules[name as keyof object]);
    Object.defineProperty(rules, name, { get: () => choose(name, own, base)() });
  }
  return copyOf(model, { rules });
}
