import type { Checklist } from '../check/checklist';
import type { Level } from '../history/levels';
import type { RunHistory } from '../history/run';
import { addOnce } from '../support/basis';
import type { Invariant, PlannedTransaction, Workload } from './workload';

interface Work {
  readonly workload?: Workload | undefined;
  readonly transactions: readonly PlannedTransaction[];
}

export function appliesAt(invariant: Invariant, level: Level): boolean {
  return invariant.appliesAt === undefined || invariant.appliesAt(level);
}

/** Checks a workload's invariants, and notes those that do not apply at the level. The history must end with the audit. */
export function checkWorkloadInvariants(
  { workload, transactions }: Work,
  level: Level,
  history: RunHistory,
  checks: Checklist,
): void {
  for (const invariant of workload?.invariants ?? []) {
    const { name } = invariant;
    if (!appliesAt(invariant, level)) {
      addOnce(checks.basis.leftOut, name);
      continue;
    }
    checks.check([name], () => {
      const message = invariant.check(history, transactions);
      return message === undefined ? undefined : { property: name, message, transactions: [] };
    });
  }
}
