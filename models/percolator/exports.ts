/** The namespace `Percolator`: the types and helpers that the rules use, so that a variant can rewrite any of them. */
export * from './columns';
export { LOCK_SERVICE, type LockServiceProtocol } from './lock-service';
export type { NotificationProtocol, ObservedCluster, ObservedRow, ObservedTablet, Worker } from './observers/types';
export {
  CLEARED,
  type Grant,
  ORACLE,
  type Oracle,
  type OracleProtocol,
  type Replica,
  requestTimestamps,
} from './oracle';
export type { PercolatorRules as Rules } from './rules';
export type * from './types';
