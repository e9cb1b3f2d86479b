import { undeclaredBound } from '../../kernel/clocks';
import { NOTHING } from '../../kernel/participant';
import type { ChoiceStep, ExpiryStep, Option } from '../../kernel/steps';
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
export class Choices {
  readonly answers: number[] = [];
  /** For each answer, how many there were to pick from. */
  readonly counts: number[] = [];
  readonly decisions: Decided[] = [];
  /** A step takes no time, so what it has found alive stays alive, and its clock stands still. */
  private readonly alive: string[] = [];
  private reading: number | undefined = undefined;
  private leases = 0;

  constructor(
    private readonly script: readonly number[],
    private readonly freedom: Freedom,
  ) {}

  expires(lease: string, of: string): boolean {
    if (!this.freedom.leasesCanEnd) return false;
    const name = `${of}'s ${lease}`;
    if (this.alive.includes(name)) return false;
    if (this.leases++ === MAX_LEASES_IN_A_STEP) {
      throw new InputError(`explore allows one step to test ${MAX_LEASES_IN_A_STEP} leases, and ${name} is one more`);
    }
    const answer = this.pick(2) === 1;
    if (answer) this.decisions.push({ do: 'expire', lease, of });
    else this.alive.push(name);
    return answer;
  }

  choose(name: string, of: string, options: readonly Option[]): Option {
    const option = options[this.pick(options.length)];
    if (option !== NOTHING) this.decisions.push({ do: 'choose', name, of, option });
    return option;
  }

  /** Tries every reading. The shared history rules out those that the run so far does not allow. */
  readClock(node: string): number {
    const { readings } = this.freedom;
    if (readings === undefined) throw undeclaredBound();
    if (this.reading === undefined) {
      this.reading = readings[this.pick(readings.length)];
      this.decisions.push({ do: 'look', look: { type: 'clock', node, reading: this.reading } });
    }
    return this.reading;
  }

  await(node: string, awaited: number): void {
    this.decisions.push({ do: 'look', look: { type: 'clock', node, awaited } });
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
