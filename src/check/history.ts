import { includesRealTime, isSerializable, type Level, readsOneState } from '../history/levels';
import { auditOf, type RunHistory, type TransactionRecord } from '../history/run';
import { addOnce } from '../support/basis';
import { checkAppends } from './appends';
import { Checklist } from './checklist';
import { anomalyBeside, checkDependencies } from './dependencies';
import { checkLatestReads, LATEST_READS_PROVISO, withoutLatestReads } from './latest-reads';
import { hasSeparateSnapshots, LOCKING_PROVISO } from './locks';
import { checkInitialData, checkReadsOfWrites } from './reads';
import { checkSnapshots } from './snapshots';
import { checkCommitOrder, checkRealTime, checkTimestamps } from './timestamps';
import { WriteIndex } from './writes';

/** Applies the timestamp-based checks and, independently of them, the dependency-graph checker. */
export function checkHistory(history: RunHistory, level: Level): Checklist {
  const checks = new Checklist();
  if (history.hasAppends) {
    checks.check(['truthful-outcome', level], () => checkAppends(history, level));
    return checks;
  }
  const index = new WriteIndex(history);
  const snapshots = withoutLatestReads(history);
  const ifAny = (has: (transaction: TransactionRecord) => unknown, ...properties: string[]): string[] =>
    history.transactions.some(has) ? properties : [];
  const isTimed = snapshots.transactions.every((each) => each.startTs !== undefined || each.accesses.length === 0);
  checks.check(ifAny(claimsCommit, 'increasing-timestamps'), () => checkTimestamps(history));
  checks.check(['snapshot-read', 'truthful-outcome'], () => checkReadsOfWrites(index, level));
  if (isTimed && readsOneState(level)) {
    const ofCommits = ifAny(claimsCommit, 'atomicity', 'first-committer-wins');
    checks.check([...ofCommits, ...ifAny(locks, 'lock-exclusion')], () => checkSnapshots(snapshots, index));
    if (includesRealTime(level))
      checks.check(ifAny(claimsCommit, 'real-time-order'), () => checkRealTime(history, index));
    checks.check([], () => checkLatestReads(history, index, level));
    if (includesRealTime(level)) checks.check(ifAny(callsCommit, 'commit-order'), () => checkCommitOrder(history));
  }
  const judged = isTimed && !isSerializable(level) ? snapshots : history;
  if (judged !== history) addOnce(checks.basis.provisos, LATEST_READS_PROVISO);
  if (readsOneState(level) && hasSeparateSnapshots(judged, level)) addOnce(checks.basis.provisos, LOCKING_PROVISO);
  checks.check([], () => checkInitialData(history, index, level));
  const anomaly = checks.violation && anomalyBeside(judged, index, level);
  if (anomaly) checks.violation = { ...checks.violation!, anomaly };
  // Without the audit, nothing shows the order of writes, which is all that read uncommitted is about.
  if (level !== 'read-uncommitted' || auditOf(history))
    checks.check([level], () => checkDependencies(judged, index, level));
  return checks;
}

function claimsCommit({ startTs, commitTs }: TransactionRecord): boolean {
  return startTs !== undefined && commitTs !== undefined;
}

function callsCommit({ commitCalledAt }: TransactionRecord): boolean {
  return commitCalledAt !== undefined;
}

function locks({ lockedAt, accesses }: TransactionRecord): boolean {
  return lockedAt !== undefined || accesses.some(({ locking }) => locking);
}
