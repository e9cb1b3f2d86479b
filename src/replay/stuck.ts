import type { Loop } from '../check/violation';
import { isFault, type Step } from '../kernel/steps';
import type { TraceEntry } from '../kernel/trace';
import { stepsOf, type TracedRun } from './replay';

/** Whether the run never came to rest, so that it ends in polls that would go on for ever. */
export function isStuck({ violation, auditEntries }: TracedRun): boolean {
  return violation?.loop !== undefined && violation.key === undefined && auditEntries.length === 0;
}

/** The steps without a stuck run's last polls. Replay makes those anew, and would add its own to them. */
export function stepsBeforeStandstill(run: TracedRun): Step[] {
  if (!isStuck(run)) return stepsOf(run);
  const matters = ({ step, notices }: TraceEntry): boolean =>
    (isFault(step) && step.do !== 'expire') || notices.some(({ type }) => type !== 'probe');
  return stepsOf(run).slice(0, run.entries.findLastIndex(matters) + 1);
}

/** The first round of the steps that a stuck run repeats. The audit's steps are numbered after the run's own. */
export function firstRound({ violation, entries, auditEntries }: TracedRun): Loop | undefined {
  if (violation?.loop === undefined) return undefined;
  const before = auditEntries.length > 0 ? entries.length : 0;
  const round = { first: before + violation.loop.first, last: before + violation.loop.last };
  return round.last <= entries.length + auditEntries.length ? round : undefined;
}
