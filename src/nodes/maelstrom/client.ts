import { type Address, call, type Process } from '../../kernel/effects';
import type { Client } from '../../kernel/participant';
import type { Submission } from '../../model/model';
import { MAX_CLIENTS } from '../../model/settings';
import { errorName, type TxnReply, type TxnRequest } from './protocol';

const WORKLOAD_CLIENT = /^client-/;

/** What the clients of one run know. */
export interface Directory {
  readonly nodes: readonly string[];
  readonly numbers: ReadonlyMap<string, number>;
  /** The node that the bench's own clients, such as the audit, ask first. */
  readonly first: number;
  /** How many of those there have been. */
  ownClients: number;
  /** For a search, whose clocks go by what they hear: the latest time at which a transaction has ended. */
  lastEnding: number;
}

interface Session {
  readonly id: string;
  /** Unset until a workload's client has chosen. */
  node: string | undefined;
  requests: number;
}

export type MaelstromClient = Client<object, Directory, { session: Session }>;

type NodeAddress = Address<{ txn: { request: TxnRequest; reply: TxnReply } }>;

/**
 * As in Maelstrom, a workload's client keeps to one node, which the levels with sessions count on. The bench's own
 * clients have to get through, so after a setback they go on to the next.
 */
export function* submit(client: MaelstromClient, submission: Submission): Process<TxnReply> {
  const { cluster, memory } = client;
  const { nodes, numbers } = cluster;
  const isOfWorkload = WORKLOAD_CLIENT.test(client.name);
  memory.session ??= isOfWorkload
    ? { id: client.name.replace(WORKLOAD_CLIENT, 'c'), node: undefined, requests: 0 }
    : { id: `c${MAX_CLIENTS + ++cluster.ownClients}`, node: nodes[cluster.first], requests: 0 };
  const { session } = memory;
  // Each transaction records its node, so that the choice outlasts the shrinking away of earlier transactions.
  if (isOfWorkload && nodes.length > 1) session.node = client.choose('its node', session.node ? [session.node] : nodes);
  const { node = nodes[0] } = session;
  const request: TxnRequest = {
    type: 'txn',
    kind: 'txn',
    ...submission,
    node,
    client: session.id,
    id: ++session.requests,
    keys: submission.operations.map(({ key }) => numbers.get(key) ?? 1),
    sentAt: cluster.lastEnding,
  };
  const answer = yield* call(node as NodeAddress, request as TxnRequest & { type: 'txn' });
  const reply: TxnReply =
    answer === 'timeout' ? { outcome: 'unknown', setback: 'nothing within 5 s', sentAt: 0 } : answer;
  cluster.lastEnding = Math.max(cluster.lastEnding, reply.sentAt);
  if (reply.outcome === 'committed') return reply;
  // A node that refuses or ignores transactions breaks no promise, so only this count shows it.
  if (isOfWorkload) client.probe(`a txn gets ${'code' in reply ? errorName(reply.code) : reply.setback}`);
  else session.node = nodes[(nodes.indexOf(node) + 1) % nodes.length];
  return reply;
}
