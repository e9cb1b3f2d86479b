import type { Loop, Violation } from '../check/violation';
import { DAY, MICROSECONDS_PER_MILLISECOND } from '../kernel/clocks';
import type { FairOrder } from '../kernel/fair-order';
import type { Node } from '../kernel/node';
import { hasMachines } from '../kernel/server';
import { isDecision } from '../kernel/steps';
import type { TraceEntry } from '../kernel/trace';
import type { World } from '../kernel/world';
import { PROGRESS_BOUND, type Settings } from '../model/settings';
import { grouped } from '../support/words';

/** Progress is one property: once faults are over, clients get somewhere within a bound of simulated time. */

/**
 * A step uses up between so many milliseconds of the bound: a loop that never sleeps ends it, and one long sleep does
 * not.
 */
const [LEAST_STEP, MOST_STEP] = [10, 1_000];
/** After so many steps without progress, the fair order serves everyone in turn. */
export const STALLED_AFTER_STEPS = 100;
/** When these shares of the bound are used up, clocks jump so many milliseconds, past any dead client's lease. */
const JUMPS = [
  [0.1, DAY],
  [0.5, 365 * DAY],
];
/** In seconds. */
const HASTY_BOUND = 20;
/** A trace keeps so many steps of a standstill. More would swamp its story. */
const STEPS_SHOWN = 300;

const MOST_DRAINED = 100;

/** A timer counts as so many steps of work, since a repeating timer shows what it does within a few firings. */
const STEPS_PER_TIMER = 20;

/** How far a world had got at some moment. */
export type Mark = Pick<World, 'steps' | 'timers'>;

function markOf({ steps, timers }: Mark): Mark {
  return { steps, timers };
}

/** How much background work there has been since. */
export function workSince(mark: Mark, { steps, timers }: Mark): number {
  return steps - mark.steps + STEPS_PER_TIMER * (timers - mark.timers);
}

/** What a world is to get done. */
export interface Goal {
  /** Rises with progress. */
  progress(): number;
  /** Whether those who have to finish have done so. */
  isReached(): boolean;
  /** For how many steps without progress the others may then go on. */
  readonly grace: number;
  /** Whether there is no use in going on. */
  isOver?(): boolean;
  /** Whether to ask the servers where their callers wait, even without a trace. That may be slow. */
  readonly namesWaits?: boolean;
}

/** Why a goal was not reached. Without a loop, no step at all was enabled. */
export interface Standstill {
  readonly evidence: string;
  readonly loop?: Loop;
}

let isHasty = false;

/** Within `work` the bound is short, so a failure of progress has to be confirmed by another run. */
export function hastily<Result>(work: () => Result): Result {
  const before = isHasty;
  isHasty = true;
  try {
    return work();
  } finally {
    isHasty = before;
  }
}

/** Runs a world in the fair order until its goal is reached. Its last progress was at `progressAt`. */
export function settle(
  order: FairOrder,
  settings: Settings,
  goal: Goal,
  progressAt = markOf(order.world),
): Standstill | undefined {
  const { world } = order;
  const seconds = Math.min(
    Number(settings[PROGRESS_BOUND.name] ?? PROGRESS_BOUND.default),
    isHasty ? HASTY_BOUND : Infinity,
  );
  world.decisions.scripted.length = 0;
  for (const node of world.nodes) if (node.server && !node.up) world.apply({ do: 'restart', node });
  let [reached, share, jumps, stalledSteps] = [goal.progress(), 0, 0, 0];
  while (!goal.isOver?.() && !(workSince(progressAt, world) >= goal.grace && goal.isReached())) {
    const before = world.clocks.now;
    order.isStalled = stalledSteps++ >= STALLED_AFTER_STEPS;
    if (!order.step()) return goal.isReached() ? undefined : { evidence: `: no step was left${waitsIn(world, goal)}` };
    const milliseconds = (world.clocks.now - before) / MICROSECONDS_PER_MILLISECOND;
    share += Math.min(MOST_STEP, Math.max(LEAST_STEP, milliseconds)) / (1000 * seconds);
    if (goal.progress() !== reached) {
      reached = goal.progress();
      progressAt = markOf(world);
      share = jumps = stalledSteps = 0;
    } else if (jumps < JUMPS.length && share >= JUMPS[jumps][0] && !goal.isReached()) {
      order.wait(JUMPS[jumps++][1]);
    } else if (share >= 1 && !goal.isReached()) {
      const bound = `${grouped(seconds)} s of simulated time (--set ${PROGRESS_BOUND.name})`;
      return { evidence: ` in ${bound}${waitsIn(world, goal)}`, loop: foldLoop(world, progressAt.steps) };
    }
  }
  // Background work is left where it waits for a timer, if it ever does.
  if (!goal.isOver?.()) order.drain(hasMachines(world.system) ? MOST_DRAINED : Math.min(goal.grace, MOST_DRAINED));
  return undefined;
}

function waitsIn(world: World, { namesWaits = world.trace !== undefined }: Goal): string {
  const labels = ({ parked }: Node): string[] => parked.map(({ label }) => label);
  const nodes = namesWaits ? world.nodes : [];
  const waits = nodes.flatMap((node) => node.handler?.describeWaits?.(world.hostOf(node), labels(node)) ?? []);
  return waits.map((clause) => `; ${clause}`).join('');
}

/** Finds the first round of the steps that a standstill ends in, and cuts its trace short. This decides no verdict. */
function foldLoop({ trace, steps }: World, progressAt: number): Loop {
  if (trace === undefined) return { first: progressAt + 1, last: progressAt + 1 };
  const { entries } = trace;
  const stalled = entries.length - (steps - progressAt);
  const nameOf = ({ step, node, message }: TraceEntry): string =>
    isDecision(step) ? '' : `${step.do} ${node} ${message?.from} ${message?.request.type} ${message?.request.key}`;
  const repeated = new Set(['', ...entries.slice(entries.length - ((steps - progressAt) >> 2)).map(nameOf)]);
  let start = Math.max(stalled, entries.findLastIndex((entry) => !repeated.has(nameOf(entry))) + 1);
  // A round reads best from a request, and not from the answer to the last round's.
  while (entries[start].step.do === 'reply') start++;
  let end = start;
  for (repeated.delete(''); repeated.size > 0 && end < entries.length; end++) repeated.delete(nameOf(entries[end]));
  entries.length = Math.min(entries.length, Math.max(end, stalled + STEPS_SHOWN));
  return { first: start + 1, last: end };
}

/** `failure` says who could not do what, such as "T1 got no further". */
export function lackOfProgress(
  failure: string,
  { evidence, loop }: Standstill,
  blamed: Partial<Pick<Violation, 'transactions' | 'key'>> = {},
): Violation {
  const message = `With the faults over and every lease run out, ${failure}${evidence}.`;
  return { property: 'progress', transactions: [], ...blamed, message, loop };
}
