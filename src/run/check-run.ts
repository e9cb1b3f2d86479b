import { type Checklist, type Conclusion, failedWith } from '../check/checklist';
import { checkHistory } from '../check/history';
import type { Violation } from '../check/violation';
import type { RunHistory } from '../history/run';
import type { Trace } from '../kernel/trace';
import { isLead } from '../model/invariants';
import { ModelFailure } from '../model/model-failure';
import { addOnce } from '../support/basis';
import { Abandoned } from '../support/interruption';
import { userFrame } from '../support/user-frame';
import type { Unknown } from '../support/verdict';
import { checkWorkloadInvariants } from '../workload/invariants';
import { audit, checkModelInvariants, checkProgress, type QuiescentState } from './audit';
import { checkOnceConverged } from './convergence';
import { BrokenInvariant } from './invariants';
import { runClosingJob } from './job';
import type { Journal } from './journal';
import type { Setup } from './scenario';
import { Hang, watch } from './watchdog/watchdog';

/** Audits a run that has come to rest and applies every checker. Every run ends here. */
export function checkRun(setup: Setup, quiescent: QuiescentState, journal: Journal, auditTrace?: Trace): Conclusion {
  const rest = auditServers(setup, quiescent, journal, auditTrace);
  if (!('states' in rest)) return checkUnfinished(setup, journal, rest);
  const checks = checkOnceConverged(setup, () => rest, journal);
  const conclusion = checkAudited(setup, checks, rest, journal);
  // A trial of progress writes, so where the servers cannot be copied it has to follow the audit.
  const stuck = rest.live && !conclusion.violation && checkProgress(setup, rest, journal, auditTrace);
  return stuck ? checkUnfinished(setup, journal, stuck) : conclusion;
}

/** Adds the invariants to the checks of a history. Without `rest`, the model's are known to hold. */
export function checkAudited(
  setup: Setup,
  checks: Checklist,
  rest: QuiescentState | undefined,
  history: RunHistory,
): Conclusion {
  // A run that got as far as its audit has kept these two.
  for (const name of ['progress', 'model-error']) addOnce(checks.basis.checked, name);
  const names = setup.model.invariants?.flatMap((each) => (isLead(each) ? [] : each.name)) ?? [];
  checks.check(names, () => rest && checkModelInvariants(setup, rest, history));
  checkWorkloadInvariants(setup, setup.level, history, checks);
  return checks.conclusion();
}

/** For a run that did not get to its end. A budget that ran out must not hide what is known to be broken. */
export function checkUnfinished({ level }: Setup, history: RunHistory, cause: Violation | Unknown): Conclusion {
  return 'property' in cause ? failedWith(cause) : checkHistory(history, level).add(cause).conclusion();
}

/**
 * Runs the closing job, the trials of the keys and the audit, and gives the servers as the job leaves them. If they
 * pass, what they add to the journal depends only on the servers, the model, the keys and the workload.
 */
export function auditServers(
  setup: Setup,
  quiescent: QuiescentState,
  journal: Journal,
  auditTrace?: Trace,
): QuiescentState | Violation | Unknown {
  const rest = runClosingJob(setup, quiescent, journal, auditTrace);
  if (!('states' in rest)) return rest;
  const stuck = rest.live ? undefined : checkProgress(setup, rest, journal, auditTrace);
  return stuck ?? audit(setup, rest, journal, auditTrace) ?? rest;
}

/** Carries out a run. A model that throws, or loops without end, fails it. */
export function blamingTheModel(run: () => Conclusion): Conclusion {
  const ending = watch(() => {
    try {
      return run();
    } catch (thrown) {
      return failedWith(modelError(thrown));
    }
  });
  return ending instanceof Hang ? failedWith(ending.violation) : ending;
}

/** An exception from a model is a failure of that model. One that blames the user's input is passed on. */
export function modelError(thrown: unknown): Violation {
  if (thrown instanceof Error && thrown.name === 'InputError') throw thrown;
  if (thrown instanceof Hang || thrown instanceof Abandoned) throw thrown;
  if (thrown instanceof BrokenInvariant) return thrown.violation;
  if (thrown instanceof ModelFailure) {
    const { property, message, isSlow } = thrown;
    return { property, message, transactions: [], ...(isSlow && { isSlow }) };
  }
  const place = thrown instanceof Error && placeOf(thrown);
  const told = /^TypeError: yield\*.* is not iterable/.test(String(thrown))
    ? 'a TypeError: `yield*` met a function that is not a generator and returned no process'
    : String(thrown);
  const message = `The model threw ${told}${place ? ` (${place})` : ''}.`;
  return { property: 'model-error', message, transactions: [] };
}

/** Such as `model.ts:12`: the innermost place in the user's code or, failing that, in any. */
function placeOf(error: Error): string | undefined {
  const frame = userFrame(error);
  if (frame) return `${frame.file.split(/[/\\]/).at(-1)}:${frame.line}`;
  return /^\s+at .*[/\\]([^/\\]+:\d+):\d+\)?$/m.exec(error.stack ?? '')?.[1];
}
