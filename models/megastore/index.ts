import {
  type Blueprint,
  type Deployment,
  defineModel,
  type Model,
  type RequestOf,
  ready,
  type Server,
  type Settings,
} from '../../src/modelling';
import { describe, describeCoordinator, describeReplica, describeRow, notation } from './describe';
import { invariants } from './invariants';
import { probes } from './probes';
import { type MegastoreRules, rules } from './rules';
import { MegastoreTransaction } from './transaction';
import {
  type Cluster,
  type Coordinator,
  type CoordinatorProtocol,
  coordinatorOf,
  type Log,
  REPLICAS,
  type Replica,
  type ReplicaProtocol,
  type Row,
} from './types';

/** Keys are dealt out by their root, the part before any slash. With two groups, `a` and `c` are in the first. */
function groupOf(key: string, { groups }: Settings): number {
  let sum = 0;
  for (let at = 0; at < key.length && key[at] !== '/'; at++) sum += Math.abs(key.charCodeAt(at) - 'a'.charCodeAt(0));
  return (sum % Number(groups)) + 1;
}

function forEachGroup<State>(groups: readonly number[], create: () => State): Record<number, State> {
  return Object.fromEntries(groups.map((group) => [group, create()]));
}

function emptyLog(): Log {
  return { applied: 0, chosen: { 0: { owner: null, writes: [], nextLeader: REPLICAS[2] } }, undecided: {} };
}

function deploy({ settings, keys, initial }: Blueprint<MegastoreRules>): Deployment<MegastoreRules, Cluster> {
  const groups = [...new Set(keys.map((key) => groupOf(key, settings)))];
  const rowOf = (key: string): Row => ({
    versions: initial.has(key) ? [{ position: 0, version: initial.get(key)! }] : [],
  });
  const replicas = REPLICAS.map(
    (name): Server<Replica, RequestOf<ReplicaProtocol>> => ({
      name,
      role: 'replica',
      rows: new Map(keys.map((key) => [key, rowOf(key)])),
      durable: forEachGroup(groups, emptyLog),
      handle: (replica, request) => replica.rules.handleReplicaRequest(replica, request),
      recover: (replica) => replica.rules.recoverReplica(replica),
      describeRow,
      describe: describeReplica,
    }),
  );
  const coordinators = REPLICAS.map(
    (replica): Server<Coordinator, RequestOf<CoordinatorProtocol>> => ({
      name: coordinatorOf(replica),
      role: 'coordinator',
      durable: { epoch: 0 },
      volatile: () => forEachGroup(groups, () => ({ isUpToDate: true, invalidatedAt: 0 })),
      handle: (coordinator, request) => coordinator.rules.handleCoordinatorRequest(coordinator, request),
      recover: (coordinator) => coordinator.rules.recoverCoordinator(coordinator),
      describe: describeCoordinator,
    }),
  );
  return {
    cluster: {
      keys,
      groups,
      hasFastWrites: settings.fastWrites === 'on',
      sites: REPLICAS.slice(0, Number(settings.sites)),
      rounds: Number(settings.rounds),
      groupOf: (key) => groupOf(key, settings),
    },
    servers: [...replicas, ...coordinators],
  };
}

export const megastore: Model<MegastoreRules, Cluster> = defineModel<MegastoreRules, Cluster>({
  name: 'megastore',
  summary:
    'Megastore: a transaction keeps to one entity group, and commits by winning the next position of its Paxos log',
  promise: 'strict-serializable',
  assumptions: ['A write that a replica has missed waits until the coordinator of that replica answers.'],
  rules,
  settings: [
    {
      name: 'groups',
      summary: 'entity groups that the keys are dealt into; a transaction keeps to one',
      default: 1,
      range: [1, 1_000],
      draw: (random) => random.pick([1, 1, 2, 3]),
    },
    {
      name: 'sites',
      summary: 'how many of the three replicas have clients beside them',
      default: 1,
      range: [1, 3],
      draw: (random) => random.pick([1, 2, 3, 3]),
    },
    {
      name: 'fastWrites',
      summary: "whether the first writer to reach a position's leader skips the prepare phase",
      default: 'on',
      choices: ['on', 'off'],
      draw: (random) => (random.chance(0.4) ? 'off' : 'on'),
    },
    {
      name: 'rounds',
      summary: 'how often a proposer runs the prepare phase for one position before it gives up',
      default: 2,
      range: [2, 100],
      draw: (random) => random.pick([2, 8, 8, 8]),
    },
  ],
  probes,
  invariants,
  groupOf,
  deploy,
  begin: (client, name) =>
    ready(new MegastoreTransaction(client, name, client.choose('local replica', client.cluster.sites))),
  describe,
  notation,
});
