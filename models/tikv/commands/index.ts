import type { Ask } from '../messages';
import type { Draft } from '../store/draft';
import type { Store } from '../types';

export { checkSecondaryLocks } from './check-secondary-locks';
export * from './check-txn-status';
export * from './commit';
export * from './gc';
export * from './get';
export * from './pessimistic-lock';
export * from './prewrite';
export * from './resolve-lock';
export * from './rollback';
export * from './txn-heart-beat';

/**
 * Called for each command, once it holds its keys' latches. Passes it to its rule, which makes its changes in `draft`,
 * and gives the reply.
 */
export function runCommand(store: Store, draft: Draft, request: Ask): unknown {
  const { rules } = store;
  switch (request.type) {
    case 'prewrite':
      return rules.prewrite(store, draft, request);
    case 'commit':
      return rules.commit(store, draft, request);
    case 'batch_rollback':
      return rules.batchRollback(store, draft, request);
    case 'check_txn_status':
      return rules.checkTxnStatus(store, draft, request);
    case 'check_secondary_locks':
      return rules.checkSecondaryLocks(store, draft, request);
    case 'resolve_lock':
      return rules.resolveLock(store, draft, request);
    case 'txn_heart_beat':
      return rules.txnHeartBeat(store, draft, request);
    case 'acquire_pessimistic_lock':
      return rules.acquirePessimisticLock(store, draft, request);
    case 'pessimistic_rollback':
      return rules.pessimisticRollback(store, draft, request);
    case 'scan_lock':
      return rules.scanLock(store, draft, request);
    case 'gc':
      return rules.gc(store, draft, request);
    default:
      throw new Error(`a store has no command ${JSON.stringify(request.type)}`);
  }
}
