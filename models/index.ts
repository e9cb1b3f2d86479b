import type { Machine, Model } from '../src/modelling';
import { twoPhaseAbstract } from './two-phase-abstract';

/** A command needs one model at most, and loading them all would be a third of its start-up. */
class CatalogueEntry {
  constructor(
    readonly name: string,
    private readonly loadModel: () => Model,
    private readonly loadBugs: () => readonly Model[],
    /** For a bug whose rule runs only under a certain workload, the name of that workload. It becomes the default. */
    readonly workloadOfBug: (bug: string) => string | undefined = () => undefined,
  ) {}

  get model(): Model {
    return this.loadModel();
  }

  /** Variants of the model that are known to be wrong. */
  get bugs(): readonly Model[] {
    return this.loadBugs();
  }
}

function isObserverBug(bug: string): boolean {
  const { observerBugs } = require('./percolator/observers/bugs') as typeof import('./percolator/observers/bugs');
  return observerBugs.some(({ name }) => name === bug);
}

/** The first is the default. */
export const catalogue: readonly CatalogueEntry[] = [
  new CatalogueEntry(
    'percolator',
    () => (require('./percolator') as typeof import('./percolator')).percolator,
    () => (require('./percolator/bugs') as typeof import('./percolator/bugs')).percolatorBugs,
    (bug) => (isObserverBug(bug) ? 'indexing' : undefined),
  ),
  new CatalogueEntry(
    'tikv',
    () => (require('./tikv') as typeof import('./tikv')).tikv,
    () => (require('./tikv/bugs') as typeof import('./tikv/bugs')).tikvBugs,
  ),
  new CatalogueEntry(
    'two-phase-commit',
    () => (require('./two-phase-commit') as typeof import('./two-phase-commit')).twoPhaseCommit,
    () => (require('./two-phase-commit/bugs') as typeof import('./two-phase-commit/bugs')).twoPhaseCommitBugs,
  ),
  new CatalogueEntry(
    'omid',
    () => (require('./omid') as typeof import('./omid')).omid,
    () => (require('./omid/bugs') as typeof import('./omid/bugs')).omidBugs,
  ),
  new CatalogueEntry(
    'spanner',
    () => (require('./spanner') as typeof import('./spanner')).spanner,
    () => (require('./spanner/bugs') as typeof import('./spanner/bugs')).spannerBugs,
  ),
  new CatalogueEntry(
    'cockroachdb',
    () => (require('./cockroachdb') as typeof import('./cockroachdb')).cockroachdb,
    () => (require('./cockroachdb/bugs') as typeof import('./cockroachdb/bugs')).cockroachdbBugs,
  ),
  new CatalogueEntry(
    'megastore',
    () => (require('./megastore') as typeof import('./megastore')).megastore,
    () => (require('./megastore/bugs') as typeof import('./megastore/bugs')).megastoreBugs,
  ),
];

/** Plain state machines, which only `explore` can run. */
export const machines: readonly Machine[] = [twoPhaseAbstract];
