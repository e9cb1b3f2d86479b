import type { Violation } from '../../check/violation';
import { AUDIT_ID } from '../../history/run';
import { generationOf } from '../../model/rules';
import { transactionName } from '../../run/client';
import { hastily } from '../../run/progress';
import { partitionPoint } from '../../support/collections';
import type { TracedRun } from '../replay';
import { firstRound } from '../stuck';
import { contrast, type Divergence, differs, partingStep } from './contrast';
import { type CallTest, lengthOf, type RuleCall, replacedValues, rerun, type Subject } from './rerun';

export type NoDivergence = 'base fails too' | 'too long';

/** How many steps all the reruns of one search may take together. It is to stay within a second. */
const MOST_STEPS = 80_000;
/** The reruns besides the binary search: the base's, the one that lists the calls, and the two that are compared. */
const OTHER_RERUNS = 4;
/** A run with so few transactions holds one failure, whatever shape that takes. */
const FEW_TRANSACTIONS = 6;
/** Of the calls before a step that shows a difference, so many are held against the base. */
const MOST_CALLS_TRIED = 8;

interface PlacedCall extends RuleCall {
  step: number;
}

type Judge = (violation: Violation | undefined) => boolean;

/**
 * Finds the call of a replaced rule that made a variant fail: with the base rules from that call on the failure is
 * gone, and with them from the next call on it is not. A variant of a variant is first held against that variant.
 */
export function findDivergence(run: TracedRun): Divergence | NoDivergence | undefined {
  const { violation, setup } = run;
  const generations = Math.max(generationOf(setup.model.rules), Math.min(1, replacedValues(setup.model).length));
  if (violation === undefined || generations === 0) return undefined;
  if (!affords(run, 1)) return 'too long';
  const isRelated: Judge = (other) => other !== undefined && !isElsewhere(run, other);
  const isSame: Judge = (other) => isRelated(other) && other!.property === violation.property;
  for (let generation = generations - 1; generation >= 0; generation--) {
    const subject = { run, generation };
    const ofBase = violationWithBaseFrom(subject, 0);
    if (ofBase?.hang) return undefined;
    // The base may break something else, such as an invariant that only the variant keeps.
    if (!isSame(ofBase)) return search(subject, isRelated(ofBase) ? isSame : isRelated);
  }
  return 'base fails too';
}

function affords(run: TracedRun, calls: number): boolean {
  return lengthOf(run) * (OTHER_RERUNS + Math.ceil(Math.log2(calls + 1))) <= MOST_STEPS;
}

/** A long run may hold several failures, of which one is reported. */
function isElsewhere({ violation, setup }: TracedRun, { property, transactions }: Violation): boolean {
  if (setup.transactions.length <= FEW_TRANSACTIONS || property === 'model-error') return false;
  const blamed = violation!.transactions.filter((id) => id !== AUDIT_ID);
  return blamed.length > 0 && !transactions.some((id) => blamed.includes(id));
}

/** How the steps end if the base rules take over at a call, in all later calls or in those that pass a test. */
export function violationWithBaseFrom(subject: Subject, first: number, test?: CallTest): Violation | undefined {
  return hastily(() => rerun(subject, { usesBase: (call) => call.number >= first && (test?.(call) ?? true) }));
}

function search(subject: Subject, fails: Judge): Divergence | NoDivergence | undefined {
  const { run } = subject;
  const calls = callsOf(subject);
  const loop = firstRound(run);
  // Up to any round of a loop the base could still end it, so only the first round says anything.
  const inLoop = loop && calls.find(({ step }) => step >= loop.first);
  if (inLoop && !fails(violationWithBaseFrom(subject, inLoop.number)))
    return causeOfLoop(subject, calls, inLoop, fails);
  const candidates = calls.slice(0, inLoop?.number);
  const blamed = run.violation!.transactions.map(transactionName);
  const isBlamed: CallTest = ({ actor }) => blamed.includes(actor!);
  // The blamed come first. A bystander that sends other messages upsets the schedule, and the failure goes by chance.
  for (const test of loop ? [undefined] : [isBlamed, undefined]) {
    const among = test ? candidates.filter(test) : candidates;
    if (!affords(run, among.length)) return 'too long';
    // With the base rules throughout, the failure is known to be gone.
    const isKnown = (number: number): boolean => number === 0 && among.length === calls.length;
    const latestFirst = among.toReversed();
    const stillFails = ({ number }: RuleCall): boolean =>
      !isKnown(number) && fails(violationWithBaseFrom(subject, number, test));
    const call = latestFirst.at(partitionPoint(among.length, (place) => stillFails(latestFirst[place])));
    if (call === undefined) continue;
    const divergence = contrast(subject, call);
    return senderOfUnknownRequest(subject, calls, divergence) ?? divergence;
  }
  return undefined;
}

function callsOf(subject: Subject): PlacedCall[] {
  const calls: PlacedCall[] = [];
  let placed = 0;
  rerun(subject, {
    around(call, rule) {
      calls.push({ ...call, step: lengthOf(subject.run) });
      return rule;
    },
    afterStep(_world, step) {
      while (placed < calls.length) calls[placed++].step = step;
    },
  });
  return calls;
}

/**
 * The base rules would end the loop at any call. So this finds the rule that keeps it going, and its first call that
 * differs.
 */
function causeOfLoop(
  subject: Subject,
  calls: readonly PlacedCall[],
  inLoop: PlacedCall,
  fails: Judge,
): Divergence | undefined {
  const rules = [...new Set(calls.slice(inLoop.number).map(({ rule }) => rule))];
  const tests = rules.length > 1 ? rules.map((name) => (call: RuleCall) => call.rule === name) : [];
  const test = tests.find((each) => !fails(violationWithBaseFrom(subject, inLoop.number, each))) ?? (() => true);
  // A client of the audit is alone, so it has been held up by the same thing from its start.
  const firstStep = Math.min(inLoop.step, subject.run.entries.length + 1);
  const looping = calls.filter((call) => test(call) && call.step >= firstStep);
  const parting = partingStep(subject, looping[0], test) ?? 0;
  const nearestFirst = looping.filter(({ step }) => step <= parting).sort((a, b) => b.step - a.step);
  for (const call of nearestFirst.slice(0, MOST_CALLS_TRIED)) {
    const divergence = contrast(subject, call);
    if (differs(divergence)) return divergence;
  }
  return undefined;
}

/** If the base has no answer to a request, the two parted where the variant came to send it. */
function senderOfUnknownRequest(
  subject: Subject,
  calls: readonly PlacedCall[],
  { call, step, own, base }: Divergence,
): Divergence | undefined {
  const asked = own.effects?.answers[0];
  if (asked?.reply === undefined || base.effects?.answers[0]?.reply !== undefined || base.effects?.answers[0]?.isHeld)
    return undefined;
  const { entries } = subject.run;
  const earlier = calls.filter(
    (each) => each.number < call && each.actor === asked.by && entries[each.step - 1]?.node !== entries[step - 1]?.node,
  );
  if (earlier.length === 0) return undefined;
  const sender = contrast(subject, earlier.at(-1)!);
  const sends = ({ effects }: Divergence['own']): boolean =>
    effects?.sent.some(({ request }) => request.type === asked.request.type) === true;
  return sends(sender.own) && !sends(sender.base) ? sender : undefined;
}
