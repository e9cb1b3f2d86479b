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
import { describe, describeCoordinator, describeParticipant, describeRow, notation } from './describe';
import { invariants } from './invariants';
import { probes } from './probes';
import { rules, type TwoPhaseRules } from './rules';
import { TwoPhaseTransaction } from './transaction';
import {
  type Cluster,
  COORDINATOR,
  type Coordinator,
  type CoordinatorProtocol,
  type Participant,
  type ParticipantAddress,
  type ParticipantProtocol,
  type Row,
} from './types';

function coordinatorServer(): Server<Coordinator, RequestOf<CoordinatorProtocol>> {
  return {
    name: COORDINATOR,
    role: 'coordinator',
    durable: { decisions: {}, unacknowledged: {} },
    handle: (coordinator, request) => coordinator.rules.handleCoordinatorRequest(coordinator, request),
    recover: (coordinator) => coordinator.rules.recoverCoordinator(coordinator),
    describe: describeCoordinator,
  };
}

function participantServer(name: string, rows: Map<string, Row>): Server<Participant, RequestOf<ParticipantProtocol>> {
  return {
    name,
    role: 'tablet',
    rows,
    durable: { prepared: {}, finished: {} },
    volatile: () => ({}),
    handle: (participant, request) => participant.rules.handleParticipantRequest(participant, request),
    recover: (participant) => participant.rules.recoverParticipant(participant),
    describeRow,
    describe: describeParticipant,
  };
}

function deploy({ settings, keys, initial }: Blueprint<TwoPhaseRules>): Deployment<TwoPhaseRules, Cluster> {
  const servers: Server[] = [coordinatorServer()];
  const owners = new Map<string, ParticipantAddress>();
  for (const range of splitKeys(keys, Number(settings.tablets))) {
    const name = `tablet-${servers.length}`;
    const rows = new Map<string, Row>();
    for (const key of range) {
      owners.set(key, name);
      rows.set(key, { version: initial.get(key) ?? null, revision: 0, writer: null, readers: [] });
    }
    servers.push(participantServer(name, rows));
  }
  const cluster: Cluster = {
    keys,
    participants: servers.slice(1).map(({ name }) => name),
    decisionWait: Number(settings.decisionWait),
    participantOf: (key) => owners.get(key) ?? unknownKey(key),
  };
  return { cluster, servers };
}

function unknownKey(key: string): never {
  throw new Error(`no participant holds the key ${JSON.stringify(key)}`);
}

export const twoPhaseCommit: Model<TwoPhaseRules, Cluster> = defineModel<TwoPhaseRules, Cluster>({
  name: 'two-phase-commit',
  summary: 'classic two-phase commit: one coordinator with a log, and participants that hold locks while prepared',
  promise: 'strict-serializable',
  assumptions: [
    'Progress needs the coordinator to come back with its log: while it is down, prepared participants keep their locks.',
  ],
  rules,
  settings: [
    {
      name: 'decisionWait',
      summary: 'milliseconds that a prepared participant waits for the decision before it asks',
      default: 200,
      range: [1, 3_600_000],
      draw: (random) => random.pick([100, 200, 400]),
    },
  ],
  probes,
  invariants,
  deploy,
  begin: (client, name) => ready(new TwoPhaseTransaction(client, name)),
  describe,
  notation,
});
