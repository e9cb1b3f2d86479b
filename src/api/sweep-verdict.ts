import { misspellingsOf } from '../load/misspellings';
import type { Scenario } from '../run/scenario';
import { simulate } from '../simulate/seed';
import { FAIL, type Judgement, judge, PASS, unknown } from '../support/verdict';
import { plural } from '../support/words';
import { sampleSetups } from '../sweep/summary';
import { hasFailure, showError, type Tally } from '../sweep/tally';
import { idleCode, idleForcedFaults } from './untested';

/** Servers may come and go with the settings, so the deployments of several seeds are looked at. */
const DEPLOYED = { setups: 20, transactions: 5_000 };

/** `scenario` is missing if another release ran the seeds. The tally's `probes` include those that no seed reached. */
export function judgeSweep(
  scenario: Scenario | undefined,
  tally: Tally,
  { shortfall, requireProbes }: { readonly shortfall?: string; readonly requireProbes?: boolean },
): Judgement {
  const unreached = Object.keys(tally.probes)
    .filter((probe) => tally.probes[probe] === 0)
    .map((probe) => `the probe "${probe}" was never reached`);
  const isRequired = requireProbes && !hasFailure(tally) && tally.seeds > 0;
  const reasons = [
    ...(shortfall ? [shortfall] : []),
    ...(scenario ? whyInconclusive(scenario, tally) : []),
    ...(isRequired ? unreached : []),
  ];
  return judge([hasFailure(tally) ? FAIL : PASS, ...reasons.map(unknown)], isRequired ? [] : unreached);
}

export function whyInconclusive(scenario: Scenario, tally: Tally): string[] {
  const { seeds, causes, stopped, inconclusive, firstInconclusive, rules, committedWriters, basis, error } = tally;
  // A sweep that stopped at an error may have met a loop, which must not be entered again.
  const mayHang = stopped && ('model-error' in causes || error !== undefined);
  const setups = mayHang ? [] : sampleSetups(scenario, DEPLOYED, tally);
  const reasons = misspellingsOf(scenario.model, setups);
  if (error) reasons.push(`the sweep ended early: ${showError(error)}`);
  if (inconclusive > 0) {
    const why = firstInconclusive === undefined ? undefined : simulate(scenario, firstInconclusive).reason;
    const first = why ? `, the first being ${firstInconclusive}: ${why}` : '';
    reasons.push(`${plural(inconclusive, 'seed')} could not be judged${first}`);
  }
  // A failure needs no evidence of work, and a shard that had no seeds to run claims nothing.
  if (seeds > 0 && !hasFailure(tally))
    reasons.push(
      ...idleCode(scenario, rules, committedWriters > 0, basis),
      ...idleForcedFaults(scenario, basis, setups),
    );
  return reasons;
}
