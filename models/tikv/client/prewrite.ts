import { type Again, again, backOff, type Process, retry } from '../../../src/modelling';
import { asyncCommitTs } from '../commands/check-secondary-locks';
import type { LockInfo, Prewrite, PrewriteRefusal } from '../messages';
import type { Commit, TikvClient } from '../types';
import { BACK_OFF_MILLISECONDS, send, sendToKey } from './routing';

export type PrewriteResult =
  /** `commitTs` is 0 if it is still to be fetched from the oracle. */
  | { readonly status: 'prewritten' | 'committed'; readonly commitTs: number }
  | { readonly status: 'aborted' | 'unknown' };

interface Prewriting {
  readonly pending: readonly string[];
  readonly minCommitTimestamps: readonly number[];
  readonly timeouts: number;
}

/**
 * Called by `commitTransaction`. Prewrites every region's batch at once, the primary's among them, and gives the result
 * for them all.
 */
export function prewriteAll(client: TikvClient, transaction: Commit, minCommitTs: number): Process<PrewriteResult> {
  const first: Prewriting = { pending: [...transaction.mutations.keys()], minCommitTimestamps: [], timeouts: 0 };
  return retry(first, (state) => tryPrewrite(client, transaction, minCommitTs, state));
}

function* tryPrewrite(
  client: TikvClient,
  transaction: Commit,
  minCommitTs: number,
  state: Prewriting,
): Process<PrewriteResult | Again<Prewriting>> {
  const { rules, cluster } = client;
  const { holds } = transaction;
  const isUnlocked = (key: string): boolean => holds?.get(key)?.kind === 'unlocked';
  const fields = (keys: readonly string[]): Prewrite => {
    const request = rules.prewriteRequest(client, transaction, keys, minCommitTs);
    return holds?.size ? { ...request, holds: keys.map((key) => holds.get(key) ?? null) } : request;
  };
  const next = {
    pending: [] as string[],
    minCommitTimestamps: [...state.minCommitTimestamps],
    timeouts: state.timeouts,
  };
  let refusal: PrewriteRefusal | undefined;
  let blocker: LockInfo | undefined;
  let mustWait = false;
  for (const { keys, reply } of yield* send(client, 'prewrite', state.pending, fields)) {
    if (reply.status === 'committed') return reply;
    if (reply.status === 'prewritten') {
      next.minCommitTimestamps.push(reply.minCommitTs);
      continue;
    }
    for (const key of keys) next.pending.push(key);
    if (reply.status === 'timeout') next.timeouts = state.timeouts + 1;
    else if (reply.status === 'max-ts-not-synced') mustWait = true;
    // Only the younger transaction waits, so two prewrites never wait for each other.
    else if (reply.status === 'key-is-locked' && (reply.lock.startTs < transaction.startTs || isUnlocked(reply.key)))
      blocker ??= reply.lock;
    else refusal ??= reply;
  }
  if (next.pending.length === 0) return { status: 'prewritten', commitTs: asyncCommitTs(next.minCommitTimestamps) };
  if (refusal || next.timeouts > cluster.resends) {
    const status = yield* rules.failedPrewrite(client, transaction, refusal, next.timeouts > 0);
    return status === 'resend' ? again(next) : { status };
  }
  if (mustWait) client.probe('prewrite waited for max_ts to be synced');
  if (blocker && isUnlocked(blocker.key)) {
    // The lock's owner no longer holds the key's guard, so there is nothing to wait for.
    client.probe('prewrite of an unlocked key cleared a lock');
    mustWait = (yield* rules.resolve(client, blocker, 0, 'infinite')) !== 'resolved';
  } else if (blocker) {
    mustWait = (yield* rules.resolve(client, blocker, 0)) !== 'resolved';
  }
  return mustWait ? backOff(next, BACK_OFF_MILLISECONDS) : again(next);
}

/** Called by `prewriteAll` each time that it sends a batch. Gives the request's fields. */
export function prewriteRequest(
  { cluster }: TikvClient,
  { owner, startTs, primary, style, mutations }: Commit,
  keys: readonly string[],
  minCommitTs: number,
): Prewrite {
  const async =
    style.commit === 'two-phase'
      ? undefined
      : {
          maxCommitTs: minCommitTs + cluster.commitWindow,
          secondaries: keys.includes(primary) ? [...mutations.keys()].filter((key) => key !== primary) : [],
          tryOnePc: style.commit === 'one-phase' && keys.length === mutations.size,
        };
  const isPessimistic = style.locking !== 'optimistic';
  return {
    owner,
    startTs,
    primary,
    mutations: keys.map((key) => mutations.get(key)!),
    isPessimistic,
    minCommitTs,
    async,
  };
}

/**
 * Called by `prewriteAll` after a refusal or too many timeouts. Gives the outcome, or `'resend'`. In an async commit
 * the prewrites are the commit point, so one that may yet land leaves the outcome open.
 */
export function* failedPrewrite(
  client: TikvClient,
  transaction: Commit,
  refusal: PrewriteRefusal | undefined,
  wentUnanswered: boolean,
): Process<'aborted' | 'unknown' | 'resend'> {
  if (transaction.style.commit === 'two-phase') return 'aborted';
  if (refusal === undefined || wentUnanswered) return 'unknown';
  return yield* client.rules.confirmRefusal(client, transaction, refusal);
}

/**
 * Called by `failedPrewrite` for an async or one-phase commit. Gives `'aborted'` only once the refusal is final. A
 * write conflict is final. Any other refusal can be temporary, as when the lock in the way is released, and then a
 * duplicate of the prewrite would commit a transaction that was reported aborted. So the key is fenced first. This rule
 * is ours: upstream's only duplicates are resends, and a refused resend is not reported as an abort.
 */
export function* confirmRefusal(
  client: TikvClient,
  { startTs }: Commit,
  refusal: PrewriteRefusal,
): Process<'aborted' | 'unknown' | 'resend'> {
  if (refusal.status === 'write-conflict') return 'aborted';
  const { status } = yield* sendToKey(client, 'check_secondary_locks', refusal.key, { startTs });
  if (status === 'rolled-back') return 'aborted';
  return status === 'prewritten' || status === 'committed' ? 'resend' : 'unknown';
}
