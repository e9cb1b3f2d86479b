import type { PlannedTransaction } from '../workload/workload';
import type { Channel, Row, Statement, StatementError } from './dialect';
import type { DatabaseRun } from './run';

const POLL_MILLISECONDS = 2;

/** A statement that was sent, and its answer. */
export interface Exchange {
  /** Counts from 1, as the transactions do. */
  readonly session: number;
  readonly statement: Statement;
  /** Set if the statement had to wait for a lock, or was slow on a server that does not say who waits. */
  blocked?: true | 'guessed';
  rows?: Row[];
  error?: StatementError;
}

/**
 * Runs transactions one statement at a time, and gives the statements as they were sent. Whenever each transaction is
 * waiting for its turn, blocked or done, `choose` picks one that can go on. Both callbacks know transactions by index.
 * Throws if a transaction ends in anything but a commit, a rollback or a conflict.
 */
export async function runOrder(
  run: DatabaseRun,
  transactions: readonly PlannedTransaction[],
  sessions: readonly Channel[],
  areBlocked: (running: readonly number[], quietMilliseconds: number) => Promise<boolean | 'guessed'>,
  choose: (ready: readonly number[]) => number,
): Promise<Exchange[]> {
  const exchanges: Exchange[] = [];
  const latest: Exchange[] = [];
  const failures: unknown[] = [];
  const running = new Set<number>();
  /** The transactions that wait for their turn, each with the function that lets it go on. */
  const ready = new Map<number, () => void>();
  let movedAt = 0;
  let wake = (): void => {};

  function stop(index: number): void {
    running.delete(index);
    movedAt = performance.now();
    wake();
  }

  function turn(index: number): Promise<void> {
    stop(index);
    return new Promise((resolve) => ready.set(index, resolve));
  }

  async function transact(index: number): Promise<void> {
    let sent = 0;
    async function send(statement: Statement): Promise<Row[]> {
      // BEGIN shares a turn with the first statement, and the ROLLBACK after an error with the statement that failed.
      if (++sent > 2 && !latest[index].error) await turn(index);
      const exchange: Exchange = { session: index + 1, statement };
      exchanges.push(exchange);
      latest[index] = exchange;
      exchange.rows = await sessions[index].run(statement).catch((error: StatementError) => {
        exchange.error = error;
        throw error;
      });
      return exchange.rows;
    }
    await turn(index);
    const { error } = await run.transact({ run: send }, transactions[index]);
    if (error && error.kind !== 'conflict') throw error;
  }

  /** Waits until nothing more will happen by itself. Blocked sessions with nobody else to go on are in a deadlock. */
  async function settle(): Promise<void> {
    while (running.size > 0 && failures.length === 0) {
      const before = running.size;
      await new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, POLL_MILLISECONDS);
      });
      if (running.size < before || ready.size === 0) continue;
      const blocked = await areBlocked([...running], performance.now() - movedAt);
      if (!blocked || running.size < before) continue;
      for (const index of running) if (latest[index].blocked !== 'guessed') latest[index].blocked = blocked;
      return;
    }
  }

  for (const index of transactions.keys()) {
    transact(index)
      .catch((thrown) => failures.push(thrown))
      .finally(() => stop(index));
  }
  while (ready.size > 0) {
    const index = choose([...ready.keys()].sort((a, b) => a - b));
    ready.get(index)!();
    ready.delete(index);
    running.add(index);
    movedAt = performance.now();
    await settle();
    if (failures.length > 0) throw failures[0];
  }
  return exchanges;
}
