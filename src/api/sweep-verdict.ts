import { misspellingsOf } from '../load/misspellings';
import type { Scenario } from '../run/scenario';
import { watchInput } from '../run/watchdog/watchdog';
import { simulate } from '../simulate/seed';
import type { Basis } from '../support/basis';
import { FAIL, type Judgement, judge, PASS, unknown } from '../support/verdict';
import { plural } from '../support/words';
import { type Handling, traceSeed } from '../sweep/investigate';
import { type Finding, findingsOf, probeCounts, sampleSetups, type Totals, totalsOf } from '../sweep/summary';
import { type Cause, showError, type Tally } from '../sweep/tally';
import { caveatsOfSeeds } from './caveats';
import { idleCode, idleForcedFaults } from './untested';

/** Servers may come and go with the settings, so several seeds' are looked at. */
const DEPLOYED = { setups: 20, transactions: 5_000 };

export interface SweepVerdict extends Judgement {
  /** Missing if another release ran the seeds. */
  readonly level: Scenario['level'] | undefined;
  /** The name of the fault profile. */
  readonly faults: string | undefined;
  readonly totals: Totals;
  readonly basis: Basis;
  readonly caveats: readonly string[];
  readonly findings: readonly Finding[];
  /** Failures under another release that the same seed does not show here. */
  readonly unreproduced: readonly (Cause & { readonly cause: string; readonly message: string })[];
}

export interface Demands extends Handling {
  readonly requireProbes?: boolean | undefined;
  /** Why seeds are missing. */
  readonly shortfall?: string | undefined;
  /** Whether seeds may give other runs here than they did for the tally. */
  readonly isOfOtherRelease?: boolean;
}

/** The verdict on a tally, wherever its seeds ran. One failure of each cause is run again and shrunk. */
export function judgeSweep(scenario: Scenario | undefined, tally: Tally, demands: Demands = {}): SweepVerdict {
  const { requireProbes, shortfall, isOfOtherRelease } = demands;
  const causes = Object.entries(tally.causes);
  const shown = causes.filter(
    ([cause, { seed }]) => scenario && (!isOfOtherRelease || traceSeed(scenario, seed).violation?.property === cause),
  );
  const here = isOfOtherRelease ? { ...tally, causes: Object.fromEntries(shown), error: undefined } : tally;
  const findings = scenario ? findingsOf(scenario, here, demands) : [];
  const swept = isOfOtherRelease ? undefined : scenario;
  const probes = swept ? watchInput(() => probeCounts(swept, tally)) : tally.probes;
  const unreached = Object.keys(probes)
    .filter((probe) => probes[probe] === 0)
    .map((probe) => `the probe "${probe}" was never reached`);
  const isRequired = requireProbes && causes.length === 0 && tally.seeds > 0;
  const reasons = [
    ...(shortfall ? [shortfall] : []),
    ...(swept ? whyInconclusive(swept, tally) : []),
    ...(isRequired ? unreached : []),
  ];
  return {
    ...judge([causes.length > 0 ? FAIL : PASS, ...reasons.map(unknown)], isRequired ? [] : unreached),
    level: swept?.level,
    faults: swept?.faults.name,
    totals: totalsOf(tally, probes),
    basis: tally.basis,
    caveats: swept ? caveatsOfSeeds(swept, tally.basis) : [],
    findings,
    unreproduced: causes
      .filter((each) => !shown.includes(each))
      .map(([cause, { seed, count }]) => {
        const message = `Seed ${seed} broke ${cause} under another release of percolab. It does not show here, so there is no case.`;
        return { cause, seed, count, message };
      }),
  };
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
    reasons.push(
      `${plural(inconclusive, 'seed')} could not be judged${why ? `, the first being ${firstInconclusive}: ${why}` : ''}`,
    );
  }
  // A failure needs no evidence of work, and a shard that had no seeds to run claims nothing.
  if (seeds === 0 || Object.keys(causes).length > 0) return reasons;
  return [
    ...reasons,
    ...idleCode(scenario, rules, committedWriters > 0, basis),
    ...idleForcedFaults(scenario, basis, setups),
  ];
}
