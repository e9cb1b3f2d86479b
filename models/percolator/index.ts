import {
  type Address,
  type Blueprint,
  type Deployment,
  defineModel,
  type Model,
  type RequestOf,
  type Server,
  splitKeys,
} from '../../src/modelling';
import { BATCHER, batcherServer } from './batcher';
import { describe, describeRow, notation } from './describe';
import { invariants } from './invariants';
import { lockService } from './lock-service';
import { ORACLE, oracleServer, reelection } from './oracle';
import { probes } from './probes';
import { type PercolatorRules, rules } from './rules';
import { begin } from './transaction';
import type { Cluster, Row, Tablet, TabletProtocol } from './types';

function handle(tablet: Tablet, request: RequestOf<TabletProtocol>): unknown {
  return tablet.rules.handleTabletRequest(tablet, request);
}

function deploy({ settings, keys, initial }: Blueprint<PercolatorRules>): Deployment<PercolatorRules, Cluster> {
  const firstTimestamp = Number(settings.firstTimestamp);
  const [startTs, commitTs] = [firstTimestamp - 2, firstTimestamp - 1];
  const tablets = splitKeys(keys, Number(settings.tablets)).map((range, index) => ({
    address: `tablet-${index + 1}` as Address<TabletProtocol>,
    keys: range,
  }));
  const owners = new Map<string, Address<TabletProtocol>>();
  const servers: Server[] = [oracleServer(firstTimestamp, settings.reelection === 'on'), lockService];
  if (settings.batching === 'on') servers.push(batcherServer);
  for (const { address, keys } of tablets) {
    const rows = new Map<string, Row>();
    for (const key of keys) {
      const version = initial.get(key);
      owners.set(key, address);
      rows.set(key, {
        data: version ? [{ startTs, version }] : [],
        lock: null,
        write: version ? [{ commitTs, startTs }] : [],
      });
    }
    const server: Server<Tablet, RequestOf<TabletProtocol>> = {
      name: address,
      role: 'tablet',
      rows,
      handle,
      describeRow,
    };
    servers.push(server);
  }
  const cluster: Cluster = {
    tablets,
    timestamps: settings.batching === 'on' ? BATCHER : ORACLE,
    oracleRange: Number(settings.oracleRange),
    lockTtl: Number(settings.lockTtl),
    tabletOf: (key) => owners.get(key) ?? unknownKey(key),
  };
  return { cluster, servers };
}

function unknownKey(key: string): never {
  throw new Error(`no tablet holds the key ${JSON.stringify(key)}`);
}

export const percolator: Model<PercolatorRules, Cluster> = defineModel<PercolatorRules, Cluster>({
  name: 'percolator',
  summary: 'the protocol of Peng and Dabek (OSDI 2010)',
  promise: 'strong-snapshot-isolation',
  assumesAway: ['duplicate'],
  assumptions: [
    'A request arrives at most once: with no rollback records, a repeated prewrite revives a rolled-back transaction.',
    "The oracle's lease ends for its holder before the standby sees it end.",
  ],
  rules,
  settings: [
    {
      name: 'lockTtl',
      summary: "milliseconds until a lock's wall time is too old",
      default: 200,
      range: [1, 3_600_000],
      draw: (random) => random.pick([100, 200, 400]),
    },
    {
      name: 'oracleRange',
      summary: 'timestamps that the oracle persists at a time',
      default: 100,
      range: [1, 1_000_000],
      draw: (random) => random.pick([1, 4, 100, 100]),
    },
    {
      name: 'batching',
      summary: 'whether clients share one outstanding call to the oracle',
      default: 'off',
      choices: ['off', 'on'],
      draw: (random) => (random.chance(0.15) ? 'on' : 'off'),
    },
    { name: 'firstTimestamp', summary: 'initial data lies just below it', default: 3, range: [2, 1_000_000] },
    reelection,
  ],
  probes,
  invariants,
  idleRequests: ['refresh'],
  deploy,
  begin,
  describe,
  notation,
});
