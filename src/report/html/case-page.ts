import { MOST_STEPS_RECORDED as MOST_STEPS, type StoredRun } from '../../replay/inspect';
import { plural } from '../../support/words';
import { printedIn } from '../failure';
import { judgementOf } from './judgement';
import { runPage } from './run-page';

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
