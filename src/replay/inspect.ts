import type { World } from '../kernel/world';
import { checkModelInvariants, stateOf } from '../run/audit';
import type { Divergence } from './divergence/contrast';
import { findDivergence, type NoDivergence } from './divergence/find';
import { ENDED } from './divergence/rerun';
import { replay, stepsOf, type TracedRun } from './replay';
import type { StoreView } from './store-changes';
import { type Footprint, StoreRecorder } from './store-recorder';

/** A run, with what each of its steps did on the servers. */
export interface StoredRun extends TracedRun {
  readonly store: StoreView;
  readonly servers: readonly string[];
  /** For the run's entries, then the audit's. A decision has none, nor has a step that threw or could not be repeated. */
  readonly footprints: readonly (Footprint | undefined)[];
  /** For an invariant of the model, the number of the step after which it stayed broken. */
  readonly brokenAt?: number;
  /** For the failure of a variant: where it left its base, or why that cannot be said. */
  readonly divergence?: Divergence | NoDivergence | undefined;
}

/** About 50 MB of page. */
export const MOST_STEPS_RECORDED = 250_000;
/** Each change of a list keeps a copy of it, so fields are watched only in a run up to this length. */
const MOST_STEPS_BY_FIELD = 10_000;
/** An invariant may look at every row, so it is tested after each step only in a run with so few steps times keys. */
const MOST_INVARIANT_WORK = 60_000;

/** A failure's story and its page share one inspection. */
const inspected = new WeakMap<TracedRun, StoredRun>();

/** Takes these steps, goes on to the end as a replay does, and records all of it. */
export function replayWithStore(run: Pick<TracedRun, 'setup' | 'entries'>): StoredRun {
  const recorder = new StoreRecorder();
  const replayed = replay(run.setup, stepsOf(run), { watch: recorder.watch, watchAudit: recorder.watch });
  return withRecording(replayed, replayed, recorder);
}

/**
 * Runs the steps again to see the servers' state, unless they are too many, or the model loops or is not
 * deterministic. The steps, the history and the verdict stay those of `run`.
 */
export function withStore(run: TracedRun): StoredRun {
  if (!inspected.has(run)) inspected.set(run, inspect(run));
  return inspected.get(run)!;
}

function inspect(run: TracedRun): StoredRun {
  const recorder = new StoreRecorder(run.violation !== undefined && run.entries.length <= MOST_STEPS_BY_FIELD);
  const isRepeatable = !run.violation?.hang && run.violation?.property !== 'determinism';
  if (!isRepeatable || run.entries.length > MOST_STEPS_RECORDED) return withRecording(run, run, recorder);
  const isBroken = testOfInvariant(run);
  let brokenAt: number | undefined;
  const watch = (world: World): void => {
    recorder.watch(world);
    const { entries } = world.trace!;
    const isOnServer = entries.length > 0 && world.nodeOf(entries.at(-1)!.node)?.server !== undefined;
    if (isBroken && isOnServer) brokenAt = isBroken(world) ? (brokenAt ?? entries.length) : undefined;
    if (run.auditEntries.length === 0) endAfter(run.entries, world);
  };
  const watchAudit = (world: World): void => {
    recorder.watch(world);
    endAfter(run.auditEntries, world);
  };
  const replayed = replay(run.setup, stepsOf(run), { watch, watchAudit });
  return { ...withRecording(run, replayed, recorder), brokenAt, divergence: findDivergence(run) };
}

/** The verdict is known, so neither the checks nor the rest of a standstill are repeated. */
function endAfter(steps: readonly unknown[], world: World): void {
  if (world.trace!.entries.length >= steps.length) throw ENDED;
}

/** Adds to a run what a recorder saw of `watched`, a run of the same steps. */
export function withRecording(run: TracedRun, watched: TracedRun, recorder: StoreRecorder): StoredRun {
  const footprints = [
    ...recorder.footprintsOf(run.entries, watched.entries),
    ...recorder.footprintsOf(run.auditEntries, watched.auditEntries),
  ];
  return { ...run, store: recorder.view(), servers: recorder.serverNames(), footprints };
}

/** For a broken invariant that blames no transaction: tests whether it already gives the same message after a step. */
function testOfInvariant({ setup, violation, history, entries }: TracedRun): ((world: World) => boolean) | undefined {
  const invariants = setup.model.invariants?.filter(({ name }) => name === violation?.property) ?? [];
  if (invariants.length === 0 || violation!.transactions.length > 0) return undefined;
  if (entries.length * setup.keys.length > MOST_INVARIANT_WORK) return undefined;
  const alone = { ...setup, model: { ...setup.model, invariants } };
  return (world) => {
    try {
      return checkModelInvariants(alone, stateOf(world, {}), history)?.message === violation!.message;
    } catch {
      // It was written for a run at rest, and owes nothing to a state in the middle of one.
      return false;
    }
  };
}
