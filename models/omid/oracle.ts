import { again, call, type Process, type RequestOf, retry } from '../../src/modelling';
import {
  COMMIT_TABLE,
  type Commit,
  labelOf,
  nextTimestamp,
  type OmidClient,
  ORACLE,
  type Oracle,
  type OracleMemory,
  type OracleProtocol,
} from './types';

/** The status oracle, which issues every timestamp, and decides every conflict. */

type CommitRequest = RequestOf<OracleProtocol, 'commit'>;

/** Called for each request to the oracle. Passes it to its rule, and gives the reply. */
export function handleOracleRequest(oracle: Oracle, request: RequestOf<OracleProtocol>): unknown {
  switch (request.type) {
    case 'begin':
      return oracle.rules.issueStart(oracle);
    case 'commit':
      return oracle.rules.decide(oracle, request);
    case 'persisted':
      oracle.rules.acknowledge(oracle, request.commitTs);
      return 'done';
  }
}

/** Called for a `begin` request. Gives a new snapshot, or leaves the caller waiting for `acknowledge` to give it. */
export function issueStart(oracle: Oracle): unknown {
  const startTs = nextTimestamp(oracle);
  if (!oracle.rules.mustWithhold(oracle, startTs)) return { startTs, epoch: oracle.volatile.epoch };
  oracle.probe('start timestamp waited for a lower commit');
  oracle.volatile.withheld.push(startTs);
  return oracle.later(labelOf(startTs));
}

/**
 * Called by `issueStart` and `acknowledge`. Says whether the start timestamp has to wait. Readers never wait, so every
 * commit in a snapshot has to be there to find before the snapshot is handed out.
 */
export function mustWithhold(oracle: Oracle, startTs: number): boolean {
  return oracle.volatile.unpersisted.some((commitTs) => commitTs < startTs);
}

/**
 * Called for a `commit` request. Gives `'aborted'`, or assigns a commit timestamp and leaves the caller waiting until
 * that is persisted.
 */
export function decide(oracle: Oracle, request: CommitRequest): unknown {
  const { rules } = oracle;
  const { owner, startTs, keys } = request;
  if (rules.isTooOld(oracle, startTs)) {
    oracle.probe('aborted below the low watermark');
    return 'aborted';
  }
  if (rules.hasConflict(oracle, request)) {
    oracle.probe('aborted by the conflict map');
    return 'aborted';
  }
  const commitTs = nextTimestamp(oracle);
  oracle.claimCommitTs(owner, commitTs);
  for (const key of keys) rules.remember(oracle, key, commitTs);
  oracle.volatile.unpersisted.push(commitTs);
  oracle.spawn(`commit of ${owner}`, rules.persist, { owner, startTs, commitTs });
  return oracle.later(labelOf(commitTs));
}

/**
 * Called by `decide`. Says whether the transaction may conflict with a commit that has been forgotten, and so has to
 * abort. Most such aborts are needless.
 */
export function isTooOld(oracle: Oracle, startTs: number): boolean {
  return startTs <= oracle.volatile.lowWatermark;
}

/** Called by `decide`. Says whether the conflict map has a commit to one of the keys since the transaction began. */
export function hasConflict(oracle: Oracle, { startTs, keys }: CommitRequest): boolean {
  return oracle.volatile.conflictMap.some(({ key, commitTs }) => commitTs >= startTs && keys.includes(key));
}

/**
 * Called by `decide` for each key of a commit. Puts the key in the conflict map, and has the low watermark cover what
 * that evicts.
 */
export function remember({ volatile: memory, cluster }: Oracle, key: string, commitTs: number): void {
  memory.conflictMap = [...memory.conflictMap.filter((entry) => entry.key !== key), { key, commitTs }];
  if (memory.conflictMap.length > cluster.conflictMapSize) memory.lowWatermark = memory.conflictMap.shift()!.commitTs;
}

/** Spawned by `decide`. Writes the commit to the commit table, however long that takes, and then tells the oracle. */
export function* persist(_oracle: OmidClient, commit: Commit): Process<void> {
  yield* retry(commit, tryAddEntry);
  yield* call(ORACLE, { type: 'persisted', commitTs: commit.commitTs });
}

function* tryAddEntry(commit: Commit): Process<unknown> {
  return (yield* call(COMMIT_TABLE, { type: 'add-entry', ...commit })) === 'timeout' ? again(commit) : null;
}

/**
 * Called when a commit is persisted. Answers its client, and those whose start timestamps need wait no longer. An
 * oracle that was deposed while it wrote says nothing: a reader may have invalidated the transaction first.
 */
export function acknowledge(oracle: Oracle, commitTs: number): void {
  const { volatile: memory, rules } = oracle;
  if (commitTs <= memory.epoch) {
    oracle.probe('deposed oracle finished writing a commit');
    return;
  }
  oracle.answer(labelOf(commitTs), commitTs);
  memory.unpersisted = memory.unpersisted.filter((each) => each !== commitTs);
  const released = memory.withheld.filter((startTs) => !rules.mustWithhold(oracle, startTs));
  memory.withheld = memory.withheld.filter((startTs) => !released.includes(startTs));
  for (const startTs of released) oracle.answer(labelOf(startTs), { startTs, epoch: memory.epoch });
}

/**
 * Called when the oracle starts, and by `failOver`. Gives its first memory. A new oracle knows of no commits, so it can
 * commit no transaction that began before it.
 */
export function takeOffice(lastTs: number): OracleMemory {
  return { epoch: lastTs, conflictMap: [], lowWatermark: lastTs, unpersisted: [], withheld: [] };
}

/**
 * Called by the fault `oracle-failover`. Has the standby take over. The old oracle's callers lose their connections,
 * while its writes may yet land.
 */
export function failOver(oracle: Oracle): void {
  const { unpersisted, withheld } = oracle.volatile;
  for (const timestamp of [...unpersisted, ...withheld]) oracle.answer(labelOf(timestamp), 'failed-over');
  oracle.volatile = oracle.rules.takeOffice(oracle.durable.lastTs);
}
