import { stepsOf, type TracedRun } from '../../replay/replay';
import { ENDLESS_LOOP } from '../../scenario/watchdog';
import { plural } from '../failure';
import { judgementOf, type PageRun, runPage } from './run-page';

/** About 50 MB of page. */
const MOST_STEPS = 250_000;

interface Circumstances {
  readonly command: string;
  readonly seed?: number | undefined;
  /** Why a run without a violation is no pass. */
  readonly doubt?: string | undefined;
}

/** The page of a run that has been judged. Its verdict stands, whatever another replay would say. */
export function casePage(run: TracedRun, { command, seed, doubt }: Circumstances): string {
  const { setup, violation, entries } = run;
  const subject =
    violation && !violation.inconclusive ? `${setup.model.name} breaks ${violation.property}` : setup.model.name;
  const heading = {
    title: seed === undefined ? subject : `${subject} (from seed ${seed})`,
    ...(doubt ? { verdict: doubt, tone: 'inconclusive' as const } : judgementOf(run)),
    command,
  };
  if (entries.length > MOST_STEPS) {
    const text = `This run has ${plural(entries.length, 'step')}, and a page holds at most ${plural(MOST_STEPS, 'step')}.`;
    return runPage({ ...heading, runs: [], before: [{ kind: 'paragraph', text }] });
  }
  // Cells come from running the steps again, which a model that loops or is not deterministic does not allow.
  const isRepeatable = violation !== ENDLESS_LOOP && violation?.property !== 'determinism';
  const shown: PageRun = isRepeatable ? { setup, steps: stepsOf(run) } : () => run;
  return runPage({ ...heading, runs: [shown] });
}
