import { type Address, call, defineVariant, type RequestOf } from '../../../src/modelling';
import { percolator } from '..';
import type { TabletProtocol } from '../types';

interface UnlockProtocol {
  unlock: { request: { key: string; startTs: number }; reply: 'unlocked' | 'lock-gone' };
}

/** Wrong ways to commit, or to react when a commit fails. */
export const committingBugs = [
  defineVariant(percolator, {
    name: 'commit-skips-lock-check',
    summary: 'the commit point does not need the primary lock to be there still',
    rules: (base) => ({
      commitPrimaryRow(tablet, row, request) {
        if (base.commitPrimaryRow(tablet, row, request) === 'lock-gone') {
          base.commitRow(tablet, row, request.startTs, request.commitTs);
        }
        return 'committed';
      },
    }),
  }),

  defineVariant(percolator, {
    name: 'unlock-before-write-record',
    summary: 'the commit point is two row operations, and the unlock comes first',
    rules: (base) => ({
      *commitPrimary(client, { primary: key, startTs }, commitTs) {
        const tablet = client.cluster.tabletOf(key) as string as Address<TabletProtocol & UnlockProtocol>;
        if ((yield* call(tablet, { type: 'unlock', key, startTs })) !== 'unlocked') return 'aborted';
        return (yield* call(tablet, { type: 'commit', key, startTs, commitTs })) === 'timeout'
          ? 'unknown'
          : 'committed';
      },
      commitPrimaryRow(tablet, row, { startTs, commitTs }) {
        base.commitRow(tablet, row, startTs, commitTs);
        return 'committed';
      },
      handleTabletRequest(tablet, request: RequestOf<TabletProtocol & UnlockProtocol>) {
        if (request.type !== 'unlock') return base.handleTabletRequest(tablet, request);
        const row = tablet.row(request.key);
        if (row.lock?.startTs !== request.startTs) return 'lock-gone';
        row.lock = null;
        return 'unlocked';
      },
    }),
  }),

  defineVariant(percolator, {
    name: 'cleanup-after-unknown-commit',
    summary: 'a commit that got no answer is followed by a roll-back of every key',
    rules: (base) => ({
      *commitPrimary(client, transaction, commitTs) {
        const outcome = yield* base.commitPrimary(client, transaction, commitTs);
        const { primary, secondaries, startTs } = transaction;
        if (outcome === 'unknown') {
          client.spawn('roll-back', base.rollBack, { primary: null, keys: [primary, ...secondaries], startTs });
        }
        return outcome;
      },
    }),
  }),

  defineVariant(percolator, {
    name: 'retry-replays-stale-writes',
    summary: 'after a conflict, the same writes are sent again under a new start timestamp',
    rules: (base) => ({
      *commit(client, transaction) {
        const outcome = yield* base.commit(client, transaction);
        if (outcome !== 'aborted') return outcome;
        return yield* base.commit(client, { ...transaction, startTs: yield* client.rules.timestamp(client) });
      },
    }),
  }),
];
