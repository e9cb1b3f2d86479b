import { capitalised } from '../../check/violation';
import { MOST_STEPS_RECORDED as MOST_STEPS, type StoredRun } from '../../replay/inspect';
import type { TracedRun } from '../../replay/replay';
import { sentenceOf } from '../../support/verdict';
import { plural } from '../../support/words';
import { levelAsChecked } from '../evidence';
import { printedIn } from '../failure';
import { runPage } from './run-page';
import type { Tone } from './view';

interface Circumstances {
  readonly command: string;
  readonly seed?: number | undefined;
  /** Why a run without a violation is no pass. */
  readonly inconclusiveReason?: string | undefined;
}

/** The page of a run that has been judged. */
export function casePage(run: StoredRun, { command, seed, inconclusiveReason }: Circumstances): string {
  const { setup, violation, entries } = run;
  const subject = violation ? `${setup.model.name} breaks ${violation.property}` : setup.model.name;
  const heading = {
    title: seed === undefined ? subject : `${subject} (from seed ${seed})`,
    ...(inconclusiveReason ? { verdict: inconclusiveReason, tone: 'inconclusive' as const } : judgementOf(run)),
    command,
  };
  if (entries.length > MOST_STEPS) {
    const text = `This run has ${plural(entries.length, 'step')}, and a page holds at most ${plural(MOST_STEPS, 'step')}.`;
    return runPage({ ...heading, runs: [], before: [{ kind: 'paragraph', text }] });
  }
  const printed = printedIn(run);
  const after = printed && [
    { kind: 'table' as const, header: [printed.heading], rows: printed.lines.map((line) => [line]) },
  ];
  return runPage({ ...heading, runs: [{ run }], after });
}

function judgementOf({ violation, reason, setup, basis }: TracedRun): { verdict: string; tone: Tone } {
  if (violation) return { verdict: violation.message, tone: 'fail' };
  if (reason !== undefined) return { verdict: capitalised(sentenceOf([reason])), tone: 'inconclusive' };
  return {
    verdict: `This run keeps ${levelAsChecked(setup.level, basis)} and every other property checked.`,
    tone: 'pass',
  };
}
