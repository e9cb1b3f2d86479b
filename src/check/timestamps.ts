import { INITIAL_TAG, nameOf, type RunHistory, type TransactionRecord } from '../history/run';
import { sortBy } from '../support/collections';
import { capitalised, type Violation } from './violation';
import type { WriteIndex } from './writes';

export function checkTimestamps({ regression, transactions }: RunHistory): Violation | undefined {
  const property = 'increasing-timestamps';
  if (regression) {
    const { issued, after } = regression;
    const message = `The oracle issued timestamp ${issued} ${issued === after ? 'twice' : `after it had issued ${after}`}.`;
    return { property, message, transactions: [] };
  }
  for (const { id, startTs, commitTs, outcome } of transactions) {
    if (outcome === 'aborted' || startTs === undefined || commitTs === undefined || commitTs > startTs) continue;
    const message = `${nameOf(id)} took commit timestamp ${commitTs}, which is not above its start timestamp ${startTs}.`;
    return { property, message, transactions: [id] };
  }
  return undefined;
}

/** A snapshot holds every commit that was acknowledged before it began, or that an acknowledged transaction had read. */
export function checkRealTime({ transactions }: RunHistory, index: WriteIndex): Violation | undefined {
  const inversion = findInversion(transactions, 'invokedAt', 'startTs', (each) => newestCommitShownBy(each, index));
  if (inversion === undefined) return undefined;
  const { witness, writer, later } = inversion;
  const event = witness === writer ? 'was acknowledged' : `had read what ${nameOf(writer.id)} wrote and ended`;
  return {
    property: 'real-time-order',
    message: `${capitalised(nameOf(later.id))} began after ${nameOf(witness.id)} ${event}, yet its snapshot ${later.startTs} is below ${nameOf(writer.id)}'s commit timestamp ${writer.commitTs}.`,
    transactions: [...new Set([writer.id, witness.id, later.id])],
  };
}

/**
 * A reader's own snapshot binds nobody: where snapshots come from clocks, the next may rightly be lower. Only the commits
 * that it saw there do.
 */
function newestCommitShownBy(witness: TransactionRecord, index: WriteIndex): TransactionRecord | undefined {
  if (witness.commitTs !== undefined) return witness;
  const { startTs = 0 } = witness;
  let newest: TransactionRecord | undefined;
  for (const access of witness.accesses) {
    const tag = index.absences.get(access) ?? access.tag;
    const writer = tag > INITIAL_TAG ? index.writerOf(tag) : undefined;
    const commitTs = writer?.commitTs ?? 0;
    if (commitTs <= startTs && commitTs > (newest?.commitTs ?? 0)) newest = writer;
  }
  return newest;
}

/** Of two acknowledged commits, one that was called after the other had ended must not get the lower timestamp. */
export function checkCommitOrder({ transactions }: RunHistory): Violation | undefined {
  const committers = transactions.filter((each) => each.commitCalledAt !== undefined && each.outcome === 'committed');
  committers.sort((a, b) => a.commitCalledAt! - b.commitCalledAt!);
  const inversion = findInversion(committers, 'commitCalledAt', 'commitTs', (each) => each);
  if (inversion === undefined) return undefined;
  const { writer: latest, later } = inversion;
  const earlier = nameOf(latest.id);
  return {
    property: 'commit-order',
    message: `${nameOf(later.id)} called commit after ${earlier} was acknowledged, yet its commit timestamp ${later.commitTs} is below ${earlier}'s, ${latest.commitTs}.`,
    transactions: [latest.id, later.id],
  };
}

/** The `witness` was acknowledged, which showed that the `writer` had committed. They may be one transaction. */
type Inversion = Record<'witness' | 'writer' | 'later', TransactionRecord>;

/**
 * A commit that an acknowledgement showed, and a transaction whose `event` came after that but whose `timestamp` is lower.
 * `transactions` are in order of `event`.
 */
function findInversion(
  transactions: readonly TransactionRecord[],
  event: 'invokedAt' | 'commitCalledAt',
  timestamp: 'startTs' | 'commitTs',
  commitShownBy: (witness: TransactionRecord) => TransactionRecord | undefined,
): Inversion | undefined {
  const acknowledged = transactions.filter(({ outcome }) => outcome === 'committed');
  sortBy(acknowledged, ({ completedAt }) => completedAt);
  let witness: TransactionRecord | undefined;
  let writer: TransactionRecord | undefined;
  let next = 0;
  for (const later of transactions) {
    for (; next < acknowledged.length && acknowledged[next].completedAt < later[event]!; next++) {
      const shown = commitShownBy(acknowledged[next]);
      if (shown?.commitTs === undefined || (writer && shown.commitTs <= writer.commitTs!)) continue;
      witness = acknowledged[next];
      writer = shown;
    }
    if (witness && writer && (later[timestamp] ?? Infinity) < writer.commitTs!) return { witness, writer, later };
  }
  return undefined;
}
