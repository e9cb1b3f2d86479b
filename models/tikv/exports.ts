/** The namespace `Tikv`: the types and helpers that the rules use, so that a variant can rewrite any of them. */
export {
  CLEARED,
  type Grant,
  ORACLE,
  type Oracle,
  type OracleProtocol,
  type Replica,
  requestTimestamps,
} from '../percolator/oracle';
export type { Keys } from './client/commit';
export type { Attempt, Failure, Locked, Statement } from './client/locking';
export { knownFate } from './client/outcomes';
export type { PrewriteResult } from './client/prewrite';
export type { Found } from './client/read';
export type { Resolution } from './client/resolver';
export * from './client/routing';
export { asyncCommitTs } from './commands/check-secondary-locks';
export * from './messages';
export type { Style } from './modes';
export { type RegistryProtocol, tellRegistry } from './registry';
export type { TikvRules as Rules } from './rules';
export { type Draft, spliceRecords } from './store/draft';
export { raiseMaxTs } from './store/max-ts';
export * from './store/records';
export { placementOf, regionOf } from './store/regions';
export type * from './types';
