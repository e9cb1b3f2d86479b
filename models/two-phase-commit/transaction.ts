import {
  again,
  all,
  backOff,
  call,
  keysBetween,
  type Outcome,
  type Process,
  ready,
  retry,
  type Transaction,
  type Version,
} from '../../src/modelling';
import { COORDINATOR, type Found, type Share, type TwoPhaseClient } from './types';

const BACK_OFF_MILLISECONDS = 20;

/**
 * Called for a transaction's first read of a key. Gives its version and revision. Waits for as long as a prepared
 * transaction means to write the key.
 */
export function get(client: TwoPhaseClient, key: string): Process<Found> {
  return retry(null, function* () {
    const reply = yield* call(client.cluster.participantOf(key), { type: 'get', key });
    if (reply === 'timeout') return again(null);
    if (!('lockedBy' in reply)) return reply;
    client.probe('reader waited for a prepared transaction');
    return backOff(null, BACK_OFF_MILLISECONDS);
  });
}

/**
 * Called when a transaction that only read, and more than one key, commits. Says whether it may. If every read still
 * holds after the last was made, there was a moment at which they all did.
 */
export function* validate(client: TwoPhaseClient, shares: readonly Share[]): Process<boolean> {
  const replies = yield* all(shares.map(({ participant, reads }) => call(participant, { type: 'validate', reads })));
  if (replies.includes('changed')) client.probe('reads failed validation');
  return replies.every((reply) => reply === 'unchanged');
}

/** Called when a transaction that has written commits. Gives the coordinator's decision, or `'unknown'`. */
export function* commit(client: TwoPhaseClient, owner: string, shares: readonly Share[]): Process<Outcome> {
  const reply = yield* call(COORDINATOR, { type: 'commit', owner, shares });
  if (reply !== 'timeout') return reply;
  client.probe('outcome unknown');
  return 'unknown';
}

/** Reads take no locks and writes go to a buffer. Participants check and lock both when they prepare. */
export class TwoPhaseTransaction implements Transaction {
  private readonly reads = new Map<string, Found>();
  private readonly writes = new Map<string, Version | null>();

  constructor(
    private readonly client: TwoPhaseClient,
    private readonly name: string,
  ) {}

  *get(key: string): Process<Version | null> {
    const buffered = this.writes.get(key);
    if (buffered !== undefined) return buffered;
    const found = this.reads.get(key) ?? (yield* this.client.rules.get(this.client, key));
    this.reads.set(key, found);
    return found.version;
  }

  *scan(from: string, to: string): Process<Map<string, Version>> {
    const found = new Map<string, Version>();
    for (const key of keysBetween(this.client.cluster.keys, from, to)) {
      const version = yield* this.get(key);
      if (version !== null) found.set(key, version);
    }
    return found;
  }

  set(key: string, version: Version | null): Process<undefined> {
    this.writes.set(key, version);
    return ready(undefined);
  }

  /** A transaction that wrote nothing has nothing to make atomic, and does not trouble the coordinator. */
  *commit(): Process<Outcome> {
    const { client, name, reads, writes } = this;
    if (writes.size > 0) return yield* client.rules.commit(client, name, this.shares());
    return reads.size <= 1 || (yield* client.rules.validate(client, this.shares())) ? 'committed' : 'aborted';
  }

  /** No server knows of the transaction before `commit`. */
  abort(): Process<void> {
    return ready(undefined);
  }

  private shares(): Share[] {
    const shares = new Map<string, Share>();
    const shareOf = (key: string): Share => {
      const participant = this.client.cluster.participantOf(key);
      if (!shares.has(participant)) shares.set(participant, { participant, reads: [], writes: [] });
      return shares.get(participant)!;
    };
    for (const [key, { revision }] of this.reads) shareOf(key).reads.push({ key, revision });
    for (const [key, version] of this.writes) shareOf(key).writes.push({ key, version });
    return [...shares.values()];
  }
}
