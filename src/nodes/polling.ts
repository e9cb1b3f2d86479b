import { grouped } from '../support/words';
import type { Instance } from './runtime';
import { type PendingCall, State, sameCall, sameInputs } from './state';

/**
 * A reduction for searches, on which no sweep relies. Code that polls has a new state after every round, since its
 * inputs grow, so a search of it would never end. A loop is taken to be endless, and its further rounds are forgotten,
 * if the same answers bring the same calls for `TRIAL_ROUNDS` more rounds while the clock runs on for weeks.
 */

const TRIAL_ROUNDS = 1_024;
export const ENDLESS_LOOPS = `a loop that polled in the same way for ${grouped(TRIAL_ROUNDS)} rounds was taken to be endless, so code that gives up later, or counts its rounds, is not covered`;
/** The first rounds are never forgotten, since they may leave marks that later ones do not. */
const KEPT_ROUNDS = 2;
const MAX_TURNS_SEARCHED = 96;

function sameCalls(a: readonly PendingCall[], b: readonly PendingCall[]): boolean {
  return a.length === b.length && a.every(({ call }) => b.some((other) => sameCall(call, other.call)));
}

function sameTurn(a: State, b: State): boolean {
  return sameInputs(a.stimulus!, b.stimulus!) && sameCalls(a.pending, b.pending);
}

/** The turns that have led back to the same pending calls, if they have done so often enough in this wait. */
export function repeatedRound(state: State): State[] | undefined {
  if (!state.stimulus!.mayFold || state.passiveTurns <= KEPT_ROUNDS || state.depth < state.loopEndsAt) return undefined;
  const turns = state.lastTurns(Math.min(state.passiveTurns, MAX_TURNS_SEARCHED));
  const start = turns.findLastIndex(({ parent }) => sameCalls(parent!.pending, state.pending));
  if (start < 0) return undefined;
  const round = turns.slice(start);
  // With no operation under way, timers soon stop by themselves.
  if (state.invocations.length === 0 && round.some(({ woke }) => woke)) return undefined;
  let earlier = 0;
  for (let at = 0; at + round.length <= start; at++) {
    if (round.every((turn, offset) => sameTurn(turn, turns[at + offset]))) earlier++;
  }
  return earlier >= KEPT_ROUNDS ? round : undefined;
}

/** Tries further rounds on an instance, which is of no use afterwards. Gives the depth at which the loop ends, if any. */
export function endOfLoop(round: readonly State[], instance: Instance): number | undefined {
  let state = round.at(-1)!;
  for (let count = 0; count < TRIAL_ROUNDS; count++) {
    for (const turn of round) {
      const next = new State(state.seed, state, turn.stimulus);
      // Another timer has come due, and may be what the loop waits for.
      if (next.woke && next.pending.includes(state.nextSleep()!)) return next.depth;
      const [output] = instance.take([turn.stimulus!], () => next.read(() => 0, true));
      next.conclude(output, () => 0);
      if (output.failure !== undefined || output.done.length > 0 || !sameTurn(next, turn)) return next.depth;
      state = next;
    }
  }
  return undefined;
}
