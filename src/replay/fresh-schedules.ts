import type { Step } from '../kernel/steps';
import { Trace } from '../kernel/trace';
import type { FaultKind, FaultProfile } from '../model/faults';
import { unlessOutOfReach } from '../run/reach';
import type { Setup } from '../run/scenario';
import { simulateSetup } from '../simulate/simulate';

/** Late messages and early expiries open most windows, and leave the shortest stories. */
const GENTLE_FAULTS: readonly FaultKind[] = ['delay', 'reordering', 'lease-expiry'];
/** A model may assume these away, and they then strike only if a profile forces them. */
const FORCED_FAULTS: readonly FaultKind[] = ['duplicate', 'clock-beyond-bound'];

/** Looks for failing schedules of a setup from scratch, for when the old one does not survive an edit. */
export class FreshSchedules {
  private readonly profile: FaultProfile;
  /** Never reset, so that a second search of a setup tries new seeds. */
  private seed = 0;

  /** Only `faults` are tried, and partitions only `amongPeers`: elsewhere a few lost messages do the same. */
  constructor(faults: readonly FaultKind[], amongPeers = false) {
    const always = faults.filter(
      (fault) => GENTLE_FAULTS.includes(fault) || (FORCED_FAULTS.includes(fault) && !amongPeers),
    );
    const sometimes = faults.filter((fault) => !always.includes(fault) && (amongPeers || !fault.endsWith('partition')));
    this.profile = { name: 'again', summary: 'the faults of the failing run', always, sometimes };
  }

  /** Tries one schedule. Gives its cost in steps and, unless it passed, those steps. */
  next(setup: Setup): { cost: number; steps?: Step[] } {
    const run = unlessOutOfReach(() => simulateSetup(setup, this.profile, ++this.seed));
    if (run === undefined || run.verdict === 'pass') return { cost: run?.steps ?? 0 };
    const trace = new Trace();
    simulateSetup(setup, this.profile, this.seed, { trace });
    // It is run once more to be judged.
    return { cost: 3 * run.steps, steps: trace.steps() };
  }
}
