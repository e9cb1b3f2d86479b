import { call, defineVariant, type Model, type Process, quorum, ready, sleep } from '../../src/modelling';
import { megastore } from '.';
import { MAJORITY, type MegastoreClient, REPLICAS, type ReplicaAddress, type Slot } from './types';

const QUEUE_MILLISECONDS = 200;

function* invalidateLater(
  client: MegastoreClient,
  { slot, missing }: { slot: Slot; missing: readonly ReplicaAddress[] },
): Process<unknown> {
  yield* sleep(QUEUE_MILLISECONDS);
  return yield* megastore.rules.invalidate(client, slot, missing);
}

export const megastoreBugs: readonly Model[] = [
  defineVariant(megastore, {
    name: 'ack-before-invalidation',
    summary: 'a write is acknowledged while a replica that missed it still counts as up to date',
    rules: () => ({
      // The writer goes on from the commit point, and leaves the invalidation in a queue.
      sendAccepts(_client, slot, proposal, replicas) {
        const accepts = replicas.map((replica) => call(replica, { type: 'accept', ...slot, ...proposal }));
        return quorum(MAJORITY - (REPLICAS.length - replicas.length), accepts, ({ status }) => status === 'accepted');
      },
      invalidate: (client, slot, missing) => ready(client.spawn('invalidation', invalidateLater, { slot, missing })),
    }),
  }),
  defineVariant(megastore, {
    name: 'current-read-skips-catch-up',
    summary: 'a current read does not first apply what is committed',
    rules: (base) => ({
      catchUp: (client, group, found) => base.catchUp(client, group, { ...found, highest: found.applied }),
    }),
  }),
  defineVariant(megastore, {
    name: 'acceptor-forgets-promise',
    summary: 'a Paxos acceptor keeps its promise in memory only',
    rules: (base) => ({
      recoverReplica(replica) {
        base.recoverReplica(replica);
        for (const { undecided } of Object.values(replica.durable))
          for (const acceptor of Object.values(undecided)) acceptor.promised = 0;
      },
    }),
  }),
];
