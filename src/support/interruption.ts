import { getEnvironmentData } from 'node:worker_threads';

/** The name under which every thread of a command finds how urgently it has been asked to stop. */
export const STOP_REQUEST = 'percolab.stop';
/** At first, work ends at its next convenient point. Soon after, it is abandoned wherever it is. */
export const [ASKED, URGED] = [1, 2];
/** What is said when users' code, and not a signal, cuts the work short. */
export const ENDED_EARLY = 'the process was ended before there was a verdict';

const request = (getEnvironmentData(STOP_REQUEST) as Int32Array | undefined) ?? new Int32Array(1);
/** Taken early, since a test may fake it. */
const { now } = Date;
/** Missing outside work that may be abandoned. */
let deadline: number | undefined;
/** The deadline of work that has none of its own, such as shrinking. */
let lastMoment = Number.POSITIVE_INFINITY;

const controller = new AbortController();
/** The same request, for work that waits. The command line passes Ctrl-C on to it. */
export const interruption: AbortSignal = controller.signal;

export function interrupt(): void {
  controller.abort();
}

export class Abandoned extends Error {}

export function isInterrupted(): boolean {
  return Atomics.load(request, 0) >= ASKED;
}

/** Does `work`, unless the command is interrupted or `until`, a reading of `Date.now`, passes. Then it gives `otherwise`. */
export function abandonable<Result>(work: () => Result, otherwise: () => Result, until = lastMoment): Result {
  const outer = deadline;
  deadline = Math.min(until, outer ?? until);
  try {
    return work();
  } catch (thrown) {
    if (!(thrown instanceof Abandoned) || outer !== undefined) throw thrown;
    return otherwise();
  } finally {
    deadline = outer;
  }
}

/** Does a command's work, and gives `until` as their deadline to the parts that can be abandoned. */
export async function endingBy<Result>(until: number, work: () => Promise<Result>): Promise<Result> {
  lastMoment = until;
  try {
    return await work();
  } finally {
    lastMoment = Number.POSITIVE_INFINITY;
  }
}

/** The clock only ever ends work. It never steers any. */
export function checkInterruption(): void {
  if (deadline !== undefined && (Atomics.load(request, 0) >= URGED || now() > deadline)) throw new Abandoned();
}
