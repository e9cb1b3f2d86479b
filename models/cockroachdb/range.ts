import type { ReplyOf, RequestOf } from '../../src/modelling';
import type { Intent, Range, RangeProtocol, Timestamp } from './types';

/** Reads and writes at a leaseholder. */

type Ask<Type extends keyof RangeProtocol> = RequestOf<RangeProtocol, Type>;
type Answer<Type extends keyof RangeProtocol> = ReplyOf<RangeProtocol, Type>;

function blockedBy({ txn, began, anchor }: Intent): Extract<Answer<'get'>, { blockedBy: unknown }> {
  return { blockedBy: { txn, began, anchor } };
}

/**
 * Called for a `get` request. Gives the version, and notes the read. Or gives the intent in the way, or a timestamp to
 * move to.
 */
export function get(range: Range, request: Ask<'get'>): Answer<'get'> {
  const { key, txn, ts, limit, pushed } = request;
  const { intent, versions } = range.peek(key);
  const read = range.rules.uncertainRead(range, request);
  if (read > ts) return { uncertain: read };
  if (intent && intent.ts <= Math.max(ts, limit) && intent.txn !== pushed) return blockedBy(intent);
  const uncertain = range.rules.uncertainValue(range, request);
  if (uncertain > ts) return { uncertain };
  range.rules.noteRead(range, key, ts, txn);
  return { version: versions.findLast((each) => each.ts <= ts)?.version ?? null };
}

/**
 * Called by `get`. Gives the timestamp of the newest value up to the reader's limit. The reader moves there if that is
 * above its own. A value within the uncertainty interval may have been committed, by a faster clock, before the reader
 * began.
 */
export function uncertainValue(range: Range, { key, ts, limit }: Ask<'get'>): Timestamp {
  const newest = range.peek(key).versions.findLast((each) => each.ts <= limit)?.ts ?? 0;
  if (newest > ts) range.probe('reader met a value in its uncertainty interval');
  return newest;
}

/**
 * Called by `get`. Gives the timestamp of another transaction's read that the reader has to move to, or 0. This rule is
 * ours: without it, two readers of a key can come in the wrong order. The reader checks only once, since a second check
 * would chase the refreshes of a writer that this reader has pushed.
 */
export function uncertainRead(range: Range, { key, limit, isFirst }: Ask<'get'>): Timestamp {
  return range.cluster.ordersReads && isFirst ? Math.min(range.rules.latestRead(range, key).ts, limit) : 0;
}

/**
 * Called for a `refresh` request. Says whether the key is the same at `ts` as at `from`, and if so keeps it that way.
 */
export function checkUnchanged(range: Range, { key, txn, from, ts }: Ask<'refresh'>): Answer<'refresh'> {
  const { intent, versions } = range.peek(key);
  if (intent && intent.txn !== txn && intent.ts <= ts) return 'changed';
  if ((versions.findLast((each) => each.ts <= ts)?.ts ?? 0) > from) return 'changed';
  range.rules.noteRefresh(range, key, ts, txn);
  return 'unchanged';
}

/**
 * Called for a `write` request, perhaps again. Gives the timestamp of the transaction's intent, or the owner of
 * another's.
 */
export function layIntent(range: Range, request: Ask<'write'>): Answer<'write'> {
  const { key, txn, began, anchor, version } = request;
  const row = range.row(key);
  if (row.intent && row.intent.txn !== txn) return blockedBy(row.intent);
  row.intent ??= { txn, began, anchor, ts: range.rules.writeTimestamp(range, request), version };
  return { ts: row.intent.ts };
}

/**
 * Called by `layIntent`. Gives the timestamp for an intent: above the newest value, and above every other transaction's
 * read.
 */
export function writeTimestamp(range: Range, { key, txn, ts }: Ask<'write'>): Timestamp {
  const read = range.rules.latestRead(range, key);
  const aboveReads = read.txn === txn ? ts : Math.max(ts, read.ts + 1);
  if (aboveReads > ts)
    range.probe(read.ts === range.volatile.lowWater ? 'write moved above a new lease' : 'write moved above a read');
  return Math.max(aboveReads, (range.peek(key).versions.at(-1)?.ts ?? 0) + 1);
}

/**
 * Called for a `query-intent` request. Says whether the intent is there at or below `ts`. A missing intent is kept from
 * landing later.
 */
export function queryIntent(range: Range, { key, txn, ts }: Ask<'query-intent'>): Answer<'query-intent'> {
  const { intent } = range.peek(key);
  if (intent?.txn === txn && intent.ts <= ts) return 'found';
  range.rules.preventWrite(range, key, ts);
  return 'missing';
}

/**
 * Called for a `resolve` request. Removes the transaction's intent, if it is there, and makes a committed one a value.
 */
export function resolveIntent(range: Range, { key, txn, record }: Ask<'resolve'>): 'ok' {
  const row = range.row(key);
  if (row.intent?.txn !== txn) return 'ok';
  // A write that arrives again can lay its intent again, above the value that it has become.
  if (record.status === 'committed' && record.ts > (row.versions.at(-1)?.ts ?? 0)) {
    row.versions.push({ ts: record.ts, version: row.intent.version });
  }
  row.intent = null;
  return 'ok';
}

/** Called for each request to a range. Passes it to its rule, and gives the reply. */
export function handleRequest(range: Range, request: RequestOf<RangeProtocol>): ReplyOf<RangeProtocol> {
  const { rules } = range;
  switch (request.type) {
    case 'get':
      return rules.get(range, request);
    case 'refresh':
      return rules.checkUnchanged(range, request);
    case 'write':
      return rules.layIntent(range, request);
    case 'query-intent':
      return rules.queryIntent(range, request);
    case 'resolve':
      return rules.resolveIntent(range, request);
    case 'stage':
      return rules.stageRecord(range, request);
    case 'end':
      return rules.endRecord(range, request);
    case 'push':
      return rules.pushRecord(range, request);
    case 'recover':
      return rules.recoverRecord(range, request);
  }
}
