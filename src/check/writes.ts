import { type Access, INITIAL_TAG, nameOf, type RunHistory, type TransactionRecord, writerOf } from '../history/run';
import { addTo, partitionPoint } from '../support/collections';

/** A transaction's last write to a key: the one that others may see. */
interface Installed {
  readonly writer: TransactionRecord;
  readonly write: Access;
}

/** Who wrote what, and what the checkers have learnt about it so far. */
export class WriteIndex {
  /** Transactions of unknown outcome that must have committed, because a read shows it. */
  readonly revealed = new Set<TransactionRecord>();
  /** For a read that found nothing, the tag of the delete that explains it, or of the initial state. */
  readonly absences = new Map<Access, number>();
  readonly byId: TransactionRecord[] = [];

  constructor(readonly history: RunHistory) {
    for (const transaction of history.transactions) this.byId[transaction.id] = transaction;
  }

  /** Nobody wrote an initial value or an absence. */
  writerOf(tag: number): TransactionRecord | undefined {
    return tag > INITIAL_TAG ? this.byId[writerOf(tag)] : undefined;
  }

  tookEffect(transaction: TransactionRecord): boolean {
    return transaction.outcome === 'committed' || (transaction.outcome === 'unknown' && this.revealed.has(transaction));
  }
}

/** A history shows what clients were told and what they read. It cannot show that the store kept each write. */
export function whyCommitted(...pair: TransactionRecord[]): string {
  if (pair.every(({ outcome }) => outcome === 'committed')) return 'both were reported committed';
  const why = ({ id, outcome }: TransactionRecord): string =>
    `${nameOf(id)} ${outcome === 'committed' ? 'was reported committed' : 'was seen to take effect'}`;
  return pair.map(why).join(', and ');
}

/** The last write to `key` among the first `count` accesses. */
export function lastWrite({ accesses }: TransactionRecord, key: string, count = accesses.length): Access | undefined {
  for (let index = count - 1; index >= 0; index--) {
    const access = accesses[index];
    if (access.kind === 'write' && access.key === key) return access;
  }
  return undefined;
}

/** Calls `visit` with each read that is not of the transaction's own write, until it returns something. */
export function findInExternalReads<Found>(
  transaction: TransactionRecord,
  visit: (read: Access) => Found | undefined,
): Found | undefined {
  const { accesses } = transaction;
  let hasWritten = false;
  for (let index = 0; index < accesses.length; index++) {
    const access = accesses[index];
    if (access.kind === 'write') {
      hasWritten = true;
    } else if (!hasWritten || lastWrite(transaction, access.key, index) === undefined) {
      const found = visit(access);
      if (found !== undefined) return found;
    }
  }
  return undefined;
}

/** Each key's versions, in the order of their writers. */
export type Versions = Map<string, Installed[]>;

export function versionsBy(writers: readonly TransactionRecord[]): Versions {
  const versions: Versions = new Map();
  for (const writer of writers) {
    for (const write of writer.accesses) {
      if (write.kind !== 'write') continue;
      const ofKey = versions.get(write.key);
      if (ofKey === undefined) versions.set(write.key, [{ writer, write }]);
      else ofKey[ofKey[ofKey.length - 1].writer === writer ? ofKey.length - 1 : ofKey.length] = { writer, write };
    }
  }
  return versions;
}

/** The versions of the transactions that did not abort, in order of invocation. */
export function possibleVersions({ transactions }: RunHistory): Versions {
  return versionsBy(transactions.filter(({ outcome }) => outcome !== 'aborted'));
}

/** For each key, the transactions that may have deleted it. */
export function deletersOf(history: RunHistory): Map<string, TransactionRecord[]> {
  const deleters = new Map<string, TransactionRecord[]>();
  for (const [key, ofKey] of possibleVersions(history)) {
    for (const { writer, write } of ofKey) if (write.value === null) addTo(deleters, key, writer);
  }
  return deleters;
}

/** The keys that a transaction which did not abort has deleted, even if it then wrote them again. */
export function deletedKeys({ transactions }: RunHistory): Set<string> {
  const keys = new Set<string>();
  for (const { outcome, accesses } of transactions) {
    if (outcome === 'aborted') continue;
    for (const { kind, key, value } of accesses) if (kind === 'write' && value === null) keys.add(key);
  }
  return keys;
}

/** How many of a key's versions, which are in order of commit timestamp, were committed by `timestamp`. */
export function countUpTo(ofKey: readonly Installed[], timestamp: number): number {
  return partitionPoint(ofKey.length, (at) => ofKey[at].writer.commitTs! <= timestamp);
}
