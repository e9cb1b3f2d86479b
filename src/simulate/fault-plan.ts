import type { FaultKind, FaultProfile } from '../model/faults';
import type { Model } from '../model/model';
import { possibleFaults } from '../run/scope';
import type { Random } from '../support/random';
import { type Ambushes, type AmbushPlan, drawAmbushPlan } from './tactics';

/** Faults that strike a message, or the nodes at its ends. An early expiry strikes when a lease is looked at. */
export type Strike = Exclude<FaultKind, 'lease-expiry' | 'clock-beyond-bound'>;

/** A fault that follows one kind of request through a run, as it is sent or as it is answered. */
export interface Aim {
  readonly fault: Strike;
  readonly atReply: boolean;
  readonly probability: number;
}

/** How often a fault is picked, against the others that are on. Slow messages open most windows and cost least. */
const WEIGHTS: Readonly<Record<Strike, number>> = {
  delay: 5,
  reordering: 4,
  'lost-request': 2,
  'lost-reply': 2,
  duplicate: 4,
  partition: 1,
  'one-way-partition': 1,
  stall: 3,
  'client-crash': 2,
  'server-crash': 2,
  disturbance: 2,
  'clock-skew': 1,
  'disk-error': 2,
};

const MEAN_MESSAGES_BETWEEN_FAULTS = [15, 40, 100, 300];
const AIMED_SHARES = [0, 0.3, 0.5, 0.7];
const AIM_PROBABILITIES = [0.1, 0.3, 0.6];
const STRAGGLER_SHARES = [0, 0.2, 0.4];
const EARLY_EXPIRY_PROBABILITIES = [0.1, 0.3, 0.7];
/** A small run has few messages to strike, so each is struck more often. */
const SMALL_RUN_TRANSACTIONS = 4;

/** One seed's faults: which are on at all (swarm testing), how often they strike, and at what they are aimed. */
export class FaultPlan {
  readonly earlyExpiryProbability: number = 0;
  /** The share of fanned-out requests that fall behind. Their order is the one that protocols most often take on trust. */
  readonly stragglerShare: number = 0;
  readonly ambush: AmbushPlan | undefined = undefined;
  private readonly strikes: Strike[] = [];
  private readonly meanGap: number;
  private readonly aimedShare: number;
  private readonly intensity: number;
  private readonly allowed: readonly FaultKind[];

  constructor(
    private readonly profile: FaultProfile,
    model: Model,
    private readonly random: Random,
    transactions: number,
    ambushes?: Ambushes,
  ) {
    this.intensity = profile.intensity ?? 1;
    this.allowed = possibleFaults({ faults: profile, model });
    const { always = [], sometimes = [] } = profile;
    const drawn = sometimes.filter(
      (kind) => kind !== 'clock-beyond-bound' && random.chance(0.5) && !model.assumesAway?.includes(kind),
    );
    for (const kind of [...always, ...drawn]) {
      if (kind === 'lease-expiry')
        this.earlyExpiryProbability = random.pick(EARLY_EXPIRY_PROBABILITIES) * this.intensity;
      else if (kind !== 'clock-beyond-bound')
        for (let count = 0; count < WEIGHTS[kind]; count++) this.strikes.push(kind);
    }
    if (this.strikes.includes('reordering')) this.stragglerShare = random.pick(STRAGGLER_SHARES) * this.intensity;
    const gap = random.pick(MEAN_MESSAGES_BETWEEN_FAULTS) / (transactions <= SMALL_RUN_TRANSACTIONS ? 4 : 1);
    this.meanGap = Math.max(1, gap / this.intensity);
    this.aimedShare = random.pick(AIMED_SHARES);
    if (ambushes === undefined) return;
    this.ambush = drawAmbushPlan(random, ambushes, this.allowed, this.intensity);
    if (random.chance(ambushes.quietShare)) this.strikes = this.strikes.filter((kind) => always.includes(kind));
  }

  /** Whether the profile has this fault at all, whatever this seed has drawn. */
  allows(kind: FaultKind): boolean {
    return this.allowed.includes(kind);
  }

  /** How many events pass before all nodes stall together. */
  drawLongStallGap(): number {
    const isOn = this.strikes.includes('stall') || (this.ambush?.freezesOfEachType && this.random.chance(0.5));
    return isOn ? 1 + this.random.below(8 << this.random.below(7)) : -1;
  }

  /** Drawn only for a run in which a clock is read. */
  drawsFaultyClocks(kind: 'clock-skew' | 'clock-beyond-bound'): boolean {
    return this.allows(kind) && (this.profile.always?.includes(kind) || this.random.chance(0.5));
  }

  /** How many messages pass before the next fault that is aimed at nothing. */
  drawGap(): number {
    return this.strikes.length === 0 ? -1 : 1 + this.random.below(Math.min(2 * this.meanGap, 2 ** 30));
  }

  drawStrike(): Strike {
    return this.random.pick(this.strikes);
  }

  /** Drawn when a kind of request first appears, so the plan needs to know nothing of the protocol. */
  drawAim(): Aim | undefined {
    const { random } = this;
    if (this.strikes.length === 0 || !random.chance(this.aimedShare)) return undefined;
    const fault = this.drawStrike();
    const atReply = fault === 'lost-reply' || (fault !== 'lost-request' && fault !== 'duplicate' && random.chance(0.5));
    return { fault, atReply, probability: Math.min(0.8, random.pick(AIM_PROBABILITIES) * this.intensity) };
  }
}
