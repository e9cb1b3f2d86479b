import type { Committed, Proposal, Row, Store } from '../types';

/** The changes that a command means to make. Nobody sees them until they have replicated, and then all at once. */
export class Draft {
  committed: Committed | undefined = undefined;
  memoryLock: number | undefined = undefined;
  /** Whether to apply and answer without waiting for replication. */
  isPipelined = false;
  private readonly rows: [key: string, row: Row][] = [];

  constructor(private readonly store: Store) {}

  /** A row to edit. Take each once. */
  row(key: string): Row {
    const { lock, writes } = this.store.row(key);
    const row = { lock, writes };
    this.rows.push([key, row]);
    return row;
  }

  /** Drops every change, for a command that fails part of the way through. */
  refuse<Reply>(reply: Reply): Reply {
    this.rows.length = 0;
    this.committed = undefined;
    return reply;
  }

  changes(): Proposal['rows'] {
    return this.rows.filter(([key, { lock, writes }]) => {
      const stored = this.store.row(key);
      return lock !== stored.lock || writes !== stored.writes;
    });
  }
}
