import { type Call, isFaultMove, type Move, type Node } from '../../kernel/node';
import { Strategy } from '../../kernel/strategy';
import type { World } from '../../kernel/world';
import type { FaultBudget } from './budget';
import { offsetsWithin, tickOf, timeAfterWait } from './timelines';

export interface Offer {
  readonly move: Move;
  /** The budget that it spends, if any. */
  readonly fault?: keyof FaultBudget | undefined;
}

export interface RunBounds extends FaultBudget {
  readonly ticks?: number;
}

/** Settles what the bounds leave open. */
export interface Decider {
  next(offers: readonly Offer[]): Offer | undefined;
  /** Asked whenever a step looks at a lease, a session or a timer. */
  expires(): boolean;
  /** A whole number below `count`: for a named choice, a clock's offset, or the ticks that pass. */
  pick(count: number): number;
}

const BUDGETS = {
  timeout: 'drops',
  drop: 'drops',
  duplicate: 'duplicates',
  crash: 'crashes',
  disturb: 'crashes',
} as const;

/** Keeps a real world within a search's bounds. The steps that it offers define what the explorer covers. */
export class WithinBounds extends Strategy {
  readonly left: Record<keyof FaultBudget, number> & { ticks: number };
  readonly offsets = new Map<string, number>();
  /** Requests whose sender crashed, and which may never have left it. */
  readonly losable = new Set<Call>();

  constructor(
    world: World,
    bounds: RunBounds,
    private readonly decider: Decider,
  ) {
    super(world);
    this.left = { ...bounds, ticks: bounds.ticks ?? 0 };
  }

  step(): boolean {
    const { move, fault } = this.decider.next(this.offers()) ?? {};
    if (fault) this.left[fault]--;
    for (const call of move?.do === 'crash' ? move.node.coroutines.flatMap((each) => each.awaited()) : [])
      if (call.state === 'request' && !call.isLocal) this.losable.add(call);
    if (move) this.world.apply(move);
    return move !== undefined;
  }

  /** The steps that spend nothing come first. A run that has none is at rest, or stuck. */
  offers(): Offer[] {
    const enabled = this.world.enabled();
    let free: Offer[] = [];
    const faults: Offer[] = [];
    for (const move of enabled) {
      const fault = budgetOf(move, 'call' in move && this.losable.has(move.call));
      if (fault === undefined) free.push({ move });
      else if (fault !== 'nothing' && this.left[fault] > 0) faults.push({ move, fault });
    }
    // A caller that a server leaves waiting gives up by itself only when nothing else can happen.
    if (free.length === 0) free = enabled.filter((move) => move.do === 'timeout').map((move) => ({ move }));
    return [...free, ...faults];
  }

  override leaseIsDue(): boolean {
    return this.decider.expires();
  }

  override sessionIsDue(): boolean {
    return this.decider.expires();
  }

  override choice(_name: string, count: number): number {
    return this.decider.pick(count);
  }

  override clockIsRead(node: Node, awaited = 0): void {
    const { decider, left, offsets } = this;
    const { clocks, system } = this.world;
    if (system.clockBound === undefined) return;
    const { bound, time } = clocks;
    const allowed = offsetsWithin(bound);
    const offset = offsets.get(node.name) ?? allowed[decider.pick(allowed.length)];
    const ticks = decider.pick(left.ticks + 1);
    offsets.set(node.name, offset);
    left.ticks -= ticks;
    clocks.skew(node.alias, offset);
    clocks.advance(timeAfterWait(time, offset, awaited, bound) + ticks * tickOf(bound));
  }
}

/**
 * The budget that a step spends, if any. A request `isLosable`, at no cost, if its sender crashed. `nothing` marks a fault
 * that no node could notice: the loss of any other request that nobody waits for, or the crash of a client that is done.
 */
export function budgetOf(move: Move, isLosable: boolean): keyof FaultBudget | 'nothing' | undefined {
  if (!isFaultMove(move)) return undefined;
  if (move.do === 'drop' && move.call.caller === undefined) return isLosable ? undefined : 'nothing';
  if (move.do === 'crash' && !move.node.server && move.node.coroutines.length === 0) return 'nothing';
  return BUDGETS[move.do as keyof typeof BUDGETS];
}
