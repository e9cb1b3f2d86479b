import { type Conclusion, failedWith } from '../check/checklist';
import type { RunHistory } from '../history/run';
import type { Step } from '../kernel/steps';
import { Strategy } from '../kernel/strategy';
import { Trace, type TraceEntry } from '../kernel/trace';
import type { World } from '../kernel/world';
import type { Printed } from '../model/model';
import { AuditTrace } from '../run/audit';
import { blamingTheModel } from '../run/check-run';
import { Execution } from '../run/execution';
import { Journal } from '../run/journal';
import type { Setup } from '../run/scenario';
import { Hang } from '../run/watchdog/watchdog';

/** A run, written down step by step. */
export interface TracedRun extends Conclusion {
  readonly setup: Setup;
  /** Every step executed before the audit, scripted or not. */
  readonly entries: readonly TraceEntry[];
  readonly auditEntries: readonly TraceEntry[];
  readonly history: RunHistory;
  /** The given steps that were not enabled when their turn came. */
  readonly skipped?: readonly Step[];
  /** The end of what an adapter's code printed, or a program wrote to standard error. */
  readonly printed?: Printed | undefined;
}

/** Each sees a world at its start, and after each step other than a decision. */
export interface Watchers {
  readonly trace?: Trace;
  readonly watch?: ((world: World) => void) | undefined;
  /** For the audit's copies of the servers. */
  readonly watchAudit?: ((world: World) => void) | undefined;
}

/** Takes those of some steps that are enabled. */
class Replay extends Strategy {
  private index = 0;

  constructor(
    world: World,
    private readonly steps: readonly Step[],
    private readonly skipped: Step[],
  ) {
    super(world);
  }

  step(): boolean {
    const step = this.steps[this.index++];
    if (step && !this.world.take(step)) this.skipped.push(step);
    return step !== undefined;
  }
}

export function replay(setup: Setup, steps: readonly Step[], watchers?: Watchers): TracedRun {
  const skipped: Step[] = [];
  return { ...drive(setup, (world) => new Replay(world, steps, skipped), watchers), skipped };
}

export function hungRun(
  setup: Setup,
  { entries }: Trace,
  { violation }: Pick<Hang, 'violation'> = new Hang(),
): TracedRun {
  return { setup, entries, auditEntries: [], history: new Journal(setup.initial), ...failedWith(violation) };
}

/** Lets a strategy take steps while it has any, finishes in the fair order, audits and checks. */
export function drive(
  setup: Setup,
  strategyFor: (world: World) => Strategy,
  { trace = new Trace(), watch, watchAudit }: Watchers = {},
): TracedRun {
  const auditTrace = new AuditTrace(watchAudit);
  let history: RunHistory = new Journal(setup.initial);
  let printed: Printed | undefined;
  const conclusion = blamingTheModel(() => {
    const stopListening = setup.model.listen?.();
    try {
      const execution = new Execution(setup, trace);
      history = execution.journal;
      const { world } = execution;
      const strategy = strategyFor(world);
      execution.start();
      world.afterStep = watch && (() => watch(world));
      world.afterStep?.();
      while (strategy.step());
      return execution.conclude(auditTrace);
    } finally {
      printed = stopListening?.();
    }
  });
  return { setup, entries: trace.entries, auditEntries: auditTrace.entries, history, printed, ...conclusion };
}

export function stepsOf(run: Pick<TracedRun, 'entries'>): Step[] {
  return run.entries.map((entry) => entry.step);
}
