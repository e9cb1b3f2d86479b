import { decidedTooEarly } from '../../kernel/clocks';
import type { Node, Questions } from '../../kernel/node';
import { NOTHING } from '../../kernel/participant';
import type { Deadline } from '../../kernel/server';
import { type ChoiceStep, type ExpiryStep, type Option, SESSION_LEASE } from '../../kernel/steps';
import { InputError } from '../../support/input-error';
import type { Script } from '../search/script';
import type { ClockLook } from './timelines';

const MAX_LEASES_IN_A_STEP = 12;

/** What a step decided. Naming turns a look at a clock into the steps that set it. */
export type Decided = ExpiryStep | ChoiceStep | { readonly do: 'look'; readonly look: ClockLook };

/** What a search leaves open for a step to ask. */
export interface Freedom {
  readonly leasesCanEnd: boolean;
  /** Every reading that a clock can have in this search, if the model has clocks. */
  readonly readings: readonly number[] | undefined;
}

/** Answers one step's questions about leases, choices and its clock, as a script says. */
export class Choices implements Questions {
  /** Set for the start of a node's own process, which is no step. */
  isTooEarly = false;
  readonly taken: Decided[] = [];
  /** A step takes no time, so what it has found alive stays alive, and its clock stands still. */
  private alive: Map<string, Deadline | undefined> | undefined = undefined;
  private reading: number | undefined = undefined;
  private leases = 0;

  constructor(
    private readonly script: Script,
    private readonly freedom: Freedom,
  ) {}

  sessionEnds(node: Node, owner: string): boolean {
    return this.leaseEnds(node, SESSION_LEASE, owner, undefined);
  }

  leaseEnds(node: Node, lease: string, of: string, deadline: Deadline | undefined): boolean {
    const name = `${of}'s ${lease}`;
    this.alive ??= new Map();
    const earlier = this.alive.get(name);
    // A step names an expiry by the lease's owner and name, so it could not say that only the second of two has ended.
    if (earlier && 'of' in earlier && earlier !== deadline) {
      throw new InputError(
        `${node.name} tests two leases that are both ${name} in one step; give each its own name, such as one with its key`,
      );
    }
    if (!this.freedom.leasesCanEnd || this.alive.has(name)) return false;
    if (this.leases++ === MAX_LEASES_IN_A_STEP) {
      throw new InputError(`explore allows one step to test ${MAX_LEASES_IN_A_STEP} leases, and ${name} is one more`);
    }
    const answer = this.script.pick(2) === 1;
    if (answer) this.taken.push({ do: 'expire', lease, of });
    else this.alive.set(name, deadline);
    return answer;
  }

  choose(name: string, of: string, options: readonly Option[]): Option {
    if (this.isTooEarly) throw decidedTooEarly();
    const option = options[this.script.pick(options.length)];
    if (option !== NOTHING) this.taken.push({ do: 'choose', name, of, option });
    return option;
  }

  /** Tries every reading. The shared history rules out those that the run so far does not allow. */
  readClock({ name: node }: Node, awaited?: number): number {
    const readings = this.freedom.readings!;
    // Code that only waits for a time keeps its own clock.
    if (awaited !== undefined) return awaited;
    if (this.isTooEarly) throw decidedTooEarly();
    if (this.reading === undefined) {
      this.reading = readings[this.script.pick(readings.length)];
      this.taken.push({ do: 'look', look: { type: 'clock', node, reading: this.reading } });
    }
    return this.reading;
  }

  noteWait(node: string, awaited: number): void {
    this.taken.push({ do: 'look', look: { type: 'clock', node, awaited } });
  }
}
