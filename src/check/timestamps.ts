import { includesRealTime, type Level } from '../history/levels';
import { nameOf, type RunHistory, type TransactionRecord } from '../history/run';
import { capitalised, type Violation } from './violation';

export function checkTimestamps({ regression, transactions }: RunHistory): Violation | undefined {
  const property = 'increasing-timestamps';
  if (regression) {
    const message = `The oracle issued timestamp ${regression.issued} after it had issued ${regression.after}.`;
    return { property, message, transactions: [] };
  }
  for (const { id, startTs, commitTs, outcome } of transactions) {
    if (outcome === 'aborted' || startTs === undefined || commitTs === undefined || commitTs > startTs) continue;
    const message = `${nameOf(id)} took commit timestamp ${commitTs}, which is not above its start timestamp ${startTs}.`;
    return { property, message, transactions: [id] };
  }
  return undefined;
}

/** A transaction that begins after another was acknowledged must not get a snapshot from before it. */
export function checkRealTime({ transactions }: RunHistory, level: Level): Violation | undefined {
  if (!includesRealTime(level)) return undefined;
  const acknowledged = transactions.filter(({ outcome }) => outcome === 'committed');
  acknowledged.sort((a, b) => a.completedAt - b.completedAt);
  let latest: TransactionRecord | undefined;
  let next = 0;
  for (const later of transactions) {
    for (; next < acknowledged.length && acknowledged[next].completedAt < later.invokedAt; next++) {
      if (!latest || placeOf(acknowledged[next]) > placeOf(latest)) latest = acknowledged[next];
    }
    if (!latest || later.startTs === undefined || later.startTs >= placeOf(latest)) continue;
    const earlier = nameOf(latest.id);
    const below = `${earlier}'s ${latest.commitTs === undefined ? 'start' : 'commit'} timestamp ${placeOf(latest)}`;
    return {
      property: 'real-time-order',
      message: `${capitalised(nameOf(later.id))} began after ${earlier} was acknowledged, yet its snapshot ${later.startTs} is below ${below}.`,
      transactions: [latest.id, later.id],
    };
  }
  return undefined;
}

function placeOf({ commitTs, startTs }: TransactionRecord): number {
  return commitTs ?? startTs ?? 0;
}
