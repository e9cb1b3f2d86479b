import { isDeepStrictEqual } from 'node:util';
import { differences, type Field, type FieldChange } from '../state-watcher';
import { type Ending, type Observation, observe, type StepEffects } from './observe';
import { type CallTest, lengthOf, type RuleCall, type Subject } from './rerun';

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
  /** The fields that the call used, by either rule. */
  readonly uses: readonly Field[];
  /** The fields that the call left otherwise. What the base rule would have left is `before`. */
  readonly changes: readonly FieldChange[];
  /** The first few steps that go otherwise for that one call. */
  readonly consequences: readonly { step: number; own: StepEffects; base: StepEffects }[];
}

const MOST_CONSEQUENCES = 4;

/** Sets the run beside one in which this call alone is the base rule's. Whatever differs between them is its doing. */
export function contrast(subject: Subject, { number, rule, isAtStart }: RuleCall): Divergence {
  const own = observe(subject, number);
  const base = observe(subject, number, (call) => call.number === number, own.effects);
  const shown = firstDifference(own, base);
  const endsAlike = isDeepStrictEqual([own.end?.at, own.end?.ending], [base.end?.at, base.end?.ending]);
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
    uses: [base, own].flatMap(({ end }) => end?.uses ?? []),
    changes: own.end?.at === at && base.end?.at === at ? differences(base.end.state, own.end.state, '') : [],
    consequences: consequencesIn(own, base),
  };
}

/**
 * After the first difference, only a server that does otherwise with the same request counts. A client would merely be
 * acting on another answer, and a server's line stays different without any step's doing.
 */
function consequencesIn(mine: Observation, theirs: Observation): Divergence['consequences'] {
  const found: Divergence['consequences'][number][] = [];
  const changedLines = new Set<string>();
  for (const [place, own] of mine.effects.entries()) {
    const base = theirs.effects[place];
    if (found.length === MOST_CONSEQUENCES || !isDeepStrictEqual(own.step, base?.step)) break;
    const isAskedAlike =
      own.step.do === 'deliver' && isDeepStrictEqual(own.answers[0].request, base.answers[0].request);
    const differs = !isDeepStrictEqual(own, changedLines.has(own.node) ? { ...base, line: own.line } : base);
    if (differs && (isAskedAlike || found.length === 0)) found.push({ step: mine.numbers[place], own, base });
    if (own.line !== base.line) changedLines.add(own.node);
  }
  return found;
}

/** The first step that goes otherwise if the base rules make the calls that pass a test, from this one on. */
export function partingStep(subject: Subject, { number }: RuleCall, test: CallTest): number | undefined {
  const own = observe(subject, number);
  const base = observe(subject, number, (call) => call.number >= number && test(call), own.effects);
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
