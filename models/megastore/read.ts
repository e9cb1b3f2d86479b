import {
  type Aborted,
  type Again,
  again,
  all,
  call,
  type Process,
  quorum,
  retry,
  type Timeout,
  type Version,
} from '../../src/modelling';
import {
  chosenAmong,
  coordinatorOf,
  type Entry,
  MAJORITY,
  type MegastoreClient,
  REPLICAS,
  type ReplicaAddress,
  type Slot,
  type Snapshot,
  type Standing,
} from './types';

/** The paper's algorithm for a current read, section 4.6.2. */

/** The replica to read from, and the highest position that may have been committed. */
export interface Found extends Standing {
  readonly replica: ReplicaAddress;
}

interface Reading {
  readonly group: number;
  readonly local: ReplicaAddress;
}

/**
 * Called before a transaction's first read, or before its commit if it reads nothing. Takes steps 1 to 4, and gives a
 * snapshot with all that has been acknowledged, or `'aborted'`.
 */
export function currentRead(
  _client: MegastoreClient,
  group: number,
  local: ReplicaAddress,
): Process<Snapshot | Aborted> {
  return retry({ group, local }, tryCurrentRead);
}

function* tryCurrentRead(reading: Reading, client: MegastoreClient): Process<Snapshot | Aborted | Again<Reading>> {
  const { rules } = client;
  const { group, local } = reading;
  const mark = yield* call(coordinatorOf(local), { type: 'query', group });
  let found = mark !== 'timeout' && mark.isUpToDate ? yield* rules.localRead(client, group, local) : 'timeout';
  if (found === 'timeout') found = yield* rules.majorityRead(client, group, local);
  const snapshot = found === 'timeout' ? found : yield* rules.catchUp(client, group, found);
  if (snapshot === 'timeout') return again(reading);
  if (snapshot !== 'aborted' && snapshot.replica === local && mark !== 'timeout' && !mark.isUpToDate)
    client.spawn('validation', rules.validate, { snapshot, epoch: mark.epoch });
  return snapshot;
}

/**
 * Called by `currentRead` for step 2, where the coordinator says that the local replica is up to date. Gives how far
 * that replica has come. After a `'timeout'` a majority is asked.
 */
export function* localRead(_client: MegastoreClient, group: number, local: ReplicaAddress): Process<Found | Timeout> {
  const standing = yield* call(local, { type: 'position', group });
  return standing === 'timeout' ? standing : { ...standing, replica: local };
}

/**
 * Called by `currentRead` for step 2 otherwise. Gives the highest position that a majority knows of, and a replica: the
 * local one if that is among the first to answer, or else the furthest on.
 */
export function* majorityRead(client: MegastoreClient, group: number, local: ReplicaAddress): Process<Found | Timeout> {
  const questions = REPLICAS.map((replica) => call(replica, { type: 'position', group }));
  const answers = (yield* quorum(MAJORITY, questions)).flatMap((standing, index) =>
    standing === 'timeout' ? [] : { ...standing, replica: REPLICAS[index] },
  );
  if (answers.length < MAJORITY) return 'timeout';
  client.probe('reader asked a majority');
  const picked = answers.find(({ replica }) => replica === local) ?? answers.sort((a, b) => b.applied - a.applied)[0];
  return { ...picked, highest: Math.max(...answers.map(({ highest }) => highest)) };
}

/**
 * Called by `currentRead` for step 3. Has the replica apply every position that may have been committed, and gives the
 * snapshot. After a `'timeout'` the read starts again.
 */
export function* catchUp(client: MegastoreClient, group: number, found: Found): Process<Snapshot | Aborted | Timeout> {
  const { replica, applied, highest } = found;
  let { leader } = found;
  for (let position = applied + 1; position <= highest; position++) {
    const entry = yield* client.rules.learn(client, { group, position }, replica);
    if (entry === null) return 'aborted';
    if ((yield* call(replica, { type: 'apply', group, position, entry })) === 'timeout') return 'timeout';
    leader = entry.nextLeader;
  }
  return { group, position: highest, replica, leader };
}

/**
 * Called by `catchUp`. Gives the position's entry, or `null` to abort. If no other replica knows what was chosen, a
 * no-op is proposed. That finishes an abandoned write or shuts it out.
 */
export function* learn(client: MegastoreClient, slot: Slot, replica: ReplicaAddress): Process<Entry | null> {
  const fetches = REPLICAS.filter((other) => other !== replica).map((other) => call(other, { type: 'fetch', ...slot }));
  const known = chosenAmong(yield* all(fetches));
  client.probe(known ? 'reader copied an entry from another replica' : 'reader proposed a no-op');
  return known ?? (yield* client.rules.decide(client, slot, { owner: null, writes: [], nextLeader: replica }));
}

/**
 * Spawned by `currentRead` for step 4. Tells the coordinator that its replica has caught up. If that fails, the next
 * reader tries again.
 */
export function validate(
  _client: MegastoreClient,
  { snapshot: { replica, group, position }, epoch }: { snapshot: Snapshot; epoch: number },
): Process<unknown> {
  return call(coordinatorOf(replica), { type: 'validate', group, position, epoch });
}

/**
 * Called for each read of a key that the transaction has not written, as step 5. Gives the version in the snapshot, or
 * `null`.
 */
export function get(_client: MegastoreClient, { replica, position }: Snapshot, key: string): Process<Version | null> {
  return retry({ replica, position, key }, tryGet);
}

function* tryGet<Query extends { replica: ReplicaAddress; position: number; key: string }>(
  query: Query,
): Process<Version | null | Again<Query>> {
  const reply = yield* call(query.replica, { type: 'get', key: query.key, position: query.position });
  return reply === 'timeout' ? again(query) : reply.version;
}
