import { implies, type Level } from '../history/levels';
import { type Access, nameOf, type RunHistory, type TransactionRecord } from '../history/run';
import type { Violation } from './violation';
import { countUpTo, findInExternalReads, type Versions, type WriteIndex, whyCommitted } from './writes';

/** What holds of transactions that lock keys as they run. Nothing here applies to any other transaction. */

/** The timestamp at which a read claims to see the newest commit. */
export function snapshotOf(reader: TransactionRecord, read: Access): number | undefined {
  return (read.locking && reader.lockedAt?.get(read.key)) ?? reader.startTs;
}

/** Nobody else commits a write to a locked key between the lock and its holder's commit. */
export function brokenLocks(history: RunHistory, index: WriteIndex, versions: Versions): Violation[] {
  const violations: Violation[] = [];
  for (const holder of history.transactions) {
    if (!index.tookEffect(holder)) continue;
    for (const { kind, key, locking } of holder.accesses) {
      const isHeld = locking || (kind === 'write' && holder.lockedAt?.has(key));
      const violation = isHeld ? checkLock(holder, key, versions) : undefined;
      if (violation) violations.push(violation);
    }
  }
  return violations;
}

function checkLock(holder: TransactionRecord, key: string, versions: Versions): Violation | undefined {
  const { id, startTs, commitTs } = holder;
  const lockTs = holder.lockedAt?.get(key) ?? startTs!;
  const locked = `${nameOf(id)} locked ${key} at ${lockTs}`;
  if (lockTs < startTs! || (commitTs !== undefined && lockTs >= commitTs)) {
    const bound =
      lockTs < startTs! ? `below its start timestamp ${startTs}` : `not below its commit timestamp ${commitTs}`;
    return { property: 'increasing-timestamps', message: `${locked}, which is ${bound}.`, transactions: [id], key };
  }
  // A transaction that wrote nothing need not take a commit timestamp.
  if (commitTs === undefined) return undefined;
  const ofKey = versions.get(key) ?? [];
  const newest = countUpTo(ofKey, commitTs) - 1;
  const other: TransactionRecord | undefined = ofKey[ofKey[newest]?.writer === holder ? newest - 1 : newest]?.writer;
  if (other === undefined || other.commitTs! <= lockTs) return undefined;
  const message = `${locked} until its commit at ${commitTs}, and ${nameOf(other.id)} wrote ${key} with a commit timestamp in between, ${other.commitTs}. Yet ${whyCommitted(other, holder)}.`;
  return { property: 'lock-exclusion', message, transactions: [other.id, id], key };
}

/**
 * The history as the dependency-graph checker should judge it.
 *
 * A transaction that locks as it runs sees two states: its snapshot, and the locked keys as they stay until it commits.
 * Snapshot isolation holds of each part, so its plain reads become a read-only transaction of their own.
 * Serializability is asked of the whole.
 */
export function separateSnapshots(history: RunHistory, level: Level): RunHistory {
  if (!hasSeparateSnapshots(history, level)) return history;
  const transactions = history.transactions.flatMap((whole) => (locksAsItRuns(whole) ? partsOf(whole) : [whole]));
  return { initial: history.initial, regression: history.regression, transactions };
}

export const LOCKING_PROVISO =
  'a transaction that locks as it runs is judged in two parts, its plain reads and its locked keys, so a write after a plain read can lose an update';

export function hasSeparateSnapshots({ transactions }: RunHistory, level: Level): boolean {
  return !implies(level, 'repeatable-read') && transactions.some(locksAsItRuns);
}

function locksAsItRuns({ lockedAt, startTs, accesses }: TransactionRecord): boolean {
  return lockedAt !== undefined || (startTs === undefined && accesses.some(({ locking }) => locking));
}

function partsOf(whole: TransactionRecord): TransactionRecord[] {
  const plain = new Set<Access>();
  findInExternalReads(whole, (read) => void (read.locking || plain.add(read)));
  if (plain.size === 0) return [whole];
  return [
    { ...whole, accesses: [...plain], commitTs: undefined },
    { ...whole, accesses: whole.accesses.filter((access) => !plain.has(access)) },
  ];
}
