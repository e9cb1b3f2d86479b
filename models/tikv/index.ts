import { type Blueprint, type Deployment, defineModel, type Model, splitKeys } from '../../src/modelling';
import { oracleServer } from '../percolator/oracle';
import { runCollector } from './client/collector';
import { begin } from './client/transaction';
import { describe } from './describe';
import { checkRecordsAgree } from './invariants';
import { styleOf, stylesOf } from './modes';
import { probes } from './probes';
import { rules, type TikvRules } from './rules';
import { settings } from './settings';
import { FIRST_TIMESTAMP, storeServer } from './store/server';
import type { Cluster, Placement } from './types';

function deploy({ settings, keys, initial }: Blueprint<TikvRules>): Deployment<TikvRules, Cluster> {
  const styles = stylesOf(settings);
  const stores = splitKeys(keys, Number(settings.tablets)).map(
    (range, index): Placement => ({
      address: `store-${index + 1}`,
      keys: range,
      routes: { leader: 0, regions: [{ first: range[0], version: 0 }] },
    }),
  );
  const homes = new Map(stores.flatMap((store) => store.keys.map((key) => [key, store])));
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
    tracksMaxTs: styles.some(({ commit }) => commit !== 'two-phase'),
    storeOf: (key) => homes.get(key) ?? unknownKey(key),
    styleOf: (transaction) => styleOf(styles, transaction),
  };
  return {
    cluster,
    servers: [oracleServer(FIRST_TIMESTAMP), ...stores.map((store) => storeServer(store, initial))],
    jobs: cluster.gcInterval > 0 ? [{ name: 'collector', run: runCollector }] : [],
  };
}

function unknownKey(key: string): never {
  throw new Error(`no store holds the key ${JSON.stringify(key)}`);
}

export const tikv: Model<TikvRules, Cluster> = defineModel<TikvRules, Cluster>({
  name: 'tikv',
  summary: "TiKV's protocol: optimistic and pessimistic transactions, async and one-phase commit, garbage collection",
  promise: 'strong-snapshot-isolation',
  lockingReads: true,
  assumptions: [
    "Raft keeps its contract: an acknowledged write survives, and only a region's current leader serves it.",
    "The oracle's lease ends for its holder before the standby sees it end.",
  ],
  rules,
  settings,
  probes,
  invariants: [{ name: 'records-agree', check: checkRecordsAgree }],
  idleRequests: ['txn_heart_beat'],
  kindOf: (transaction, settings) => Object.values(styleOf(stylesOf(settings), transaction)).join(' '),
  deploy,
  begin,
  describe,
});
