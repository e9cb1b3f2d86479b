import { catalogue } from '../../models';
import { workloads } from '../../sims/workloads';
import { Checklist } from '../check/checklist';
import { isDecision, type Step } from '../kernel/steps';
import { Trace } from '../kernel/trace';
import { caseOf, type SavedCase } from '../replay/case';
import { setupOfCase } from '../replay/case-setup';
import { type StoredRun, withRecording, withStore } from '../replay/inspect';
import { replay, type TracedRun } from '../replay/replay';
import { StoreRecorder } from '../replay/store-recorder';
import { Execution } from '../run/execution';
import type { Setup } from '../run/scenario';
import { setupOf } from '../script/scene';
import { InputError, named } from '../support/input-error';
import { unknown } from '../support/verdict';
import { equipped } from '../workload/workload';
import { type Offer, offersAfter, takeSteps } from './offers';

const MOST_TRANSACTIONS = 20;

/** Where the reader's steps have led. */
export interface Position {
  /** The setup, and the steps that the reader chose. */
  readonly played: SavedCase;
  readonly run: StoredRun;
  /** Whether the run has been finished and checked. A step that breaks an invariant ends it too. */
  readonly isOver: boolean;
  readonly offers: readonly Offer[];
}

type Names = Pick<SavedCase, 'model' | 'bug' | 'workload'>;

function builtIn(names: Names): Pick<Setup, 'model' | 'workload'> {
  const { model, bugs } = named('model', names.model, catalogue);
  const workload = names.workload === undefined ? undefined : named('workload', names.workload, workloads);
  return { model: names.bug === undefined ? model : named('bug', names.bug, bugs), workload };
}

export function setupIn(saved: SavedCase): Setup {
  if (saved.transactions.length === 0 || saved.transactions.length > MOST_TRANSACTIONS)
    throw new InputError(`give from 1 to ${MOST_TRANSACTIONS} transactions`);
  const { model, workload } = builtIn(saved);
  return setupOfCase(saved, equipped(model, workload), workload);
}

function runSoFar({ setup, journal }: Execution, { entries }: Trace): TracedRun {
  const conclusion = new Checklist().add(unknown('the run is not over')).conclusion();
  return { setup, entries, auditEntries: [], history: journal, ...conclusion };
}

/** A case without steps. Each transaction is text, as after `--txn`, and has a client of its own. */
export function newCase(
  { level, settings, ...names }: Names & Partial<Pick<SavedCase, 'level' | 'settings'>>,
  transactions: readonly string[] = ['w a, w b', 'r a, r b'],
): SavedCase {
  const { tablets: _onePerKey, ...kept } = settings ?? {};
  const setup = setupOf({ ...builtIn(names), level, settings: { ...kept, initial: 'present' }, transactions });
  return caseOf(runSoFar(new Execution(setup), new Trace()), names);
}

/** Each position is worked out from the start, so that it depends on nothing but its case. */
export function positionOf(saved: SavedCase, isFinished: boolean): Position {
  const setup = setupIn(saved);
  const [trace, recorder] = [new Trace(), new StoreRecorder()];
  const execution = new Execution(setup, trace);
  let isOver = isFinished;
  try {
    takeSteps(execution, saved.steps, recorder.watch);
  } catch (thrown) {
    if (thrown instanceof InputError) throw thrown;
    isOver = true;
  }
  const steps = trace.steps();
  const played = { ...saved, steps };
  if (isOver) return { played, isOver, run: withStore(replay(setup, steps)), offers: [] };
  const run = runSoFar(execution, trace);
  return { played, isOver, run: withRecording(run, run, recorder), offers: offersAfter(setup, steps, execution.world) };
}

/** Without the last step, and what was decided for it. */
export function undone(steps: readonly Step[]): Step[] {
  return steps.slice(0, steps.slice(0, -1).findLastIndex((step) => !isDecision(step)) + 1);
}

/** The case that `percolab replay` takes: the reader's steps and the rest of the run, with its verdict. */
export function judgedCase(played: SavedCase): SavedCase {
  const { model, bug, workload } = played;
  const run = replay(setupIn(played), played.steps);
  const { steps, ...judged } = caseOf(run, { model, bug, workload });
  return { ...judged, ...(bug !== undefined && run.verdict === 'pass' && { passed: true }), steps };
}
