import { includesRealTime, includesSomeRealTime, isSerializable } from '../../history/levels';
import { runJob } from '../../run/job';
import { addTo } from '../../support/collections';
import type { Log, SearchNotice } from '../meaning/logs';
import type { ProcessEntry } from '../meaning/processes';
import type { Encoding } from './encoding';

function has({ notices }: Log, test: (notice: SearchNotice) => boolean): boolean {
  return notices.some(({ data }) => test(data));
}

/**
 * Whether a finished search was right to leave jobs' transactions out of the real-time order. It was if every snapshot
 * is issued in answer to the transaction's own request, and every commit timestamp has been issued by the time that its
 * transaction claims it: then whoever begins after an acknowledgement gets a later snapshot, or the oracle is caught.
 */
export function timestampsOrderJobs({ lookups, histories, setup: { model, level } }: Encoding): boolean {
  const ofProcesses = lookups.used.filter((entry) => 'origin' in entry);
  const transitions = ofProcesses.flatMap((entry) => entry.transitions);
  const jobsTransact = transitions.some(
    ({ origin, record }) => origin.body === runJob && has(record, ({ type }) => type === 'invoke'),
  );
  if (!jobsTransact || !includesSomeRealTime(level)) return true;
  // The argument covers neither serializability nor the order of the calls to commit.
  if (isSerializable(level) || (model.ordersCommits && includesRealTime(level))) return false;
  const isForeignClaim = (notice: SearchNotice): boolean => notice.type === 'commit-ts' && !('isOwn' in notice);
  if (histories.hasClaimedAhead || transitions.some(({ shared }) => has(shared, isForeignClaim))) return false;

  /** By request and response, what each step that gave them told the history. */
  const told = new Map<string, Log[]>();
  for (const { request, handlings } of lookups.used.filter((entry) => 'handlings' in entry)) {
    for (const { response, shared, isParked } of handlings) {
      if (has(shared, isForeignClaim)) return false;
      addTo(told, `${request?.id} ${isParked ? 'later' : response.id}`, shared);
    }
  }
  const isUnissuedStart = ({ from, input }: ProcessEntry, start: SearchNotice): boolean => {
    if (start.type !== 'start-ts') return false;
    const { transaction, startTs } = start;
    if (from?.kind !== 'call' || from.actor !== transaction || startTs === undefined) return true;
    const request = from.calls[0].request.id;
    const issuesIt = (notice: SearchNotice): boolean =>
      notice.type === 'issued' && notice.first <= startTs && startTs < notice.first + notice.count;
    return told.has(`${request} later`) || !told.get(`${request} ${input.id}`)?.every((log) => has(log, issuesIt));
  };
  return !ofProcesses.some((entry) =>
    entry.transitions.some(({ record }) => has(record, (notice) => isUnissuedStart(entry, notice))),
  );
}
