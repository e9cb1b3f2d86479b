import { addOnce, type Basis, emptyBasis } from '../support/basis';
import type { Result, Unknown, Verdict } from '../support/verdict';
import type { Violation } from './violation';

/** What a check answers. `undefined` is a pass. */
export type Answer = Violation | Unknown | undefined;

/** What the checks of one run came to. Only `verdict` tells a pass: an inconclusive run has no violation either. */
export interface Conclusion extends Result {
  readonly violation: Violation | undefined;
  readonly basis: Basis;
}

/** Applies checks in turn until one fails. One that cannot tell does not stop the rest, which may yet fail. */
export class Checklist {
  readonly basis = emptyBasis();
  violation: Violation | undefined = undefined;
  private reason: string | undefined = undefined;

  /** Name only the properties that this history gives the check a chance to find broken. */
  check(properties: readonly string[], test: () => Answer): void {
    if (this.violation !== undefined) return;
    const answer = test();
    if (answer === undefined || 'property' in answer) for (const name of properties) addOnce(this.basis.checked, name);
    this.add(answer);
  }

  add(answer: Answer): this {
    if (answer !== undefined && 'property' in answer) this.violation ??= answer;
    else this.reason ??= answer?.reason;
    return this;
  }

  conclusion(): Conclusion {
    const { violation, basis } = this;
    const verdict: Verdict = violation ? 'fail' : this.reason === undefined ? 'pass' : 'inconclusive';
    return { verdict, violation, reason: violation ? undefined : this.reason, basis };
  }
}

/** For a run that ends before its checks, as by an exception. */
export function failedWith(violation: Violation): Conclusion {
  return new Checklist().add(violation).conclusion();
}
