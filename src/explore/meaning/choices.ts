import { decidedTooEarly } from '../../kernel/clocks';
import type { Node, Questions } from '../../kernel/node';
import { NOTHING } from '../../kernel/participant';
import type { Deadline } from '../../kernel/server';
import { type ChoiceStep, type ExpiryStep, type Option, SESSION_LEASE } from '../../kernel/steps';
import { InputError } from '../../support/input-error';
import { trimmed } from './interner';
import type { ClockLook } from './timelines';

const MAX_LEASES_IN_A_STEP = 12;
const MAX_WAYS_OF_A_STEP = 20_000;

/** What a step decided. Naming turns a look at a clock into the steps that set it. */
export type Decided = ExpiryStep | ChoiceStep | { readonly do: 'look'; readonly look: ClockLook };

/** What a search leaves open for a step to ask. */
export interface Freedom {
  readonly leasesCanEnd: boolean;
  /** Every reading that a clock can have in this search, if the model has clocks. */
  readonly readings: readonly number[] | undefined;
}

/** Answers one step's questions about leases, choices and its clock: from a script, and after it with the first option. */
export class Choices implements Questions {
  /** Set for the start of a node's own process, which is no step. */
  isTooEarly = false;
  readonly answers: number[] = [];
  /** For each answer, how many there were to pick from. */
  readonly counts: number[] = [];
  readonly taken: Decided[] = [];
  /** A step takes no time, so what it has found alive stays alive, and its clock stands still. */
  private readonly alive: [name: string, deadline: Deadline | undefined][] = [];
  private reading: number | undefined = undefined;
  private leases = 0;

  constructor(
    private readonly script: readonly number[],
    private readonly freedom: Freedom,
  ) {}

  sessionEnds(node: Node, owner: string): boolean {
    return this.leaseEnds(node, SESSION_LEASE, owner, undefined);
  }

  leaseEnds(node: Node, lease: string, of: string, deadline: Deadline | undefined): boolean {
    const name = `${of}'s ${lease}`;
    const [, earlier] = this.alive.find(([other]) => other === name) ?? [];
    // A step names an expiry by the lease's owner and name, so it could not say that only the second of two has ended.
    if (earlier && 'of' in earlier && earlier !== deadline) {
      throw new InputError(
        `${node.name} tests two leases that are both ${name} in one step; give each its own name, such as one with its key`,
      );
    }
    if (!this.freedom.leasesCanEnd || this.alive.some(([other]) => other === name)) return false;
    if (this.leases++ === MAX_LEASES_IN_A_STEP) {
      throw new InputError(`explore allows one step to test ${MAX_LEASES_IN_A_STEP} leases, and ${name} is one more`);
    }
    const answer = this.pick(2) === 1;
    if (answer) this.taken.push({ do: 'expire', lease, of });
    else this.alive.push([name, deadline]);
    return answer;
  }

  choose(name: string, of: string, options: readonly Option[]): Option {
    if (this.isTooEarly) throw decidedTooEarly();
    const option = options[this.pick(options.length)];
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
      this.reading = readings[this.pick(readings.length)];
      this.taken.push({ do: 'look', look: { type: 'clock', node, reading: this.reading } });
    }
    return this.reading;
  }

  await(node: string, awaited: number): void {
    this.taken.push({ do: 'look', look: { type: 'clock', node, awaited } });
  }

  pick(count: number): number {
    const answer = this.script[this.answers.length] ?? 0;
    this.answers.push(answer);
    this.counts.push(count);
    return answer;
  }
}

/** Runs a step once for each way in which its questions can be answered. */
export function everyChoice<Result>(run: (script: readonly number[]) => [Result, Choices]): readonly Result[] {
  const results: Result[] = [];
  for (let script: number[] = []; results.length < MAX_WAYS_OF_A_STEP; ) {
    const [result, { answers, counts }] = run(script);
    results.push(result);
    const open = answers.findLastIndex((answer, at) => answer + 1 < counts[at]);
    if (open < 0) return trimmed(results);
    script = [...answers.slice(0, open), answers[open] + 1];
  }
  throw new InputError(`explore allows the choices of one step to go ${MAX_WAYS_OF_A_STEP} ways, and one has more`);
}
