import type { FaultKind, FaultProfile } from '../model/faults';
import type { Random } from '../support/random';

/** The sizes and contention that a seed draws from. */
export interface Shape {
  readonly clients: readonly number[];
  readonly keys: readonly number[];
  readonly transactionsPerClient: readonly number[];
  /** For a shape that makes transactions collide. */
  readonly bias?: {
    /** The share of seeds in which every key has a server of its own, so that commits fan out. */
    readonly spreadShare: number;
    /** How often a transaction that changes fewer than two keys is drawn again. */
    readonly redraws: readonly number[];
    /** The share of transactions that give up at the end, and so release what they hold without leaving a write. */
    readonly abortShares: readonly number[];
    /** The share that only read, and so can see harm that a writer would cover. */
    readonly readerShares?: readonly number[];
  };
}

/** The values from which a seed draws its `AmbushPlan`. */
export interface Ambushes {
  /** The share of requests that are held back. */
  readonly heldShares: readonly number[];
  /** For how many microseconds, at most, a request waits for a rival. */
  readonly longestHolds: readonly number[];
  /** The share of holds that wait for a rare type of request at their server, and not for a rival on their key. */
  readonly patientShare: number;
  /** How likely a fault is to strike the server between the rival's request and the held one. */
  readonly serverFaultProbabilities: readonly number[];
  /** The first so many requests of each type leave a copy behind, and ever fewer of the rest, so rare types all do. */
  readonly copiesOfEachType: readonly number[];
  /** Likewise, for some of the types: once the request is handled its server is struck, or its caller frozen. */
  readonly strikesOfEachType: readonly number[];
  readonly freezesOfEachType: number;
  /** Those types are every nth to appear. With more, the callers that should move the world on would be frozen too. */
  readonly targetPeriods: readonly number[];
  /** The share of seeds in which strikes and freezes come at commit points instead, where the model marks those. */
  readonly commitShare: number;
  /** How likely a client is to die with a fan-out half delivered: in its last transaction, and before that. */
  readonly lastCrashProbabilities: readonly number[];
  readonly earlyCrashProbability: number;
  /** The share of seeds in which no other fault strikes a message, to disturb what the ambushes have set up. */
  readonly quietShare: number;
}

/** Faults get in each other's way, as when a client dies before its duplicate can matter, so a seed favours one kind. */
export interface Tactic {
  readonly shape: Shape;
  readonly ambushes?: Ambushes;
}

/** No other shape is larger. */
export const ANY_SIZE: Shape = {
  clients: [1, 2, 3, 3, 4, 4, 5, 6, 8],
  keys: [2, 2, 3, 3, 4, 5, 6, 8, 12],
  transactionsPerClient: [2, 6, 10, 16, 24],
};

const COLLIDING: Shape = {
  clients: [2, 3, 3, 3, 4],
  keys: [2, 3, 4, 5, 6],
  transactionsPerClient: [16, 20, 24],
  bias: { spreadShare: 0.6, redraws: [0, 3, 3], abortShares: [0, 0, 0.1] },
};

const HOLDS: Ambushes = {
  heldShares: [0.1, 0.2, 0.3],
  longestHolds: [150_000, 450_000, 450_000],
  patientShare: 0,
  serverFaultProbabilities: [0, 0.3],
  copiesOfEachType: [0],
  strikesOfEachType: [0],
  freezesOfEachType: 0,
  targetPeriods: [1, 2, 3],
  commitShare: 0,
  lastCrashProbabilities: [0.3, 0.9, 0.9],
  earlyCrashProbability: 0,
  quietShare: 0.5,
};

const PLAIN: Tactic = { shape: ANY_SIZE };
const HOLD: Tactic = { shape: COLLIDING, ambushes: HOLDS };
const HOLD_ANY_SIZE: Tactic = { shape: ANY_SIZE, ambushes: HOLDS };
const ECHO: Tactic = {
  shape: { ...COLLIDING, clients: [3, 3, 4], bias: { spreadShare: 0.2, redraws: [0, 3], abortShares: [0, 0.15, 0.3] } },
  ambushes: { ...HOLDS, heldShares: [0.05, 0.15], serverFaultProbabilities: [0, 0, 0, 0.1], copiesOfEachType: [6, 14] },
};
/** Other clients soon repair what a crashed one leaves behind, so these runs are short. */
const CRASH: Tactic = {
  shape: {
    clients: [2, 3, 4],
    keys: [3, 4, 6, 8],
    transactionsPerClient: [1, 2, 3],
    bias: { spreadShare: 0.8, redraws: [3], abortShares: [0] },
  },
  ambushes: {
    ...HOLDS,
    heldShares: [0.05, 0.2],
    serverFaultProbabilities: [0],
    copiesOfEachType: [0, 0, 3],
    earlyCrashProbability: 0.5,
  },
};
/** Much is late, for longer than any timeout, and servers are struck before it arrives. */
const SIEGE: Tactic = {
  shape: {
    clients: [3, 4, 6],
    keys: [2, 2, 3],
    transactionsPerClient: [6, 10],
    bias: { spreadShare: 0.7, redraws: [0, 3], abortShares: [0, 0, 0.1], readerShares: [0.1, 0.3] },
  },
  ambushes: {
    ...HOLDS,
    heldShares: [0.25, 0.5],
    longestHolds: [2_000_000, 6_000_000],
    patientShare: 0.8,
    serverFaultProbabilities: [0, 0.3],
    copiesOfEachType: [3],
    strikesOfEachType: [0, 4, 8],
  },
};
/** Many clients at once, and most of their requests late, so that quorums form in every way. */
const THRONG: Tactic = {
  shape: { ...SIEGE.shape, clients: [6, 8], transactionsPerClient: [3] },
  ambushes: {
    ...SIEGE.ambushes!,
    heldShares: [0.6],
    longestHolds: [4_000_000],
    copiesOfEachType: [0],
    strikesOfEachType: [0],
    quietShare: 1,
  },
};
/** Callers are stalled for seconds, and then act on what they knew before. */
const FREEZE: Tactic = {
  shape: {
    ...SIEGE.shape,
    clients: [4, 6, 8],
    transactionsPerClient: [2, 4],
    bias: { ...SIEGE.shape.bias!, readerShares: [0.2, 0.4] },
  },
  ambushes: {
    ...HOLDS,
    heldShares: [0, 0, 0.05],
    strikesOfEachType: [0, 0, 3],
    freezesOfEachType: 8,
    targetPeriods: [2, 5],
    commitShare: 0.5,
    lastCrashProbabilities: [0],
    quietShare: 1,
  },
};

/** Seeds take these in turn. Their number is prime, so that a sample of every nth seed meets them all. */
const TACTICS = [
  [PLAIN, HOLD, CRASH, ECHO, SIEGE, THRONG, FREEZE],
  [HOLD_ANY_SIZE, CRASH, SIEGE, THRONG, FREEZE],
  [HOLD, CRASH, ECHO, SIEGE, THRONG, FREEZE],
  [THRONG, CRASH, SIEGE, THRONG, FREEZE],
].flat();

const HELD_SIBLING_SHARES = [0, 0.4];
/** How likely a lease is to end early, if an ambush is aimed at it. */
const EXPIRY_PROBABILITIES = [0, 0.7, 0.7, 0.7];

/** The model has no say in this, so that different models meet the same transactions on the same seed. */
export function tacticOf({ always = [], sometimes = [], intensity }: FaultProfile, seed: number): Tactic {
  const hasFaults = intensity !== 0 && always.length + sometimes.length > 0;
  return hasFaults ? TACTICS.at((seed - 1) % TACTICS.length)! : PLAIN;
}

export type AmbushPlan = Readonly<ReturnType<typeof drawAmbushPlan>>;

/** Draws one seed's values. Whatever needs a fault that is not allowed is left at 0. */
export function drawAmbushPlan(random: Random, ambushes: Ambushes, allowed: readonly FaultKind[], intensity: number) {
  const when = (kind: FaultKind, value: number): number => (allowed.includes(kind) ? value * intensity : 0);
  const heldShare = Math.min(0.8, when('delay', random.pick(ambushes.heldShares)));
  return {
    heldShare,
    heldSiblingShare: Math.max(heldShare, Math.min(0.8, when('reordering', random.pick(HELD_SIBLING_SHARES)))),
    longestHold: random.pick(ambushes.longestHolds),
    patientShare: ambushes.patientShare,
    serverFaults: (['server-crash', 'disturbance'] as const).filter((kind) => allowed.includes(kind)),
    serverFaultProbability: Math.min(0.5, random.pick(ambushes.serverFaultProbabilities) * intensity),
    copiesOfEachType: when('duplicate', random.pick(ambushes.copiesOfEachType)),
    strikesOfEachType: random.pick(ambushes.strikesOfEachType) * intensity,
    freezesOfEachType: when('stall', ambushes.freezesOfEachType),
    targetPeriod: random.pick(ambushes.targetPeriods),
    firstTarget: random.below(2 ** 16),
    aimsAtCommits: random.chance(ambushes.commitShare),
    losesReplies: allowed.includes('lost-reply'),
    lastCrashProbability: when('client-crash', random.pick(ambushes.lastCrashProbabilities)),
    earlyCrashProbability: when('client-crash', ambushes.earlyCrashProbability),
    losesRequests: allowed.includes('lost-request'),
    expiryProbability: when('lease-expiry', random.pick(EXPIRY_PROBABILITIES)),
  };
}
