import type { Committed, Proposal, Row, Splice, Store, WriteRecord } from '../types';

/** A copy for each write would make a long run quadratic, so a longer list is edited in place and then put back. */
const MOST_RECORDS_COPIED = 256;

const editedInPlace = new WeakMap<Row, { stored: WriteRecord[]; splices: Splice[]; undoing: Splice[] }>();

export function spliceRecords(row: Row, ...splice: Splice): void {
  const edits = editedInPlace.get(row);
  if (edits?.stored !== row.writes) {
    row.writes = row.writes.toSpliced(...splice);
    return;
  }
  const [index, , ...added] = splice;
  edits.splices.push(splice);
  edits.undoing.unshift([index, added.length, ...edits.stored.splice(...splice)]);
}

/** Leaves the store's list as it was, and gives the edits that are still to be made to the row. */
function putBack(row: Row): Splice[] {
  const edits = editedInPlace.get(row);
  for (const splice of edits?.undoing ?? []) edits!.stored.splice(...splice);
  return edits?.stored === row.writes ? edits.splices : [];
}

/** The changes that a command means to make. Nobody sees them until they have replicated, and then all at once. */
export class Draft {
  committed: Committed | undefined = undefined;
  memoryLock: number | undefined = undefined;
  /** Whether to apply and answer without waiting for replication. */
  isPipelined = false;
  private readonly rows: [key: string, row: Row][] = [];

  constructor(private readonly store: Store) {}

  /** Gives a row to edit. Call this once for each key. */
  row(key: string): Row {
    const { lock, writes } = this.store.row(key);
    const row = { lock, writes };
    if (writes.length > MOST_RECORDS_COPIED)
      editedInPlace.set(row, { stored: writes as WriteRecord[], splices: [], undoing: [] });
    this.rows.push([key, row]);
    return row;
  }

  /** Drops every change, for a command that fails part of the way through. */
  refuse<Reply>(reply: Reply): Reply {
    for (const [, row] of this.rows.splice(0)) putBack(row);
    this.committed = undefined;
    return reply;
  }

  /** Ends the draft. */
  changes(): Proposal['rows'] {
    const changes: Proposal['rows'][number][] = [];
    for (const [key, row] of this.rows) {
      const splices = putBack(row);
      const stored = this.store.row(key);
      if (splices.length > 0) changes.push([key, row, splices]);
      else if (row.lock !== stored.lock || row.writes !== stored.writes) changes.push([key, row]);
    }
    return changes;
  }
}
