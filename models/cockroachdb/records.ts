import type { RequestOf } from '../../src/modelling';
import type { About, Decided, Range, RangeProtocol, TxnRecord } from './types';

/** A transaction's record, at the leaseholder of its anchor. A decided record never changes. */

const LIVENESS_MILLISECONDS = 300;

type Ask<Type extends keyof RangeProtocol> = RequestOf<RangeProtocol, Type>;

export function isDecided(record: TxnRecord): record is Decided {
  return record.status === 'committed' || record.status === 'aborted';
}

function recordOf(range: Range, { key, txn }: About): TxnRecord {
  return range.peek(key).records[txn] ?? { status: 'pending', ts: 0 };
}

function keep(range: Range, { key, txn }: About, record: TxnRecord): TxnRecord {
  range.row(key).records[txn] = record;
  return record;
}

/**
 * Called for a `stage` request. Stages a pending record, unless it was pushed above `ts`, and gives the record that
 * stands.
 */
export function stageRecord(range: Range, request: Ask<'stage'>): TxnRecord {
  const record = recordOf(range, request);
  if (record.status !== 'pending' || record.ts > request.ts) return record;
  return keep(range, request, { status: 'staging', ts: request.ts, writes: request.writes });
}

/**
 * Called for an `end` request. Decides as wanted, unless the record is decided or was pushed above the commit, and
 * gives the record that stands.
 */
export function endRecord(range: Range, request: Ask<'end'>): TxnRecord {
  const { wanted } = request;
  const record = recordOf(range, request);
  if (isDecided(record) || (wanted.status === 'committed' && wanted.ts < record.ts)) return record;
  if (wanted.status === 'committed' && (record.status !== 'staging' || wanted.ts > record.ts))
    range.commitPoint(request.txn);
  return keep(range, request, wanted);
}

/**
 * Called for a `push` request. Gives `'alive'` if the pusher has to wait, and otherwise the record after the push. A
 * staging transaction may have committed already, so a pusher that wins can only be told to recover it.
 */
export function pushRecord(range: Range, request: Ask<'push'>): TxnRecord | 'alive' {
  const { txn, outranks, above } = request;
  const record = recordOf(range, request);
  if (isDecided(record)) return record;
  if (!outranks && !range.sessionExpired(txn, LIVENESS_MILLISECONDS)) return 'alive';
  if (record.status === 'staging') return record;
  if (outranks && above !== null) {
    range.probe("reader pushed a writer's timestamp");
    return keep(range, request, { status: 'pending', ts: Math.max(record.ts, above + 1) });
  }
  range.probe(outranks ? 'writer aborted a younger one' : 'pusher aborted an expired transaction');
  return keep(range, request, { status: 'aborted' });
}

/**
 * Called for a `recover` request. Decides a staging record by whether it has all its writes, and gives the record that
 * stands.
 */
export function recoverRecord(range: Range, request: Ask<'recover'>): TxnRecord {
  const record = recordOf(range, request);
  if (record.status !== 'staging') return record;
  range.probe(request.hasAllWrites ? 'recovery committed a transaction' : 'recovery aborted a transaction');
  return keep(range, request, request.hasAllWrites ? { status: 'committed', ts: record.ts } : { status: 'aborted' });
}
