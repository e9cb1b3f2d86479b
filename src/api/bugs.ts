import { catalogue } from '../../models';
import { resolveModel, resolveScenario } from '../load/resolve';
import { isInterrupted } from '../support/interruption';
import { judge, PASS, unknown } from '../support/verdict';
import { findingsOf } from '../sweep/summary';
import { sweep } from '../sweep/sweep';
import { publishFailure } from './failures';
import type { Io } from './io';
import type { SeedsRequest } from './seeds';
import { idleRules } from './untested';

export const SEEDS_FOR_A_BUG = { first: 1, last: 200_000 };

export interface HuntRequest extends Omit<SeedsRequest, 'time'> {
  readonly model?: string;
  readonly shrink?: boolean;
}

/** The `bugs` command: sweeps each catalogued bug until the bug shows. A bug's `seeds` include the one that failed. */
export async function huntBugs({ model: name, seeds = SEEDS_FOR_A_BUG, jobs, shrink }: HuntRequest, io: Io) {
  const only = name === undefined ? undefined : resolveModel(name);
  const specs = catalogue
    .filter(({ model }) => (only ?? model) === model)
    .flatMap(({ model, bugs }) => bugs.map((bug) => ({ model: model.name, bug: bug.name })));
  const bugs = [];
  for (const spec of specs) {
    io.progress(spec.bug, bugs.length / specs.length);
    const tally = await sweep(spec, { seeds, jobs, bail: true });
    const scenario = resolveScenario(spec);
    const [finding] = findingsOf(scenario, tally, { shrink });
    if (!finding && tally.seeds > 0)
      for (const reason of idleRules(scenario, tally.rules)) io.warn(`in ${spec.bug}, ${reason}`);
    const failure = finding && publishFailure(finding.run, spec, io, finding.seed).failure;
    bugs.push({ model: spec.model, name: spec.bug, found: finding !== undefined, seeds: tally.seeds, failure });
  }
  if (isInterrupted()) io.warn('the hunt was interrupted');
  // Finding a planted bug is what percolab should do. Missing one means that the seeds ran out.
  const { verdict } = judge(bugs.map(({ found, name }) => (found ? PASS : unknown(`${name} was not found`))));
  return { verdict, bugs };
}
