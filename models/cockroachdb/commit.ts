import {
  type Again,
  again,
  all,
  backOff,
  call,
  type Process,
  type ReplyOf,
  retry,
  type UnsentCall,
} from '../../src/modelling';
import { BACK_OFF_MILLISECONDS } from './push';
import { isDecided } from './records';
import type { Decided, Gateway, RangeProtocol, Timestamp, Txn, TxnRecord, Write } from './types';

/** A transaction that has written, whose record is anchored at the first key. */
export interface Committing {
  readonly txn: Txn;
  readonly writes: readonly Write[];
}

function sendWrite(
  { cluster }: Gateway,
  { txn, writes }: Committing,
  [key, version]: Write,
): UnsentCall<ReplyOf<RangeProtocol, 'write'>> {
  const intent = { txn: txn.name, began: txn.began, anchor: writes[0][0], ts: txn.readTs, version };
  return call(cluster.rangeOf(key), { type: 'write', key, ...intent });
}

/**
 * Called when a transaction that has written commits. Gives its decision, and starts the clean-up. The record is staged
 * while the intents are on their way. If all land at the staged timestamp, the transaction has committed in one round.
 */
export function* parallelCommit(gateway: Gateway, committing: Committing): Process<Decided> {
  const { rules, cluster } = gateway;
  const { txn, writes } = committing;
  const keys = writes.map(([key]) => key);
  const stage = call(cluster.rangeOf(keys[0]), {
    type: 'stage',
    key: keys[0],
    txn: txn.name,
    ts: txn.readTs,
    writes: keys,
  });
  const [record, ...laid] = yield* all<ReplyOf<RangeProtocol, 'stage' | 'write'>>([
    stage,
    ...writes.map((write) => sendWrite(gateway, committing, write)),
  ]);
  let writeTs = txn.readTs;
  for (const [index, reply] of laid.entries()) {
    const isLaid = typeof reply === 'object' && 'ts' in reply;
    writeTs = Math.max(writeTs, isLaid ? reply.ts : yield* rules.insistOnWrite(gateway, committing, writes[index]));
  }
  const isImplicit = typeof record === 'object' && 'writes' in record && writeTs === txn.readTs;
  if (isImplicit) gateway.commitPoint(txn.name);
  const decided: Decided = isImplicit
    ? { status: 'committed', ts: writeTs }
    : yield* rules.commitExplicitly(gateway, txn, keys[0], writeTs);
  gateway.spawn('clean-up', rules.cleanUp, { txn: txn.name, keys, decided, isImplicit });
  return decided;
}

/**
 * Called by `parallelCommit` for a write that was blocked or unanswered. Gives the timestamp of its intent. The gateway
 * cannot give up here: the write may be all that a staged commit lacks, and may land by itself.
 */
export function insistOnWrite(_gateway: Gateway, committing: Committing, write: Write): Process<Timestamp> {
  return retry({ committing, write }, tryWrite);
}

interface Writing {
  readonly committing: Committing;
  readonly write: Write;
}

function* tryWrite(writing: Writing, gateway: Gateway): Process<Timestamp | Again<Writing>> {
  const { committing, write } = writing;
  const reply = yield* sendWrite(gateway, committing, write);
  if (reply === 'timeout') return again(writing);
  if ('ts' in reply) return reply.ts;
  const result = yield* gateway.rules.push(gateway, committing.txn, write[0], reply.blockedBy, null);
  return result === 'wait' ? backOff(writing, BACK_OFF_MILLISECONDS) : again(writing);
}

/**
 * Called by `parallelCommit` when one round has not committed. Ends the record, and gives its decision. A transaction
 * must read and commit at one timestamp, so it refreshes if its timestamp was raised. Only the record decides.
 */
export function* commitExplicitly(gateway: Gateway, began: Txn, anchor: string, writeTs: Timestamp): Process<Decided> {
  for (let txn = began, ts = writeTs; ; ) {
    const canCommit = ts === txn.readTs || (yield* gateway.rules.refresh(gateway, txn, ts));
    const wanted: Decided = canCommit ? { status: 'committed', ts } : { status: 'aborted' };
    const record = yield* retry({ key: anchor, txn: txn.name, wanted }, tryEnd);
    if (isDecided(record)) return record;
    [txn, ts] = [{ ...txn, readTs: ts }, record.ts];
  }
}

type Ending = RangeProtocol['end']['request'];

function* tryEnd(ending: Ending, { cluster }: Gateway): Process<TxnRecord | Again<Ending>> {
  const record = yield* call(cluster.rangeOf(ending.key), { type: 'end', ...ending });
  return record === 'timeout' ? again(ending) : record;
}

export interface Finished {
  readonly txn: string;
  readonly keys: readonly string[];
  readonly decided: Decided;
  readonly isImplicit: boolean;
}

/**
 * Spawned by `parallelCommit`. Makes an implicit commit explicit, and resolves the intents. The record comes first,
 * because recovery would take an intent that is already resolved for a missing one.
 */
export function* cleanUp({ cluster }: Gateway, { txn, keys, decided, isImplicit }: Finished): Process<void> {
  if (isImplicit) yield* retry({ key: keys[0], txn, wanted: decided }, tryEnd);
  yield* all(keys.map((key) => call(cluster.rangeOf(key), { type: 'resolve', key, txn, record: decided })));
}
