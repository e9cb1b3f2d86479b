import type { RequestOf, Server, Version } from '../../../src/modelling';
import { describeRow, describeStore } from '../describe';
import { DONE, type StoreProtocol } from '../messages';
import type { Placement, Row, Store, Volatile } from '../types';
import { detectDeadlock, endWaits, waitForLock } from './lock-waits';
import { syncMaxTs } from './max-ts';
import { merge, scheduleMerge } from './merges';
import { checkRoute, placementOf, split } from './regions';
import { dropUnreplicated, replicated, submit } from './replication';

/**
 * A store stands for a group of replicas. A majority holds its durable state, and only the leader its volatile state.
 */

/** Initial data is committed just below the oracle's first timestamp. */
export const FIRST_TIMESTAMP = 3;

function handle(store: Store, request: RequestOf<StoreProtocol>): unknown {
  if ('keys' in request) scheduleMerge(store);
  switch (request.type) {
    case 'get':
    case 'scan':
      return checkRoute(store, request) ?? store.rules.read(store, request);
    case 'lock_wait':
      return checkRoute(store, request) ?? waitForLock(store, request);
    case 'detect_deadlock':
      return detectDeadlock(store, request.waiter, request.holder);
    case 'clean_up_wait':
      delete store.volatile.waitsFor[request.waiter];
      return DONE;
    case 'replicate':
      replicated(store, request.key);
      return DONE;
    case 'wait_timeout':
      endWaits(store, request.key);
      return DONE;
    case 'sync_max_ts':
      syncMaxTs(store, request);
      return DONE;
    case 'merge_regions':
      store.volatile.isMergeScheduled = false;
      merge(store);
      return DONE;
    default:
      return checkRoute(store, request) ?? submit(store, request);
  }
}

function volatile(): Volatile {
  return {
    maxTs: 0,
    isMaxTsSynced: true,
    proposals: [],
    queue: [],
    waitTimers: [],
    waitsFor: {},
    isMergeScheduled: false,
  };
}

function takeOffice(store: Store): void {
  for (const key of placementOf(store).keys) if (store.peek(key).lock?.unreplicated) store.row(key).lock = null;
  store.rules.resyncMaxTs(store);
}

function changeLeader(store: Store): void {
  store.durable.term++;
  dropUnreplicated(store);
  for (const key of store.volatile.waitTimers) endWaits(store, key);
  store.volatile = volatile();
  takeOffice(store);
}

function disturb(store: Store, fault: string): void {
  if (fault === 'region-split') split(store);
  else if (fault === 'region-merge') merge(store);
  else changeLeader(store);
}

export function storeServer(
  { address, keys, routes }: Placement,
  initial: ReadonlyMap<string, Version>,
  mayMerge: boolean,
): Server<Store, RequestOf<StoreProtocol>> {
  const rows = new Map<string, Row>();
  for (const key of keys) {
    const version = initial.get(key);
    const ts = FIRST_TIMESTAMP - 1;
    rows.set(key, { lock: null, writes: version ? [{ ts, startTs: ts - 1, kind: 'put', version }] : [] });
  }
  const reshapings = mayMerge ? ['region-split', 'region-merge'] : ['region-split'];
  return {
    name: address,
    role: 'store',
    rows,
    durable: {
      term: 0,
      regions: routes.regions.map((region) => ({ ...region })),
      merges: 0,
      lockFloor: 0,
      safePoint: 0,
    },
    volatile,
    handle,
    recover: takeOffice,
    faults: ['leader-change', ...(keys.length > 1 ? reshapings : [])],
    disturb,
    describeRow,
    describe: describeStore,
  };
}
