import { type Blueprint, type Deployment, defineModel, type Model, splitKeys } from '../../src/modelling';
import { oracleServer } from '../percolator/oracle';
import { runCollector } from './client/collector';
import { begin } from './client/transaction';
import { describe, notation } from './describe';
import { invariants } from './invariants';
import { styleOf, stylesOf } from './modes';
import { probes } from './probes';
import { registryServer } from './registry';
import { rules, type TikvRules } from './rules';
import { settings } from './settings';
import { firstRegions } from './store/regions';
import { FIRST_TIMESTAMP, storeServer } from './store/server';
import type { Cluster, Placement } from './types';

/** Where regions merge, a store starts with up to this many. */
const REGIONS_TO_MERGE = 4;

function deploy({ settings, keys, initial }: Blueprint<TikvRules>): Deployment<TikvRules, Cluster> {
  const styles = stylesOf(settings);
  const mergeInterval = Number(settings.mergeInterval);
  const stores = splitKeys(keys, Number(settings.tablets)).map(
    (range, index): Placement => ({
      address: `store-${index + 1}`,
      keys: range,
      routes: { leader: 0, regions: firstRegions(range, mergeInterval > 0 ? REGIONS_TO_MERGE : 1) },
    }),
  );
  const homes = new Map(stores.flatMap((store) => store.keys.map((key) => [key, store])));
  const guards = settings.unlockedKeys === 'on' ? guardsOf(keys) : undefined;
  const cluster: Cluster = {
    keys,
    stores,
    oracleRange: Number(settings.oracleRange),
    lockTtl: Number(settings.lockTtl),
    heartbeats: settings.heartbeats === 'on',
    lockWait: Number(settings.lockWait),
    replication: Number(settings.replication),
    resends: Number(settings.resends),
    commitWindow: Number(settings.commitWindow),
    gcInterval: Number(settings.gcInterval),
    gcBatch: Number(settings.gcBatch),
    fairLocking: settings.fairLocking === 'on',
    advancingReads: settings.advancingReads === 'on',
    latestReads: settings.latestReads === 'on',
    mergeInterval,
    rollsBackOnePhase: settings.onePhaseCleanup !== 'upstream',
    hasUpstreamResolver: settings.resolver === 'upstream',
    hasUpstreamCollection: settings.collection === 'upstream' && Number(settings.gcInterval) > 0,
    tracksMaxTs: styles.some(({ commit }) => commit !== 'two-phase'),
    storeOf: (key) => homes.get(key) ?? unknownKey(key),
    styleOf: (transaction) => styleOf(styles, transaction),
    guardOf: (key) => guards?.get(key),
  };
  return {
    cluster,
    servers: [
      oracleServer(FIRST_TIMESTAMP, settings.reelection === 'on'),
      ...stores.map((store) => storeServer(store, initial, mergeInterval > 0)),
      ...(cluster.hasUpstreamCollection ? [registryServer()] : []),
    ],
    jobs: cluster.gcInterval > 0 ? [{ name: 'collector', run: runCollector }] : [],
  };
}

/** The second half of the keys stand for index entries, and the first half for their rows. */
function guardsOf(keys: readonly string[]): Map<string, string> {
  return new Map(keys.slice(Math.ceil(keys.length / 2)).map((entry, index) => [entry, keys[index]]));
}

function unknownKey(key: string): never {
  throw new Error(`no store holds the key ${JSON.stringify(key)}`);
}

export const tikv: Model<TikvRules, Cluster> = defineModel<TikvRules, Cluster>({
  name: 'tikv',
  summary: "TiKV's protocol: optimistic and pessimistic transactions, async and one-phase commit, garbage collection",
  promise: 'strong-snapshot-isolation',
  lockingReads: true,
  ordersCommits: true,
  assumptions: [
    "Raft keeps its contract: an acknowledged write survives, and only a region's current leader serves it.",
    "The oracle's lease ends for its holder before the standby sees it end.",
    "The commit window is counted in timestamps, so waiting never ends it, as it ends TiKV's. This rule is ours.",
  ],
  rules,
  settings,
  probes,
  invariants,
  idleRequests: ['txn_heart_beat'],
  kindOf: (transaction, settings) => Object.values(styleOf(stylesOf(settings), transaction)).join(' '),
  deploy,
  begin,
  describe,
  notation,
});
