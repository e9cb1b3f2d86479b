import { type Aborted, type Again, again, backOff, call, type Process, retry } from '../../../src/modelling';
import type { Forced, LockInfo } from '../messages';
import type { Identity, TikvClient } from '../types';
import type { Found } from './read';
import { BACK_OFF_MILLISECONDS, send, sendToKey, without } from './routing';

/** The keys that one statement of a pessimistic transaction locks. */
export interface Statement {
  readonly owner: string;
  readonly startTs: number;
  /** Missing until a statement has succeeded. */
  readonly primary: string | undefined;
  readonly keys: readonly string[];
  readonly isPipelined: boolean;
  /**
   * Whether the statement reads its keys at the `forUpdateTs` before it locks them, as a statement that has to find
   * them does.
   */
  readonly readsFirst?: boolean;
}

export interface Locked {
  readonly status: 'locked';
  readonly primary: string;
  readonly forUpdateTs: number;
  readonly found: Found;
  readonly isFair?: boolean;
}

export interface Attempt extends Identity {
  readonly forUpdateTs: number;
  readonly isPipelined: boolean;
  readonly isFair?: boolean;
}

/** Why an attempt did not get its locks at its `forUpdateTs`. */
export type Failure =
  Forced | { readonly status: 'write-conflict' | 'deadlock'; readonly key: string } | { readonly status: 'failed' };

interface Retrying {
  readonly keys: readonly string[];
  readonly hasDeadlocked: boolean;
}

interface Locking {
  readonly pending: readonly string[];
  readonly found: Found;
  readonly timeouts: number;
}

/**
 * Called for each statement of a pessimistic transaction. Locks its keys at a fresh timestamp and gives what they hold,
 * or `'aborted'`. After a conflict the client releases them and starts again from the contested key. If this is the
 * transaction's first statement, that key becomes the primary.
 */
export function lockStatement(client: TikvClient, statement: Statement): Process<Locked | Aborted> {
  return retry({ keys: statement.keys, hasDeadlocked: false }, (state) => tryStatement(client, statement, state));
}

function* tryStatement(
  client: TikvClient,
  statement: Statement,
  { keys, hasDeadlocked }: Retrying,
): Process<Locked | Aborted | Again<Retrying>> {
  const { rules } = client;
  const { owner, startTs, isPipelined } = statement;
  const isFirst = statement.primary === undefined;
  const primary = statement.primary ?? keys[0];
  const forUpdateTs = yield* rules.timestamp(client);
  const seen = statement.readsFirst ? yield* rules.snapshotRead(client, 'get', keys, forUpdateTs) : undefined;
  if (seen === 'aborted') return seen;
  const isFair = client.cluster.fairLocking && keys.length === 1;
  const attempt = { owner, startTs, primary, forUpdateTs, isPipelined, isFair };
  // No lock may name a primary that has yet to be locked.
  const lead = isFirst ? yield* rules.lockKeys(client, attempt, [primary], false) : [];
  const rest = Array.isArray(lead) ? yield* rules.lockKeys(client, attempt, keys.slice(isFirst ? 1 : 0), true) : lead;
  if (Array.isArray(rest))
    return { status: 'locked', primary, forUpdateTs, found: seen ?? [...(lead as Found), ...rest], isFair };
  if (rest.status === 'forced') {
    client.probe('lock forced over a newer record');
    // The statement runs again at a fresh timestamp, and keeps the lock. Its commit must come above the record.
    yield* rules.timestamp(client);
    const found: Found = rest.version ? [[keys[0], rest.version]] : [];
    return { status: 'locked', primary, forUpdateTs: rest.forUpdateTs, found, isFair };
  }

  const asked = Array.isArray(lead) ? keys : [primary];
  const mayHold = rest.status === 'failed' ? asked : without(asked, [rest.key]);
  if (mayHold.length > 0) client.spawn('release', rules.release, { keys: mayHold, startTs, forUpdateTs });
  // Starting again ends a deadlock only if it frees every lock that the transaction holds.
  if (rest.status === 'failed' || (rest.status === 'deadlock' && (!isFirst || hasDeadlocked))) return 'aborted';
  client.probe(isFirst && rest.key !== primary ? 'primary changed' : 'statement retried');
  const reordered = [rest.key, ...without(keys, [rest.key])];
  return again({ keys: reordered, hasDeadlocked: hasDeadlocked || rest.status === 'deadlock' });
}

/**
 * Called by `lockStatement`. Locks the keys at the attempt's `forUpdateTs`, waiting if need be, and gives what they
 * hold or why it could not.
 */
export function lockKeys(
  client: TikvClient,
  attempt: Attempt,
  keys: readonly string[],
  holdsPrimary: boolean,
): Process<Found | Failure> {
  return retry({ pending: keys, found: [] as Found, timeouts: 0 }, (state) =>
    tryLock(client, attempt, holdsPrimary, state),
  );
}

function* tryLock(
  client: TikvClient,
  attempt: Attempt,
  holdsPrimary: boolean,
  state: Locking,
): Process<Found | Failure | Again<Locking>> {
  const next = { pending: [] as string[], found: [...state.found], timeouts: state.timeouts };
  let blocker: LockInfo | undefined;
  for (const { keys, reply } of yield* send(client, 'acquire_pessimistic_lock', state.pending, attempt)) {
    if (reply.status === 'write-conflict' || reply.status === 'forced') return reply;
    if (reply.status === 'timeout') next.timeouts = state.timeouts + 1;
    else if (reply.status === 'key-is-locked') blocker ??= reply.lock;
    else if (reply.status !== 'read') return { status: 'failed' };
    for (const [index, key] of keys.entries()) {
      if (reply.status !== 'read') next.pending.push(key);
      else if (reply.versions[index]) next.found.push([key, reply.versions[index]]);
    }
  }
  if (next.pending.length === 0) return next.found;
  if (next.timeouts > client.cluster.resends) return { status: 'failed' };
  if (blocker === undefined) return again(next);
  const wait = yield* client.rules.waitFor(client, attempt, blocker, holdsPrimary);
  if (wait === 'deadlock') return { status: 'deadlock', key: blocker.key };
  return wait === 'resolved' ? again(next) : backOff(next, BACK_OFF_MILLISECONDS / 4);
}

/**
 * Called by `lockKeys`. Waits at the store for a lock to go, looks into its holder, and says how that ended. A
 * transaction that holds nothing cannot deadlock.
 */
export function* waitFor(
  client: TikvClient,
  waiter: Identity,
  lock: LockInfo,
  holdsPrimary: boolean,
): Process<'resolved' | 'alive' | 'deadlock'> {
  const { rules, cluster } = client;
  // With no detector, only expiry ends a deadlock, so there must be no heartbeat either.
  if (cluster.lockWait === 0) return (yield* rules.resolve(client, lock, 0)) === 'resolved' ? 'resolved' : 'alive';
  const detector = cluster.stores[0].address;
  const holder = lock.startTs;
  if (holdsPrimary) {
    if ((yield* call(detector, { type: 'detect_deadlock', waiter: waiter.startTs, holder })) === 'deadlock') {
      client.probe('deadlock detected');
      return 'deadlock';
    }
    yield* rules.keepAlive(client, waiter);
  }
  const { status } = yield* sendToKey(client, 'lock_wait', lock.key, { holder });
  if (status === 'released') client.probe('lock wait ended in a release');
  const isGone = status === 'released' || (yield* rules.resolve(client, lock, 0)) === 'resolved';
  if (isGone && holdsPrimary) yield* call(detector, { type: 'clean_up_wait', waiter: waiter.startTs });
  return isGone ? 'resolved' : 'alive';
}

/**
 * Spawned by `lockStatement` and `cleanUpPrewrite`, and when a transaction is given up. Releases pessimistic locks,
 * and does not retry after a timeout.
 */
export function release(
  client: TikvClient,
  { keys, ...fields }: { keys: readonly string[]; startTs: number; forUpdateTs?: number },
): Process<unknown> {
  return send(client, 'pessimistic_rollback', keys, fields);
}
