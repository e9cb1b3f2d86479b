import { nameOf, type RunHistory, type TransactionRecord } from '../history/run';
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

/** `witness` was acknowledged, which showed that `writer` had committed. They may be one transaction. */
export type KnownCommit = Record<'witness' | 'writer', TransactionRecord>;

/** Gives a function to call with ever later times. It visits each commit once, when that has been acknowledged. */
export function acknowledgements(among: readonly TransactionRecord[], visit: (commit: TransactionRecord) => void) {
  const acknowledged = among.filter(({ outcome }) => outcome === 'committed');
  sortBy(acknowledged, ({ completedAt }) => completedAt);
  let next = 0;
  return (time: number): void => {
    while (next < acknowledged.length && acknowledged[next].completedAt < time) visit(acknowledged[next++]);
  };
}

/** A snapshot holds every commit that was acknowledged before it began, or that an acknowledged transaction had read. */
export function checkRealTime({ transactions }: RunHistory, index: WriteIndex): Violation | undefined {
  let newest: KnownCommit | undefined;
  const advanceTo = acknowledgements(transactions, (witness) => {
    const writer = newestCommitShownBy(witness, index);
    if (writer && writer.commitTs! > (newest?.writer.commitTs ?? -Infinity)) newest = { witness, writer };
  });
  for (const { id, invokedAt, startTs = Infinity } of transactions) {
    advanceTo(invokedAt);
    if (newest === undefined || startTs >= newest.writer.commitTs!) continue;
    const { witness, writer } = newest;
    const event = witness === writer ? 'was acknowledged' : `had read what ${nameOf(writer.id)} wrote and ended`;
    const message = `${capitalised(nameOf(id))} began after ${nameOf(witness.id)} ${event}, yet its snapshot ${startTs} is below ${nameOf(writer.id)}'s commit timestamp ${writer.commitTs}.`;
    return { property: 'real-time-order', message, transactions: [...new Set([writer.id, witness.id, id])] };
  }
  return undefined;
}

/**
 * Later snapshots need not reach a reader's snapshot: where they come from clocks, the next may rightly be lower. They
 * must reach only the commits that the reader saw.
 */
function newestCommitShownBy(witness: TransactionRecord, index: WriteIndex): TransactionRecord | undefined {
  if (witness.commitTs !== undefined) return witness;
  const { startTs = 0 } = witness;
  let newest: TransactionRecord | undefined;
  for (const access of witness.accesses) {
    const writer = index.writerOf(index.absences.get(access) ?? access.tag);
    const commitTs = writer?.commitTs ?? 0;
    if (commitTs <= startTs && commitTs > (newest?.commitTs ?? 0)) newest = writer;
  }
  return newest;
}

/** Of two acknowledged commits, one that was called after the other had ended must not get the lower timestamp. */
export function checkCommitOrder({ transactions }: RunHistory): Violation | undefined {
  const committers = transactions.filter((each) => each.commitCalledAt !== undefined && each.outcome === 'committed');
  committers.sort((a, b) => a.commitCalledAt! - b.commitCalledAt!);
  let latest: TransactionRecord | undefined;
  const advanceTo = acknowledgements(committers, (commit) => {
    if (commit.commitTs! > (latest?.commitTs ?? -Infinity)) latest = commit;
  });
  for (const { id, commitCalledAt, commitTs = Infinity } of committers) {
    advanceTo(commitCalledAt!);
    if (latest === undefined || commitTs >= latest.commitTs!) continue;
    const message = `${nameOf(id)} called commit after ${nameOf(latest.id)} was acknowledged, yet its commit timestamp ${commitTs} is below ${nameOf(latest.id)}'s, ${latest.commitTs}.`;
    return { property: 'commit-order', message, transactions: [latest.id, id] };
  }
  return undefined;
}
