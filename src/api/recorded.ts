import { z } from 'zod';
import { checkIsolation } from '../check/graph/isolation';
import { loadHistory } from '../history/jepsen/read';
import { LEVELS, type Level } from '../history/levels';
import { replayCase } from '../project/regress';
import { hasBug } from '../project/resolve';
import { readCase } from '../replay/case-file';
import { checkOptions } from './options';
import { failureOf, resultOf } from './results';
import type { CheckResult, ReplayResult } from './types';

/** Takes the steps of a saved case again. */
export function replay(file: string, options: { readonly withoutBug?: boolean } = {}): ReplayResult {
  checkOptions('replay', options, { withoutBug: z.boolean() });
  const saved = readCase(file);
  const bug = options.withoutBug ? undefined : saved.bug;
  const run = replayCase(file, saved, bug !== undefined && hasBug(saved.model, bug));
  const { violation, history } = run;
  const failures = violation && !violation.inconclusive ? [failureOf(run, saved.seed)] : [];
  return { ...resultOf(failures, violation?.message ?? (bug && `The bug ${bug} no longer shows.`)), history };
}

/** Judges a Jepsen history, in EDN, JSON or JSON Lines. */
export async function check(file: string, options: { readonly level?: Level } = {}): Promise<CheckResult> {
  checkOptions('check', options, { level: z.enum(LEVELS) });
  const { transactions } = await loadHistory(file);
  const { verdict, anomalies } = checkIsolation(transactions, options.level ?? 'snapshot-isolation');
  return {
    verdict,
    transactions: transactions.length,
    anomalies: anomalies.map(({ type, message }) => ({ type, message })),
  };
}
