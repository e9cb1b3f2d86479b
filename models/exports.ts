/** What the package exports of its models, for variants to build on. */
export { cockroachdb } from './cockroachdb';
export * as Cockroachdb from './cockroachdb/exports';
export { megastore } from './megastore';
export * as Megastore from './megastore/exports';
export { omid } from './omid';
export * as Omid from './omid/exports';
export { percolator } from './percolator';
export * as Percolator from './percolator/exports';
export { type Observation, type Observer, type Pipeline, withObservers } from './percolator/observers';
export { spanner } from './spanner';
export * as Spanner from './spanner/exports';
export { tikv } from './tikv';
export * as Tikv from './tikv/exports';
export { twoPhaseCommit } from './two-phase-commit';
export * as TwoPhaseCommit from './two-phase-commit/exports';
