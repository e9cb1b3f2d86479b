import type { Loop } from '../../check/violation';
import type { StoredRun } from '../../replay/inspect';
import { firstRound } from '../../replay/stuck';

/** The round of a stuck run to show: the first, unless a variant first differs from its base in a later round. */
export function toldRound(run: Omit<StoredRun, 'store' | 'servers' | 'footprints'>): Loop | undefined {
  const round = firstRound(run);
  if (round === undefined || typeof run.divergence !== 'object') return round;
  const { first, last } = round;
  const length = last - first + 1;
  const wanted = Math.max(0, Math.ceil((run.divergence.step - last) / length)) * length;
  const shift = Math.min(wanted, run.entries.length + run.auditEntries.length - last);
  return { first: first + shift, last: last + shift };
}

export function describeRound({ first, last }: Loop): string {
  return `${first === last ? `Step ${first} repeats` : `Steps ${first} to ${last} repeat`}, and so on until the bound on progress.`;
}
