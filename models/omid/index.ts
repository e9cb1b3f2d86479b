import {
  type Blueprint,
  type Deployment,
  defineModel,
  type Model,
  type RequestOf,
  type Server,
  splitKeys,
} from '../../src/modelling';
import { describe, describeCommitTable, describeOracle, describeRow, notation } from './describe';
import { invariants } from './invariants';
import { probes } from './probes';
import { type OmidRules, rules } from './rules';
import { OmidTransaction } from './transaction';
import {
  type Cluster,
  COMMIT_TABLE,
  type CommitTable,
  type CommitTableProtocol,
  ORACLE,
  type Oracle,
  type OracleProtocol,
  type Row,
  type Tablet,
  type TabletProtocol,
} from './types';

function oracleServer({ takeOffice }: OmidRules): Server<Oracle, RequestOf<OracleProtocol>> {
  return {
    name: ORACLE,
    role: 'oracle',
    durable: { lastTs: 0 },
    volatile: ({ lastTs }) => takeOffice(lastTs),
    handle: (oracle, request) => oracle.rules.handleOracleRequest(oracle, request),
    faults: ['oracle-failover'],
    disturb: (oracle) => oracle.rules.failOver(oracle),
    describe: describeOracle,
  };
}

function commitTableServer(): Server<CommitTable, RequestOf<CommitTableProtocol>> {
  return {
    name: COMMIT_TABLE,
    role: 'commit-table',
    durable: {},
    handle: (table, request) => table.rules.handleCommitTableRequest(table, request),
    describe: describeCommitTable,
  };
}

function tabletServer(name: string, rows: Map<string, Row>): Server<Tablet, RequestOf<TabletProtocol>> {
  return {
    name,
    role: 'tablet',
    rows,
    handle: (tablet, request) => tablet.rules.handleTabletRequest(tablet, request),
    describeRow,
  };
}

function deploy({ rules, settings, keys, initial }: Blueprint<OmidRules>): Deployment<OmidRules, Cluster> {
  const homes = new Map<string, string>();
  const tablets = splitKeys(keys, Number(settings.tablets)).map((range, index) => {
    const name = `tablet-${index + 1}`;
    const rows = new Map<string, Row>();
    for (const key of range) {
      const version = initial.get(key);
      homes.set(key, name);
      rows.set(key, { cells: version ? [{ startTs: 0, version, shadow: 0 }] : [] });
    }
    return tabletServer(name, rows);
  });
  return {
    cluster: { keys, conflictMapSize: Number(settings.conflictMapSize), tabletOf: (key) => homes.get(key)! },
    servers: [oracleServer(rules), commitTableServer(), ...tablets],
  };
}

export const omid: Model<OmidRules, Cluster> = defineModel<OmidRules, Cluster>({
  name: 'omid',
  summary: 'Apache Omid: a central oracle decides conflicts and records commits in a table, and nothing is locked',
  promise: 'strong-snapshot-isolation',
  assumesAway: ['duplicate'],
  assumptions: ["An oracle's lease ends for it no later than its standby takes over."],
  rules,
  settings: [
    {
      name: 'conflictMapSize',
      summary: 'keys whose last commit the oracle remembers',
      default: 1,
      range: [1, 1_000_000],
      draw: (random) => random.pick([1, 2, 4, 1_000]),
    },
  ],
  probes,
  invariants,
  deploy,
  *begin(client, name) {
    return new OmidTransaction(client, name, yield* client.rules.begin(client));
  },
  describe,
  notation,
});
