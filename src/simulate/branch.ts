import { Call, type Coroutine, isFaultMove, type Move, type Node } from '../kernel/node';
import { Network } from './network';

/** The share of the other clients' requests that are late in a branch. Answers mostly get through, so that transactions end. */
const LATE_SHARES = [0.5, 0.9];
const ANSWER_WEIGHT = 0.2;
/** In timeouts of a call. */
const MOST_LATENESS = 3;
/** A newcomer that has not begun does so within this many microseconds, or some doublings of it. */
const SOON = 20_000;

/** Where a run leaves its trunk, the run that its seed gives. */
export interface Branch {
  readonly event: number;
  readonly seed: string;
  /** Clients that the trunk lacks. */
  readonly newcomers: readonly Newcomer[];
}

/** A client that takes its first `steps` at an earlier `event`, as to get a snapshot, and then waits for the branch. */
export interface Newcomer {
  readonly name: string;
  readonly event: number;
  readonly steps: number;
}

/**
 * Repeats a seed's run up to an event, since processes cannot be copied. What is under way there may be about to heal the
 * state, so much of it is then late, while newcomers look. No other fault strikes any more.
 */
export class BranchingNetwork extends Network {
  private hasLeft = false;
  private lateShare = 0;
  private lateUntil = 0;

  constructor(
    private readonly branch: Branch,
    ...rest: ConstructorParameters<typeof Network>
  ) {
    super(...rest);
  }

  override step(): boolean {
    const { branch, events } = this;
    for (const newcomer of branch.newcomers) if (newcomer.event === events) this.giveHeadStart(newcomer);
    if (events === branch.event) this.leaveTrunk();
    return super.step();
  }

  override callChanged(call: Call): void {
    if (this.hasLeft || !this.isNewcomer(call.from)) super.callChanged(call);
  }

  override coroutineIdle(coroutine: Coroutine): void {
    if (this.hasLeft || !this.isNewcomer(coroutine.node)) super.coroutineIdle(coroutine);
  }

  protected override faultDelay(call: Call): number {
    if (!this.hasLeft) return super.faultDelay(call);
    const { world, random } = this;
    if (call.isLocal || this.isNewcomer(call.from) || world.clocks.now > this.lateUntil) return 0;
    if (!random.chance(this.lateShare * (call.isAnswer ? ANSWER_WEIGHT : 1))) return 0;
    this.nemesis.count('delay', call);
    this.startTimer(call);
    return random.below(MOST_LATENESS * world.callTimeout);
  }

  private isNewcomer({ name }: Node): boolean {
    return this.branch.newcomers.some((newcomer) => newcomer.name === name);
  }

  /** A head start draws from a generator of its own, so that the trunk goes on as it would have. */
  private giveHeadStart({ name, steps }: Newcomer): void {
    const { world, random } = this;
    const { fraction } = random;
    const isOwn = (move: Move): boolean =>
      'call' in move ? move.call.from.name === name : 'coroutine' in move && move.coroutine.node.name === name;
    random.reseed(`${this.branch.seed} ${name}`);
    for (let left = steps; left > 0; left--) {
      const move = world.enabled().find((each) => isOwn(each) && !isFaultMove(each));
      if (move) world.apply(move);
    }
    random.fraction = fraction;
  }

  private leaveTrunk(): void {
    const { world, queue, random } = this;
    const { now } = world.clocks;
    this.hasLeft = true;
    this.heal();
    random.reseed(this.branch.seed);
    this.lateShare = this.plan.allows('delay') ? random.pick(LATE_SHARES) : 0;
    this.lateUntil = now + world.callTimeout;
    for (const [time, event] of queue.takeAll())
      queue.push(time + (event instanceof Call ? this.faultDelay(event) : 0), event);
    for (const call of world.calls) if (this.isNewcomer(call.from)) this.callChanged(call);
    for (const coroutine of world.coroutines()) {
      if (!this.isNewcomer(coroutine.node)) continue;
      if (coroutine.waitsFor === 'wake') this.coroutineIdle(coroutine);
      if (coroutine.waitsFor === 'begin') queue.push(now + random.below(SOON << random.below(4)), coroutine);
    }
  }
}
