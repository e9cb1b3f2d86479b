import { isFaultMove, type Move, type Node } from '../kernel/node';
import { isDecision, type Step } from '../kernel/steps';
import { Strategy } from '../kernel/strategy';
import { Trace, type TraceEntry } from '../kernel/trace';
import type { World } from '../kernel/world';
import { describeStep } from '../report/story';
import { Execution } from '../run/execution';
import type { Setup } from '../run/scenario';
import { InputError } from '../support/input-error';

/** Something that the reader can have happen next. */
export interface Offer {
  readonly kind: 'next' | 'lease' | 'loss' | 'crash' | 'clock' | 'other';
  /** One enabled step, after whatever is decided for it about leases, choices and clocks. */
  readonly steps: readonly Step[];
  readonly text: string;
}

const KINDS: Partial<Record<Move['do'], Offer['kind']>> = { drop: 'loss', crash: 'crash' };

/** Answers each question that a step asks with the next of `answers`, or with 0: that nothing special happens. */
class Answering extends Strategy {
  answers: readonly number[] = [];
  /** For each question so far, how many answers it has. */
  asked: number[] = [];
  movedClock = false;

  step(): boolean {
    return false;
  }

  override leaseIsDue(): boolean {
    return this.ask(2) === 1;
  }

  override sessionIsDue(): boolean {
    return this.ask(2) === 1;
  }

  override choice(_name: string, count: number): number {
    return this.ask(count);
  }

  override clockIsRead({ alias }: Node): void {
    const { clocks } = this.world;
    const offsets = [-clocks.bound, 0, clocks.bound];
    const answer = this.ask(2 + offsets.length);
    if (answer === 1) clocks.advance(clocks.time + 1);
    if (answer > 1) clocks.skew(alias, offsets[answer - 2]);
    this.movedClock ||= answer > 0;
  }

  private ask(count: number): number {
    return this.answers[this.asked.push(count) - 1] ?? 0;
  }
}

/** Starts an execution and takes exactly these steps. `watch` sees the world at the start and after each. */
export function takeSteps(execution: Execution, steps: readonly Step[], watch?: (world: World) => void): Answering {
  const { world } = execution;
  const strategy = new Answering(world);
  execution.start();
  world.afterStep = watch && (() => watch(world));
  world.afterStep?.();
  for (const [index, step] of steps.entries())
    if (!world.take(step)) throw new InputError(`step ${index + 1} is not possible: ${JSON.stringify(step)}`);
  return strategy;
}

/** All that can follow `steps`, which have led to `world`. */
export function offersAfter(setup: Setup, steps: readonly Step[], world: World): Offer[] {
  const offers = world.enabled().flatMap((move) => {
    const naming = new Trace();
    naming.move(world, move);
    const [entry] = naming.entries;
    const runsCode = !['drop', 'duplicate', 'crash'].includes(move.do);
    const ways = runsCode ? waysToTake(setup, steps, entry, []) : [offerOf(setup, 'other', [entry])];
    return isFaultMove(move) ? ways.map((offer) => ({ ...offer, kind: KINDS[move.do] ?? 'other' })) : ways;
  });
  // Setting a clock to what it shows already is no further way.
  const spellings = offers.map((offer) => JSON.stringify(offer.steps));
  return offers.filter((_, index) => spellings.indexOf(spellings[index]) === index);
}

/**
 * What a step asks is known only once it runs, so it is tried in a run of its own: with these answers, and then with
 * each other answer to each later question.
 */
function waysToTake(setup: Setup, before: readonly Step[], entry: TraceEntry, answers: readonly number[]): Offer[] {
  const trial = takeSteps(new Execution(setup), before, (world) => {
    world.checkStep = undefined;
  });
  const trace = new Trace();
  Object.assign(trial, { answers, asked: [] }).world.trace = trace;
  try {
    trial.world.take(entry.step);
  } catch {
    // The reader who takes this step is shown the failure.
  }
  const decisions = trace.entries.filter(({ step }) => isDecision(step));
  const kind = decisions.some(({ step }) => step.do === 'expire') ? 'lease' : trial.movedClock ? 'clock' : 'next';
  const offers = [offerOf(setup, kind, [...decisions, entry])];
  for (let question = answers.length; question < trial.asked.length; question++) {
    const earlier = Array.from({ length: question }, (_, index) => answers[index] ?? 0);
    for (let answer = 1; answer < trial.asked[question]; answer++)
      offers.push(...waysToTake(setup, before, entry, [...earlier, answer]));
  }
  return offers;
}

function offerOf({ model }: Setup, kind: Offer['kind'], entries: readonly TraceEntry[]): Offer {
  const steps = entries.map(({ step }) => step);
  const { step, message } = entries.at(-1)!;
  // Without a key or its server, a request to one participant would read like that to another.
  const server = 'to' in step && step.do !== 'deliver' && step.do !== 'tick' ? ` (sent to ${message!.to})` : '';
  const rank = 'skip' in step ? ` (number ${step.skip! + 1} of its kind)` : '';
  const told = `${entries.map((entry) => describeStep(entry, model)).join(', and ')}${server}${rank}`;
  const isAssumedAway = model.assumesAway?.some((fault) => fault === steps[0].do);
  return { kind, steps, text: isAssumedAway ? `${told}, which this model assumes never happens` : told };
}
