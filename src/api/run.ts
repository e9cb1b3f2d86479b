import { formatHistory, formatOf } from '../history/jepsen/write';
import { AUDIT_ID } from '../history/run';
import { Trace } from '../kernel/trace';
import { misspellingsOf } from '../load/misspellings';
import { resolveScenario } from '../load/resolve';
import { exportedHistory } from '../report/exported-history';
import { simulate } from '../simulate/seed';
import { judge, unknown } from '../support/verdict';
import { investigate } from '../sweep/investigate';
import { caveatsOfSeeds } from './caveats';
import { publishFailure, UnshrunkCases } from './failures';
import { type Io, save } from './io';
import { specOf } from './scenario';
import type { RunOptions } from './types';

export interface RunRequest extends RunOptions {
  /** Whether the run keeps every step. */
  readonly trace?: boolean;
  /** Where to write a Jepsen history. */
  readonly history?: string;
}

/** The `run` command. One seed may well leave a rule uncalled or commit nothing, so that casts no doubt on it. */
export function runSeed(request: RunRequest, io: Io) {
  const { seed = 1, shrink, history } = request;
  const spec = specOf(request);
  const scenario = resolveScenario(spec);
  const format = history === undefined ? undefined : formatOf(history);
  // A machine's steps say what it printed, and where it wrote and sent, only if somebody listens.
  const stopListening = request.trace ? scenario.model.listen?.() : undefined;
  const run = simulate(scenario, seed, { trace: request.trace ? new Trace() : undefined });
  stopListening?.();
  const { violation, setup } = run;
  const unshrunk = new UnshrunkCases(io);
  const failed = violation && investigate(scenario, seed, violation.property, unshrunk.handling(spec, shrink));
  const misspelt = misspellingsOf(scenario.model, violation?.hang ? [] : [setup]);
  if (format) save(io, history!, () => formatHistory(exportedHistory(run), format), { required: true });

  const published = failed ? [publishFailure(failed, spec, io, seed)] : [];
  unshrunk.discard();
  const caveats = failed ? [] : caveatsOfSeeds(scenario, run.basis);
  const outcome = judge([run, ...misspelt.map(unknown)]);
  const transactions = run.history.transactions.filter(({ id }) => id !== AUDIT_ID);
  const document = {
    verdict: outcome.verdict,
    seed,
    digest: String(run.digest),
    steps: run.steps,
    transactions: transactions.length,
    committed: transactions.filter(({ outcome }) => outcome === 'committed').length,
    failures: published.map(({ failure }) => failure),
    warnings: outcome.warnings,
    caveats,
  };
  return { ...outcome, caveats, document, published, run };
}
