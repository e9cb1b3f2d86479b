import type { Call } from '../kernel/node';
import type { Aim } from './fault-plan';

/** What a simulated run keeps for each type of request. */
export interface Traffic {
  readonly hash: number;
  readonly aim: Aim | undefined;
  readonly isIdle: boolean;
  /** How many such requests have reached the ambush, and whether its strikes and freezes follow them. */
  arrivals: number;
  isTarget: boolean;
}

/** What a simulated run keeps for each call. */
export class Flight {
  isLost = false;
  hasTimer = false;
  wasHeld = false;
  /** Whether it has arrived ahead of an earlier message of its stream. */
  isEarly = false;

  constructor(
    readonly call: Call,
    readonly traffic: Traffic,
    public deadline: number,
    /** Stands for the call in the digest. Requests come in many shapes, so each look at one is slow. */
    readonly hash: number,
  ) {}
}

export function flightOf(call: Call): Flight {
  return call.note as Flight;
}
