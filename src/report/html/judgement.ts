import { capitalised } from '../../check/violation';
import type { TracedRun } from '../../replay/replay';
import { sentenceOf } from '../../support/verdict';
import { levelAsChecked } from '../evidence';
import type { Tone } from './view';

/** A run's verdict, as a page words it. */
export function judgementOf({ violation, reason, setup, basis }: TracedRun): { verdict: string; tone: Tone } {
  if (violation) return { verdict: violation.message, tone: 'fail' };
  if (reason !== undefined) return { verdict: capitalised(sentenceOf([reason])), tone: 'inconclusive' };
  return {
    verdict: `This run keeps ${levelAsChecked(setup.level, basis)} and every other property checked.`,
    tone: 'pass',
  };
}
