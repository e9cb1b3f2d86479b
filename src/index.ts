/** The public API. docs/api.md describes it; once released, every name here has to keep working. */
export { percolator } from '../models/percolator';
export { type Observation, type Observer, type Pipeline, withObservers } from '../models/percolator/observers';
export type { PercolatorRules } from '../models/percolator/rules';
export type * as Percolator from '../models/percolator/types';
export { twoPhaseCommit } from '../models/two-phase-commit';
export { bank } from '../sims/workloads/bank';
export { counters } from '../sims/workloads/counters';
export { doctors } from '../sims/workloads/doctors';
export { indexing } from '../sims/workloads/indexing';
export { listAppend } from '../sims/workloads/list-append';
export { registers } from '../sims/workloads/registers';
export { explore } from './api/explore';
export { check, replay } from './api/recorded';
export { run, sweep } from './api/simulate';
export type * from './api/types';
export * from './modelling';
export { defineFaultProfile, defineWorkload } from './project/define';
export * from './scripting';
