import { isDeepStrictEqual } from 'node:util';
import { type Ending, type Observation, observe, type StepEffects } from './observe';
import { lengthOf, type RuleCall, type Subject } from './rerun';

/** What one call did, or would have done by the base rule. */
export interface Behaviour {
  /** How it ended, if it did so in the step at which the two part. A process may still be under way. */
  readonly ending: Ending | undefined;
  /** Whether it ended in the step in which it began. */
  readonly isOverAtOnce: boolean;
  /** The first step that shows a difference. There is none if it threw, or if the run ended before it. */
  readonly effects: StepEffects | undefined;
}

/** Where a replaced rule did something that its base would not have done in the same state. */
export interface Divergence {
  readonly call: number;
  readonly rule: string;
  readonly step: number;
  /** Whether the two parted just before that step, as the servers or a client were set up. */
  readonly isBeforeStep: boolean;
  readonly isProcess: boolean;
  /** The step of the `effects`: `step`, or a later one if all that differed at first was out of sight. */
  readonly shownAt: number | undefined;
  readonly own: Behaviour;
  readonly base: Behaviour;
}

/** Sets the run beside one in which this call alone is the base rule's. Whatever differs between them is its doing. */
export function contrast(subject: Subject, { number, rule, isAtStart }: RuleCall): Divergence {
  const own = observe(subject, number);
  const base = observe(subject, number, { usesBase: (call) => call.number === number, rival: own.effects });
  const shown = firstDifference(own, base);
  const endsAlike = isDeepStrictEqual(own.end, base.end);
  const end = Math.min(own.end?.at ?? Number.POSITIVE_INFINITY, base.end?.at ?? Number.POSITIVE_INFINITY);
  const at = Math.min(end, shown ?? (Number.isFinite(end) ? end : 0));
  // A step that threw has no effects, and is the last.
  const numberOf = (place: number): number => own.numbers[place] ?? lengthOf(subject.run);
  const behaviourOf = ({ end, effects }: Observation): Behaviour => ({
    ending: end?.at === at && !endsAlike ? end.ending : undefined,
    isOverAtOnce: end?.at === 0,
    effects: shown === undefined ? undefined : effects[shown],
  });
  return {
    call: number,
    rule,
    step: numberOf(at),
    isBeforeStep: isAtStart && !own.isProcess,
    isProcess: own.isProcess || base.isProcess,
    shownAt: shown === undefined ? undefined : numberOf(shown),
    own: behaviourOf(own),
    base: behaviourOf(base),
  };
}

/** The first step that goes otherwise if the base rules make the calls that pass a test, from this one on. */
export function partingStep(
  subject: Subject,
  { number }: RuleCall,
  test: (call: RuleCall) => boolean,
): number | undefined {
  const own = observe(subject, number);
  const base = observe(subject, number, {
    usesBase: (call) => call.number >= number && test(call),
    rival: own.effects,
  });
  return own.numbers[firstDifference(own, base) ?? -1];
}

function firstDifference(own: Observation, base: Observation): number | undefined {
  const place = own.effects.findIndex((effects, index) => !isDeepStrictEqual(effects, base.effects[index]));
  if (place >= 0) return place;
  const threw = own.end !== undefined && 'error' in own.end.ending;
  return threw && base.effects.length > own.effects.length ? own.effects.length : undefined;
}

export function differs({ own, base, shownAt }: Divergence): boolean {
  return shownAt !== undefined || own.ending !== undefined || base.ending !== undefined;
}
