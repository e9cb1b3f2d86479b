import { InputError } from '../../support/input-error';
import { trimmed } from './interning';

const MAX_WAYS_OF_A_STEP = 20_000;

/** Answers one step's questions: as planned, and after that with the first option. */
export class Script {
  readonly answers: number[] = [];
  /** For each answer, how many options there were. */
  private readonly counts: number[] = [];

  constructor(readonly plan: readonly number[] = []) {}

  pick(count: number): number {
    const answer = this.plan[this.answers.length] ?? 0;
    this.answers.push(answer);
    this.counts.push(count);
    return answer;
  }

  /** The plan for the next way in which the step can go, if there is one. */
  nextPlan(): number[] | undefined {
    const { answers, counts } = this;
    const open = answers.findLastIndex((answer, at) => answer + 1 < counts[at]);
    return open < 0 ? undefined : [...answers.slice(0, open), answers[open] + 1];
  }
}

/** Runs a step once for each way in which its questions can be answered. */
export function everyWay<Result>(run: (script: Script) => Result): readonly Result[] {
  const results: Result[] = [];
  for (let plan: number[] | undefined = []; plan; ) {
    if (results.length === MAX_WAYS_OF_A_STEP)
      throw new InputError(`explore allows the choices of one step to go ${MAX_WAYS_OF_A_STEP} ways, and one has more`);
    const script: Script = new Script(plan);
    results.push(run(script));
    plan = script.nextPlan();
  }
  return trimmed(results);
}
