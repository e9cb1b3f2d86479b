import { Trace } from '../kernel/trace';
import type { FaultKind } from '../model/faults';
import type { Model } from '../model/model';
import type { SavedCase } from '../replay/case';
import { describeDrift, describeSkipped } from '../replay/drift';
import { replay, type TracedRun } from '../replay/replay';
import { type SearchResult, searchSchedules } from '../replay/reschedule';
import type { Scenario, Setup } from '../run/scenario';
import { watch } from '../run/watchdog/watchdog';
import { simulate } from '../simulate/seed';
import { InputError } from '../support/input-error';
import { checkRepeatable, DETERMINISM } from './determinism';
import { misspellingsOf } from './misspellings';
import { localSpec } from './paths';
import { hasBug, resolveCase, resolveScenario, unlessRefused, widestScenario } from './resolve';

/** In steps. A case that still shows its bug has proved that its steps apply, and gets a short search. */
const SEARCH_BUDGET = 200_000;
const SHORT_SEARCH_BUDGET = 2_000;
const MESSAGE_SURVEY_BUDGET = 50_000;

export interface CaseOptions {
  /** Leave off the bug that the case names. */
  readonly withoutBug?: boolean | undefined;
  /** Takes the place of the model and bug that the case names. A file is relative to the working directory. */
  readonly model?: string | Model | undefined;
}

export interface CaseVerdict {
  readonly status: 'pass' | 'fail' | 'stale';
  /** The run that fails or, if none does, the replay of the saved steps. */
  readonly run: TracedRun;
  /** Why it is stale. */
  readonly reason?: string;
  /** How the run left the saved steps, and what was done about it. */
  readonly warning?: string | undefined;
}

/** Replays a case. If that breaks nothing only after leaving the saved steps, other schedules decide. */
export function replayCase(file: string, saved: SavedCase, { withoutBug, model }: CaseOptions = {}): CaseVerdict {
  try {
    if (saved.bug === undefined || model !== undefined) return staleIfMisspelt(replayOnModel(saved, model, false));
    if (!withoutBug) return replayWithBug(saved, saved.bug);
    return replayOnModel(saved, undefined, replayWithBug(saved, saved.bug).status === 'fail');
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${file}: ${error.message}`) : error;
  }
}

/** A misspelt field may be the very invariant that the case broke. */
function staleIfMisspelt(verdict: CaseVerdict): CaseVerdict {
  const { setup } = verdict.run;
  const misspelt = verdict.status === 'pass' ? misspellingsOf(setup.model, [setup]) : [];
  return misspelt.length === 0 ? verdict : { ...verdict, status: 'stale', reason: misspelt.join('; ') };
}

function replayWithBug(saved: SavedCase, bug: string): CaseVerdict {
  const exists = hasBug(saved.model, bug);
  const run = replay(resolveCase(saved, exists), saved.steps);
  const reason = `it names the bug ${bug}, which no longer shows`;
  const warning = describeSkipped(run);
  const passes = saved.passed && exists && warning === undefined;
  return { ...(verdictOn(run) ?? (passes ? { status: 'pass', run } : { status: 'stale', run, reason })), warning };
}

function replayOnModel(saved: SavedCase, model: CaseOptions['model'], showsBug: boolean): CaseVerdict {
  const setup = resolveCase(saved, false, model);
  let run = replay(setup, saved.steps);
  if (saved.property === DETERMINISM && !run.violation) run = checkRepeatable(run, saved, scenarioOf(saved, model));
  const verdict = verdictOn(run);
  if (verdict) return { ...verdict, warning: describeSkipped(run) };
  const drift = describeDrift(run, saved.steps);
  // Such a case is about its bug, not about what the model fails to give beyond its promise.
  if (drift === undefined || (showsBug && setup.level !== setup.model.promise)) return { status: 'pass', run };

  const search = searchSchedules(setup, saved.steps, {
    budget: showsBug ? SHORT_SEARCH_BUDGET : SEARCH_BUDGET,
    avoided: showsBug ? (setup.model.assumesAway ?? []) : avoidedFaults(setup, scenarioOf(saved, model)),
  });
  const found = search.found && verdictOn(search.found);
  const result =
    found?.status === 'fail' ? 'another schedule fails' : `${search.schedules} other schedules break nothing`;
  const warning = `the saved steps no longer apply (${drift}); ${result}`;
  if (found) return { ...found, warning };
  // Without its bug, a model is expected to leave the steps.
  if (showsBug) return { status: 'pass', run };
  const lost = lostMessages(setup, saved, search);
  if (lost.length === 0) return { status: 'pass', run, warning };
  return { status: 'stale', run, warning, reason: `the model no longer has the messages it names: ${lost.join(', ')}` };
}

function verdictOn(run: TracedRun): CaseVerdict | undefined {
  if (run.verdict === 'pass') return undefined;
  return run.verdict === 'fail' ? { status: 'fail', run } : { status: 'stale', run, reason: run.reason };
}

/** The scenario that the case came from. Replay does not need it, so its files may be gone. */
function scenarioOf(saved: SavedCase, model: CaseOptions['model']): Scenario | undefined {
  const { scenario } = saved;
  if (scenario === undefined) return undefined;
  return unlessRefused(() =>
    resolveScenario({ ...localSpec(scenario), model: model ?? localSpec({ model: saved.model }).model }),
  );
}

/** A lease also ends, and a message is also lost, in the wake of other faults. Only a duplicate is always asked for. */
function avoidedFaults({ model }: Setup, scenario: Scenario | undefined): FaultKind[] {
  return (model.assumesAway ?? []).filter((kind) => kind !== 'duplicate' && !scenario?.faults.always?.includes(kind));
}

/**
 * The requests of a case that the model has replaced by others. One that a fix has merely taken out does not count,
 * unless most are gone, and neither does one that the model still sends in other runs.
 */
function lostMessages(setup: Setup, saved: SavedCase, { unsent, replaced }: SearchResult): string[] {
  const named = new Set(saved.steps.flatMap((step) => ('request' in step ? [step.request] : [])));
  const lost = new Set(unsent);
  const isSuspect = (): boolean => 2 * lost.size > named.size || [...lost].some((request) => replaced.has(request));
  const scenario = widestScenario(setup);
  watch(() => {
    for (let seed = 1, spent = 0; isSuspect() && spent < MESSAGE_SURVEY_BUDGET; seed++) {
      const { entries } = simulate(scenario, seed, { trace: new Trace() });
      for (const { message } of entries) if (message) lost.delete(message.request.type);
      spent += Math.max(entries.length, 100);
    }
  });
  return isSuspect() ? [...lost] : [];
}
