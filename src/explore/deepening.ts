import type { Settings } from '../model/settings';
import type { Scenario } from '../run/scenario';
import { faultsAssumedAway, possibleFaults } from '../run/scope';
import type { FaultBudget } from './meaning/budget';
import { BUDGETED, type Completed, type Findings } from './survey';
import { variationsOf } from './variations';

/** The most faults that deepening adds to a run. */
const MOST_FAULTS = 6;
/** Each fault after the first multiplies a track's weight by this. */
const FAULT_WEIGHT = 4;
const VARIATION_WEIGHT = 8;

/** The search of a scenario's setups, in their order, under one variation and one budget. Each round resumes it. */
export interface Track extends Partial<Pick<Findings, 'next' | 'covered'>> {
  readonly variation: Settings;
  readonly faults?: FaultBudget;
  /** Divides the states that the track gets in each round. */
  readonly weight: number;
}

/** Every budget under every variation. A count of faults that is `given` stays as it is. */
export function deepeningTracks(scenario: Scenario, given: Partial<FaultBudget>, vary = false): Track[] {
  const budgets = budgetsOf(scenario, given);
  const changes = new Map<string, number>();
  const weighed = (variation: Settings): Track => {
    // Further values of the same settings seldom show more, and can be hundreds.
    const names = Object.keys(variation).join();
    const count = (changes.get(names) ?? 0) + 1;
    changes.set(names, count);
    return { variation, weight: VARIATION_WEIGHT * count ** 2 };
  };
  const variations = [...countsOfTransactions(scenario), ...variationsOf(scenario, !vary).slice(1).map(weighed)];
  return variations.flatMap(({ variation, weight }) =>
    budgets.map(({ faults, added }) => ({
      variation,
      faults,
      weight: weight * FAULT_WEIGHT ** Math.max(0, added - 1),
    })),
  );
}

/** A workload's samples all have the same count of transactions, so other counts need tracks of their own. */
function countsOfTransactions({ transactions, workloads, settings }: Scenario): Track[] {
  const usual = { variation: {}, weight: 1 };
  if (transactions || workloads.length !== 1 || settings.transactions !== undefined) return [usual];
  return [
    { variation: { transactions: 1 }, weight: 1 },
    usual,
    { variation: { transactions: 3 }, weight: FAULT_WEIGHT },
  ];
}

/** Fewest faults first. Only the kinds that a sweep would inject are raised, since a correct model may fail by others. */
function budgetsOf(scenario: Scenario, given: Partial<FaultBudget>): { faults: FaultBudget; added: number }[] {
  const possible = possibleFaults(scenario);
  // Machines also list as assumed away the faults that cannot befall them.
  const barred = faultsAssumedAway(scenario).filter((kind) => !scenario.model.programs || kind === 'server-crash');
  let budgets = [{ faults: { crashes: 0, drops: 0, duplicates: 0 }, added: 0 }];
  for (const [name, kinds] of BUDGETED) {
    const isRaised =
      given[name] === undefined &&
      kinds.some((kind) => possible.includes(kind)) &&
      !kinds.some((kind) => barred.includes(kind));
    budgets = budgets.flatMap(({ faults, added }) =>
      Array.from({ length: isRaised ? MOST_FAULTS - added + 1 : 1 }, (_, count) => ({
        faults: { ...faults, [name]: given[name] ?? count },
        added: added + count,
      })),
    );
  }
  return budgets.reverse().sort((a, b) => a.added - b.added);
}

/** What the tracks have covered, but for bounds that lie within others. The largest workloads come first. */
export function completedBy(tracks: readonly Track[]): Completed[] {
  const begun = tracks.filter(({ covered }) => covered).sort((a, b) => b.covered!.families - a.covered!.families);
  const isWithin = (inner: Track, outer: Track): boolean =>
    inner !== outer &&
    inner.variation === outer.variation &&
    inner.covered!.families <= outer.covered!.families &&
    BUDGETED.every(([name]) => inner.faults![name] <= outer.faults![name]);
  const rows = new Map<string, Completed>();
  for (const { covered, faults, variation } of begun.filter((track) => !begun.some((each) => isWithin(track, each)))) {
    const bounds = { workloads: covered!.size, ...faults! };
    const name = JSON.stringify(bounds);
    rows.set(name, { ...bounds, variations: [...(rows.get(name)?.variations ?? []), variation] });
  }
  return [...rows.values()];
}
