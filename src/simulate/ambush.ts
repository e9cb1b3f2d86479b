import type { Call, Node } from '../kernel/node';
import type { Random } from '../support/random';
import { type Flight, flightOf } from './flight';
import type { Nemesis } from './nemesis';
import type { AmbushPlan } from './tactics';

/** How likely each rival is to end a hold. A held request draws one, so that some yield at once and some wait. */
const RELEASE_PROBABILITIES = [0.2, 0.5, 0.9];
/** A copy arrives this many more times, each after about one in three of the requests that follow it. */
const [ECHOES, ECHO_PROBABILITY] = [5, 0.35];
/** A patient copy has fewer cues, so it arrives after more of them, and more surely if its own type is rare. */
const [PATIENT_ECHOES, PATIENT_ECHO_PROBABILITY] = [20, 0.7];
/** A type of request counts as rare for its first so many, and then ever less. */
const RARE = 4;
/** All in virtual microseconds. The wait after a server's fault lets one that has crashed come back. */
const AT_ONCE = 20;
const AFTER_A_SERVER_FAULT = 1_100;
const LONGEST_FREEZE = 8_000_000;
/** A copy waits this many times as long as a held request. */
const COPY_LIFETIME = 4;
/** A common request without a key asks for a timestamp, and meets nothing that another has left. */
const KEYLESS_WEIGHT = 0.15;
/** How likely a strike or a freeze is at most. */
const TARGET_PROBABILITY = 0.5;
const LOST_REPLY_PROBABILITY = 0.8;
/** A crash at any other request is this much less likely than one in the middle of a fan-out. */
const PLAIN_CRASH_WEIGHT = 0.05;
const UNSENT_PROBABILITY = 0.8;

interface Held {
  readonly call: Call;
  /** How likely each cue is to set it off. */
  readonly probability: number;
  echoesLeft: number;
  /** Whether it waits for a rare type of request, or else for one with its own key. */
  readonly isPatient: boolean;
}

/**
 * Faults that wait for an event, not for a time. A rare bug needs a stale message to land in a window of a step or two,
 * and such windows open when somebody else touches the same key, or a rare request or a fault comes to the server. So a
 * request is held until that has happened, and a copy arrives again and again, each time just after such a cue.
 */
export class Ambush {
  /** Set while the ambush has a request duplicated. The network leaves that copy alone. */
  isCopying = false;
  /** By the index of a node. */
  private readonly waiting: Held[][] = [];
  /** For each transaction, how many of its requests are held. */
  private readonly heldFor = new Map<string, number>();
  private typesSeen = 0;
  private commits = 0;
  private isReleasing = false;

  /** `lastTransactions` are those after which their clients have nothing left to do. */
  constructor(
    private readonly random: Random,
    private readonly plan: AmbushPlan,
    private readonly nemesis: Nemesis,
    private readonly arrive: (call: Call) => void,
    private readonly lastTransactions: ReadonlySet<string>,
  ) {}

  /** A request is about to be handled. Says whether it is held back instead. */
  holds(flight: Flight): boolean {
    if (flight.wasHeld) return false;
    const { plan, random } = this;
    const { call, traffic } = flight;
    const ordinal = ++traffic.arrivals;
    if (ordinal === 1)
      traffic.isTarget = !plan.aimsAtCommits && (this.typesSeen++ + plan.firstTarget) % plan.targetPeriod === 0;
    const isKeyless = call.request.key === undefined && !call.hasSiblings;
    const weight = isKeyless ? Math.min(1, Math.max(KEYLESS_WEIGHT, RARE / ordinal)) : 1;
    const copy =
      plan.copiesOfEachType > 0 && random.chance((weight * plan.copiesOfEachType) / ordinal) && this.copy(call);
    if (copy) this.hold(copy, ordinal);
    if (!random.chance(weight * (call.hasSiblings ? plan.heldSiblingShare : plan.heldShare))) return false;
    this.nemesis.count(call.hasSiblings && plan.heldSiblingShare > plan.heldShare ? 'reordering' : 'delay', call);
    this.countHeld(call, 1);
    this.hold(call, ordinal);
    flight.wasHeld = true;
    return true;
  }

  /** A request, other than a copy, has just been handled. */
  handled({ call, traffic: { arrivals, isTarget } }: Flight): void {
    const { plan, random } = this;
    const { key } = call.request;
    const isDue = (first: number): boolean =>
      isTarget && first > 0 && random.chance(Math.min(TARGET_PROBABILITY, first / arrivals));
    this.mayCrash(call);
    if (!call.isLocal && call.caller?.task === undefined && isDue(plan.freezesOfEachType)) this.freezeCaller(call);
    const isStruck = plan.serverFaults.length > 0 && isDue(plan.strikesOfEachType);
    if (isStruck) this.strikeServer(call);
    for (const held of this.waitingAt(call.to)) {
      const isRival = held.call.isCopy || held.call.actor !== call.actor;
      const isCue = held.isPatient ? isStruck || random.chance(RARE / arrivals) : held.call.request.key === key;
      if (isRival && isCue && random.chance(held.probability)) this.setOff(held, isStruck);
    }
  }

  /** A transaction of this client has just passed its commit point, of which the client may not have heard. */
  committed(client: Node): void {
    const { plan, random } = this;
    if (!plan.aimsAtCommits || !random.chance(Math.min(TARGET_PROBABILITY, RARE / ++this.commits))) return;
    this.nemesis.after(0, () => {
      const call = client.coroutines[0]?.awaited().find(({ state }) => state === 'reply' || state === 'parked');
      if (call === undefined || call.isLocal) return;
      if (plan.strikesOfEachType > 0 && plan.serverFaults.length > 0) this.strikeServer(call);
      else if (plan.freezesOfEachType > 0) this.freezeCaller(call);
    });
  }

  /** Leases end early where that can do most harm: a held transaction's, and those that a stale request looks at. */
  expiryProbability(owner: string): number {
    return this.isReleasing || this.heldFor.get(owner) ? this.plan.expiryProbability : 0;
  }

  private waitingAt({ index }: Node): Held[] {
    this.waiting[index] ??= [];
    return this.waiting[index];
  }

  private hold(call: Call, ordinal: number): void {
    const { plan, random } = this;
    const isPatient = random.chance(plan.patientShare);
    const [echoesLeft, probability] = !call.isCopy
      ? [0, random.pick(RELEASE_PROBABILITIES)]
      : isPatient
        ? [PATIENT_ECHOES, Math.min(PATIENT_ECHO_PROBABILITY, RARE / ordinal)]
        : [ECHOES, ECHO_PROBABILITY];
    const held = { call, probability, echoesLeft, isPatient };
    this.waitingAt(call.to).push(held);
    this.nemesis.after(random.below(plan.longestHold * (call.isCopy ? COPY_LIFETIME : 1)), () => this.release(held));
  }

  private setOff(held: Held, isStruck: boolean): void {
    const { plan, random } = this;
    const { call } = held;
    const isEcho = held.echoesLeft-- > 0;
    const strikes = !isStruck && plan.serverFaults.length > 0 && random.chance(plan.serverFaultProbability);
    if (strikes) this.strikeServer(call);
    const delay = isStruck || strikes ? AFTER_A_SERVER_FAULT : random.below(AT_ONCE);
    this.nemesis.after(delay, () => (isEcho ? this.echo(call) : this.release(held)));
  }

  private strikeServer(call: Call): void {
    this.nemesis.after(0, () => this.nemesis.strikeServer(this.random.pick(this.plan.serverFaults), call));
  }

  /** If the reply is lost too, the caller asks again long after its request took effect. */
  private freezeCaller(call: Call): void {
    const { random, nemesis } = this;
    nemesis.stall(call.from, call, random.below(LONGEST_FREEZE));
    if (call.state === 'done' || !this.plan.losesReplies || !random.chance(LOST_REPLY_PROBABILITY)) return;
    nemesis.count('lost-reply', call);
    flightOf(call).isLost = true;
  }

  private release(held: Held): void {
    const waiting = this.waitingAt(held.call.to);
    const index = waiting.indexOf(held);
    if (index < 0) return;
    waiting.splice(index, 1);
    if (!held.call.isCopy) this.countHeld(held.call, -1);
    this.letArrive(held.call);
  }

  private letArrive(call: Call): void {
    this.isReleasing = true;
    this.arrive(call);
    this.isReleasing = false;
  }

  private countHeld({ actor }: Call, change: number): void {
    this.heldFor.set(actor, (this.heldFor.get(actor) ?? 0) + change);
  }

  /** Delivers a further copy at once, since no queue holds it. */
  private echo(call: Call): void {
    const echo = this.copy(call);
    if (echo) this.letArrive(echo);
  }

  private copy(call: Call): Call | undefined {
    this.isCopying = true;
    const copy = this.nemesis.duplicate(call);
    this.isCopying = false;
    return copy;
  }

  /** A client that dies while it sends a fan-out leaves some keys changed, and the rest of the requests unsent. */
  private mayCrash(call: Call): void {
    const { plan, random } = this;
    if ((call.caller ?? call.stream) === undefined || plan.lastCrashProbability === 0) return;
    const isLast = this.lastTransactions.has(call.actor);
    const probability = isLast ? plan.lastCrashProbability : plan.earlyCrashProbability;
    if (probability === 0) return;
    const undelivered =
      call.hasSiblings && call.caller ? call.caller.awaited().filter(({ state }) => state === 'request') : [];
    if (!random.chance(probability * (undelivered.length > 0 ? 1 : PLAIN_CRASH_WEIGHT))) return;
    if (!this.nemesis.crashClient(call, isLast) || !plan.losesRequests) return;
    for (const request of undelivered) {
      if (request.isLocal || !random.chance(UNSENT_PROBABILITY)) continue;
      this.nemesis.count('lost-request', request);
      flightOf(request).isLost = true;
    }
  }
}
