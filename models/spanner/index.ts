import {
  type Blueprint,
  type Deployment,
  defineModel,
  type Model,
  type RequestOf,
  ready,
  type Server,
  splitKeys,
} from '../../src/modelling';
import { describe, describeGroup, describeRow, notation } from './describe';
import { invariants } from './invariants';
import { probes } from './probes';
import { rules, type SpannerRules } from './rules';
import { ReadOnlyTransaction, ReadWriteTransaction } from './transaction';
import type { Cluster, Group, GroupProtocol, Row } from './types';

function groupServer(name: string, rows: Map<string, Row>): Server<Group, RequestOf<GroupProtocol>> {
  return {
    name,
    role: 'group',
    rows,
    durable: { maxTs: 0, holders: [], decisions: {} },
    volatile: () => ({ waiting: [], hasApplied: false }),
    handle: (group, request) => group.rules.handleRequest(group, request),
    recover: (group) => group.rules.recover(group),
    faults: ['leader-change'],
    disturb: (group) => group.rules.takeOffice(group),
    describeRow,
    describe: describeGroup,
  };
}

function deploy({ settings, keys, initial }: Blueprint<SpannerRules>): Deployment<SpannerRules, Cluster> {
  const homes = new Map<string, string>();
  const servers = splitKeys(keys, Number(settings.tablets)).map((range, index) => {
    const name = `group-${index + 1}`;
    const rows = new Map<string, Row>();
    for (const key of range) {
      homes.set(key, name);
      rows.set(key, { cells: [{ ts: 0, version: initial.get(key) ?? null }], readers: [], writer: null });
    }
    return groupServer(name, rows);
  });
  const epsilon = Number(settings.epsilon);
  const cluster: Cluster = { keys, epsilon, keepalive: Number(settings.keepalive), groupOf: (key) => homes.get(key)! };
  return { cluster, servers, clockBound: epsilon };
}

export const spanner: Model<SpannerRules, Cluster> = defineModel<SpannerRules, Cluster>({
  name: 'spanner',
  summary: 'Spanner: two-phase locking and two-phase commit, with timestamps from clocks whose error is bounded',
  promise: 'strict-serializable',
  assumesAway: ['clock-beyond-bound'],
  assumptions: ["Each group's Paxos log loses nothing, and the leases of its leaders do not overlap."],
  rules,
  settings: [
    {
      name: 'epsilon',
      summary: 'milliseconds by which a clock may be off',
      default: 4,
      range: [0, 200],
      draw: (random) => random.pick([1, 4, 7, 30, 80]),
    },
    {
      name: 'keepalive',
      summary: 'milliseconds of silence after which a transaction that has not prepared can lose its locks',
      default: 400,
      range: [1, 3_600_000],
      draw: (random) => random.pick([200, 400, 800]),
    },
  ],
  probes,
  invariants,
  deploy,
  begin: (client, owner, _isSingleRead, isReadOnly) =>
    ready(
      isReadOnly
        ? new ReadOnlyTransaction(client, client.rules.chooseReadTs(client))
        : new ReadWriteTransaction(client, { owner, bornAt: client.now() }),
    ),
  describe,
  notation,
});
