import { InputError } from '../kernel/input-error';
import type { FaultProfile } from '../scenario/faults';
import type { Workload } from '../scenario/workload';
import { flawOf, type Kind } from './shapes';

/** @internal */
export function checked<Definition>(kind: Kind, definition: Definition): Definition {
  const flaw = flawOf(kind, definition);
  if (flaw) throw new InputError(`not a ${kind}: ${flaw}`);
  return definition;
}

/** Types a workload, and refuses one with a missing or misspelt field. */
export function defineWorkload(workload: Workload): Workload {
  return checked('workload', workload);
}

/** Types a fault profile, and refuses one with a misspelt field or fault. */
export function defineFaultProfile(profile: FaultProfile): FaultProfile {
  return checked('fault profile', profile);
}
