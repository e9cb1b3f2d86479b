import type { Step } from '../kernel/steps';
import { Trace } from '../kernel/trace';
import type { World } from '../kernel/world';
import type { FaultKind } from '../model/faults';
import type { Setup } from '../run/scenario';
import { Hang, watch } from '../run/watchdog/watchdog';
import { Random } from '../support/random';
import { FreshSchedules } from './fresh-schedules';
import { Guided } from './guided';
import { drive, hungRun, replay, type TracedRun } from './replay';

/** About what setting up and checking a small run costs. */
const STEPS_PER_RUN = 20;

/** The faults that a step stands for when it is taken anywhere but where it was saved. */
function kindsOf(step: Step): readonly FaultKind[] {
  if (step.do === 'skew') return step.beyond ? ['clock-skew', 'clock-beyond-bound'] : [];
  if (step.do === 'crash') return [/^(T|W\d+\.)\d+$/.test(step.node) ? 'client-crash' : 'server-crash'];
  const kinds: Partial<Record<Step['do'], readonly FaultKind[]>> = {
    drop: ['lost-request', 'lost-reply'],
    timeout: ['delay'],
    duplicate: ['duplicate'],
    expire: ['lease-expiry'],
    tick: ['stall'],
    disturb: ['disturbance'],
  };
  return kinds[step.do] ?? [];
}

export interface SearchOptions {
  /** In steps, never time, so that the result is the same on every machine. */
  readonly budget: number;
  /** Faults to leave out, even if the saved steps have them. */
  readonly avoided: readonly FaultKind[];
}

export interface SearchResult {
  readonly schedules: number;
  /** The first run with a violation or, failing that, the first that could not be judged. */
  readonly found?: TracedRun;
  /** Requests that the steps name, and that no guided schedule sent. */
  readonly unsent: readonly string[];
  /** Requests in whose place the model sent one that the steps do not name. */
  readonly replaced: ReadonlySet<string>;
}

/** Looks for a failing schedule of a setup, with the kinds of fault in some saved steps: by turns near them and anywhere. */
export function searchSchedules(setup: Setup, saved: readonly Step[], options: SearchOptions): SearchResult {
  const steps = saved.filter((step) => !kindsOf(step).some((kind) => options.avoided.includes(kind)));
  const fresh = new FreshSchedules([...new Set<FaultKind>(['reordering', ...steps.flatMap(kindsOf)])]);
  const random = new Random('other schedules');
  const unsent = new Set(steps.flatMap((step) => ('request' in step ? step.request : [])));
  let first: Guided | undefined;
  let found: TracedRun | undefined;
  let [schedules, spent] = [0, 0];
  let trace = new Trace();

  function trySchedule(): TracedRun | undefined {
    if (schedules % 2 === 0) {
      const tried = fresh.next(setup);
      spent += tried.cost;
      return tried.steps && replay(setup, tried.steps);
    }
    trace = new Trace();
    const guided = (world: World): Guided => {
      const strategy = new Guided(world, steps, first ? random : 'renamed');
      first ??= strategy;
      return strategy;
    };
    return drive(setup, guided, { trace });
  }

  const ending = watch(() => {
    while (spent < options.budget && found?.verdict !== 'fail') {
      schedules++;
      const run = trySchedule();
      spent += STEPS_PER_RUN + (run ? run.entries.length + run.auditEntries.length : 0);
      for (const { message } of run?.entries ?? []) if (message) unsent.delete(message.request.type);
      if (run?.verdict === 'fail' || (run?.verdict === 'inconclusive' && !found)) found = run;
    }
  });
  return {
    schedules,
    found: ending instanceof Hang ? hungRun(setup, trace, ending) : found,
    unsent: [...unsent],
    replaced: first?.replaced ?? new Set(),
  };
}
