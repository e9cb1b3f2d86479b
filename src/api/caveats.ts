import type { FaultBudget } from '../explore/meaning/budget';
import type { Survey } from '../explore/survey';
import type { Scenario } from '../run/scenario';
import { faultsAssumedAway, possibleFaults } from '../run/scope';
import type { Basis } from '../support/basis';
import { ignoredSettings } from '../sweep/evidence';
import { unstruck } from './untested';

/** Caveats say what a pass rests on and what it leaves out, a sentence each. They change no verdict. */

export function boundsOf({ bounds }: Basis): string[] {
  return bounds.toSorted().map((clause) => `Bound: ${clause}.`);
}

function caveatsOf(scenario: Scenario, basis: Basis): string[] {
  const { provisos, leftOut, leads } = basis;
  const { model, level, settings } = scenario;
  const ignored = ignoredSettings(scenario).filter((name) => Object.hasOwn(settings, name));
  return [
    ...leads.toSorted().map((name) => `Broken, though no client saw harm: the base model's invariant ${name}.`),
    ...provisos.toSorted().map((clause) => `Less than ${level}: ${clause}.`),
    ...boundsOf(basis),
    ...leftOut
      .toSorted()
      .map((name) => `Not checked: a workload's invariant, ${name}, which does not apply at ${level}.`),
    ...ignored.map((name) => `Ignored: --set ${name}, which has no effect here.`),
    ...(model.assumptions ?? []).map((sentence) => `Assumed: ${sentence}`),
  ];
}

const MORE_FAULTS = 'Not tried: losses, duplicates and crashes, which --faults swarm adds.';

export function caveatsOfSeeds(scenario: Scenario, basis: Basis): string[] {
  const possible = possibleFaults(scenario);
  const listed = (label: string, kinds: readonly string[]): string[] =>
    kinds.length > 0 ? [`${label}: ${kinds.join(', ')}.`] : [];
  const spared = possible.length === 0 ? [] : faultsAssumedAway(scenario);
  return [
    ...(scenario.faults.name === 'maelstrom' ? [MORE_FAULTS] : []),
    ...listed('Faults that never struck', unstruck(possible, basis)),
    ...listed('Faults assumed away', spared),
    ...caveatsOf(scenario, basis),
  ];
}

export const SAME_ELSEWHERE =
  'Assumed: Every machine had the same data files, environment and program, which no fingerprint covers.';

export function caveatsOfSearch(
  scenario: Scenario,
  { basis, clocks }: Survey,
  { crashes, drops }: FaultBudget,
): string[] {
  // A search of machines makes real runs, and so assumes nothing of its own.
  if (scenario.model.programs) return caveatsOf(scenario, basis);
  const invariants = [scenario.model, ...scenario.workloads].flatMap(
    (owner) => owner.invariants?.map(({ name }) => name) ?? [],
  );
  const sampled = [
    'no step depends on state that the search cannot see',
    'a `retry` body leaves nothing behind',
    ...(invariants.some((name) => basis.checked.includes(name))
      ? ['no invariant depends on the order of two begins, or of two acknowledgements']
      : []),
  ];
  return [
    ...(clocks
      ? [`Bound: each clock is right, or off by ${clocks.bound} ms, for a whole run; none is in between or jumps.`]
      : []),
    ...(crashes > 0 && drops === 0
      ? ['Bound: a request to a server that is down waits for the restart, and does not time out.']
      : []),
    ...caveatsOf(scenario, basis),
    `Tested only on samples: ${sampled.join('; ')}.`,
  ];
}
