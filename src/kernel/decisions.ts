import { Clocks, decidedTooEarly } from './clocks';
import type { Node, Questions } from './node';
import { NOTHING } from './participant';
import type { Deadline } from './server';
import { type ChoiceStep, type Decision, type ExpiryStep, type Option, SESSION_LEASE } from './steps';
import type { Trace } from './trace';

/** What a strategy settles for a step. `Strategy` describes each. */
export interface Answers {
  leaseIsDue(lookingNode: Node, deadline: Deadline, of: string): boolean;
  sessionIsDue(lookingNode: Node, holder: Node | undefined, microseconds: number): boolean;
  choice(name: string, count: number, isRare: boolean): number;
  clockIsRead(node: Node, awaited: number | undefined): void;
}

interface Stepping {
  steps: number;
  readonly strategy: Answers;
  readonly trace: Trace | undefined;
  nodeOf(name: string): Node | undefined;
}

/**
 * Settles what a step asks about leases, choices and clocks. A decision commutes with every step that does not look at
 * it, so it is taken only then, and recorded just before the step that looks.
 */
export class Decisions implements Questions {
  readonly clocks: Clocks;
  /** Expiries and choices that a script has settled, and that nobody has looked at since. */
  readonly scripted: (ExpiryStep | ChoiceStep)[] = [];
  private taken = 0;
  private clockReadIn = -1;

  constructor(
    private readonly world: Stepping,
    clockBound: number,
    private readonly isFork: boolean,
  ) {
    this.clocks = new Clocks(clockBound, (step) => this.decide(step));
  }

  get hasReadClock(): boolean {
    return this.clockReadIn >= 0;
  }

  leaseEnds(lookingNode: Node, lease: string, of: string, deadline: Deadline): boolean {
    return this.expires(lease, of, this.world.strategy.leaseIsDue(lookingNode, deadline, of));
  }

  sessionEnds(lookingNode: Node, owner: string, microseconds: number): boolean {
    const due = this.world.strategy.sessionIsDue(lookingNode, this.world.nodeOf(owner), microseconds);
    return this.expires(SESSION_LEASE, owner, due);
  }

  private expires(lease: string, of: string, due: boolean): boolean {
    if (!due && this.scripted.length === 0) return false;
    const isScripted = this.takeScripted((step) => step.do === 'expire' && step.lease === lease && step.of === of);
    if (!due && !isScripted) return false;
    this.decide({ do: 'expire', lease, of });
    return true;
  }

  choose(name: string, of: string, options: readonly Option[]): Option {
    this.requireStep();
    const scripted = this.takeScripted(
      (step) => step.do === 'choose' && step.name === name && step.of === of && options.includes(step.option),
    ) as ChoiceStep | undefined;
    const option =
      scripted?.option ?? options[this.world.strategy.choice(name, options.length, options[0] === NOTHING)];
    if (option !== NOTHING) this.decide({ do: 'choose', name, of, option });
    return option;
  }

  /** A step takes no time, so all its readings are the same. */
  readClock(node: Node, awaited?: number): number {
    this.requireStep();
    const step = this.world.steps - this.taken;
    if (this.clockReadIn !== step) this.world.strategy.clockIsRead(node, awaited);
    this.clockReadIn = step;
    return this.clocks.read(node.alias, awaited);
  }

  private requireStep(): void {
    if (this.world.steps === 0 && !this.isFork) throw decidedTooEarly();
  }

  private takeScripted(test: (step: ExpiryStep | ChoiceStep) => boolean): Decision | undefined {
    const index = this.scripted.findIndex(test);
    return index < 0 ? undefined : this.scripted.splice(index, 1)[0];
  }

  private decide(step: Decision): void {
    if (this.world.steps === 0) return;
    this.world.steps++;
    this.taken++;
    this.world.trace?.decision(step);
  }
}
