import { type Address, call, defineVariant, type RequestOf } from '../../../src/modelling';
import { percolator } from '..';
import { lockedBy } from '../columns';
import type { TabletProtocol } from '../types';

interface CheckProtocol {
  'conflict-check': { request: { key: string; startTs: number }; reply: 'clear' | 'conflict' };
}

/** Wrong ways to prewrite. */
export const lockingBugs = [
  defineVariant(percolator, {
    name: 'secondaries-locked-before-primary',
    summary: 'all prewrites go out at once, although there are no rollback records',
    rules: () => ({
      *lockAll(client, transaction) {
        const { primary, secondaries, startTs } = transaction;
        if (yield* client.rules.prewrite(client, transaction, [primary, ...secondaries])) return true;
        client.spawn('roll-back', client.rules.rollBack, { primary, keys: secondaries, startTs });
        return false;
      },
    }),
  }),

  defineVariant(percolator, {
    name: 'conflict-check-apart-from-lock',
    summary: 'a prewrite checks in one row operation and locks in another',
    rules: (base) => ({
      *prewrite(client, transaction, keys) {
        for (const key of keys) {
          const tablet = client.cluster.tabletOf(key) as string as Address<CheckProtocol>;
          const reply = yield* call(tablet, { type: 'conflict-check', key, startTs: transaction.startTs });
          if (reply !== 'clear') return false;
        }
        return yield* base.prewrite(client, transaction, keys);
      },
      handleTabletRequest(tablet, request: RequestOf<TabletProtocol & CheckProtocol>) {
        if (request.type === 'prewrite') return base.lockRow(tablet, tablet.row(request.key), request);
        if (request.type !== 'conflict-check') return base.handleTabletRequest(tablet, request);
        return base.prewriteConflict(tablet, tablet.row(request.key), request.startTs) ? 'conflict' : 'clear';
      },
    }),
  }),

  defineVariant(percolator, {
    name: 'no-write-conflict-check',
    summary: 'a prewrite looks for locks, but not for newer write records',
    rules: () => ({ prewriteConflict: (_tablet, row) => (row.lock ? lockedBy(row.lock) : undefined) }),
  }),
];
