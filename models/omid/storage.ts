import type { RequestOf } from '../../src/modelling';
import type { Commit, CommitTable, CommitTableProtocol, Entry, Tablet, TabletProtocol } from './types';

/**
 * Called for each request to a tablet. Carries it out, and gives the reply. The store is a plain multi-version table,
 * which knows nothing of transactions.
 */
export function handleTabletRequest(tablet: Tablet, request: RequestOf<TabletProtocol>): unknown {
  const row = tablet.row(request.key);
  if (request.type === 'get') return row.cells.findLast(({ startTs }) => startTs <= request.upTo) ?? 'absent';
  const { startTs } = request;
  const cell = row.cells.findLast((each) => each.startTs === startTs);
  switch (request.type) {
    case 'get-shadow':
      return cell?.shadow ?? 'absent';
    case 'put-shadow':
      if (cell) cell.shadow = request.commitTs;
      return 'done';
    case 'put':
      row.cells = [...row.cells.filter((each) => each !== cell), { startTs, version: request.version, shadow: null }];
      row.cells.sort((a, b) => a.startTs - b.startTs);
      return 'done';
    case 'roll-back':
      row.cells = row.cells.filter((each) => each !== cell);
      return 'done';
  }
}

/** Called for each request to the commit table. Carries it out, and gives the reply. */
export function handleCommitTableRequest(table: CommitTable, request: RequestOf<CommitTableProtocol>): unknown {
  switch (request.type) {
    case 'add-entry':
      table.rules.addEntry(table, request);
      return 'done';
    case 'look-up':
      return table.durable[request.startTs] ?? 'absent';
    case 'invalidate':
      return table.rules.invalidateEntry(table, request.startTs);
    case 'remove-entry':
      delete table.durable[request.startTs];
      return 'done';
  }
}

/**
 * Called for an `add-entry` request, perhaps again. Records the commit, which is the commit point, unless an
 * invalidation came first.
 */
export function addEntry(table: CommitTable, { owner, startTs, commitTs }: Commit): void {
  if (table.durable[startTs] === 'invalid') table.probe('commit reached the table after its invalidation');
  if (startTs in table.durable) return;
  table.durable[startTs] = commitTs;
  table.commitPoint(owner);
}

/**
 * Called for an `invalidate` request. Marks the transaction invalid unless it has an entry, and gives the entry that
 * stands.
 */
export function invalidateEntry(table: CommitTable, startTs: number): Entry {
  table.durable[startTs] ??= 'invalid';
  return table.durable[startTs];
}
