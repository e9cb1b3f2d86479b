import type { Value } from '../history/run';
import { InputError } from '../support/input-error';
import { interruption } from '../support/interruption';
import { lastDuties } from '../support/last-duties';
import type { Address, Protocol } from './address';
import { COMMIT, type Dialect, type Isolation, type Server, StatementError } from './dialect';
import { Session } from './session';
import { Table } from './table';

/** A dialect imports its driver, so only the one that is needed is loaded. */
const DIALECTS: Readonly<Record<Protocol, () => Promise<Dialect>>> = {
  postgres: async () => (await import('./postgres.js')).postgres,
  mysql: async () => (await import('./mysql.js')).mysql,
};

export interface Target {
  readonly address: Address;
  /** What our sessions set MariaDB's `innodb_snapshot_isolation` to. The default is the server's own value. */
  readonly snapshotIsolation?: string | undefined;
}

/** What percolab has on a user's server: one table, and the sessions that use the table. */
export class Database {
  readonly table: Table;
  /** What the user should be told, whatever the verdict. */
  readonly warnings = new Set<string>();
  /** Once set, every session has been destroyed and no other can be opened. */
  isInterrupted = false;
  private readonly sessions = new Set<Session>();

  constructor(
    readonly address: Address,
    readonly dialect: Dialect,
    readonly server: Server,
  ) {
    this.table = new Table(dialect, server);
  }

  /** A session that is ready for transactions at this isolation level. */
  async open(isolation: Isolation, { mayTimeOut = false } = {}): Promise<Session> {
    const session = await Session.open(this.address, this.dialect);
    for (const each of this.sessions) if (!each.isOpen) this.sessions.delete(each);
    this.sessions.add(session);
    if (this.isInterrupted) session.destroy('interrupted');
    try {
      for (const sql of [...this.server.prepare(isolation), ...this.server.timeouts(mayTimeOut)])
        await session.run({ sql });
    } catch (error) {
      await session.close();
      throw error;
    }
    return session;
  }

  /** One at a time, so that a server with too few connections is not stormed. */
  async openMany(count: number, isolation: Isolation, options?: { mayTimeOut: boolean }): Promise<Session[]> {
    const sessions: Session[] = [];
    while (sessions.length < count) sessions.push(await this.open(isolation, options));
    return sessions;
  }

  /** Makes the table hold these rows and no others. */
  async reset(session: Session, initial: ReadonlyMap<string, Value>): Promise<void> {
    const { table } = this;
    for (const statement of [{ sql: 'BEGIN' }, table.clear, ...table.fill(initial), COMMIT])
      await session.run(statement);
  }

  interrupt(): void {
    this.isInterrupted = true;
    for (const session of this.sessions) session.destroy('interrupted');
  }

  async closeSessions(): Promise<void> {
    await Promise.all([...this.sessions].map((session) => session.close()));
  }
}

/**
 * Creates a table, runs `work`, and drops the table however the work ends. While the table exists, a signal such as Ctrl-C
 * interrupts the work instead of ending the process. A `StatementError` that `work` lets through is the server's refusal.
 */
export async function withDatabase<Result>(
  { address, snapshotIsolation }: Target,
  work: (database: Database) => Promise<Result>,
): Promise<Result> {
  const dialect = await DIALECTS[address.protocol]();
  const refusal = (what: string, error: unknown): unknown =>
    error instanceof StatementError ? new InputError(`${what} ${address.place}: ${error.message}`) : error;
  const owner = await Session.open(address, dialect).catch((error) => {
    throw refusal('cannot connect to', error);
  });
  let database: Database | undefined;
  let mayHaveTable = false;
  let failure: unknown;
  let onCleanedUp = (): void => {};
  const cleanedUp = new Promise<void>((resolve) => {
    onCleanedUp = resolve;
  });
  const interrupt = (): Promise<void> => {
    database?.interrupt();
    return cleanedUp;
  };
  try {
    database = new Database(address, dialect, await dialect.identify(owner, snapshotIsolation));
    interruption.addEventListener('abort', interrupt);
    lastDuties.add(interrupt);
    mayHaveTable = true;
    await owner.run(database.table.create).catch((error: StatementError) => {
      mayHaveTable = error.kind === 'lost';
      throw refusal('cannot create a table on', error);
    });
    return await work(database);
  } catch (error) {
    failure = refusal(database?.isInterrupted ? 'stopped before any transaction on' : 'cannot use', error);
    throw failure;
  } finally {
    // The sessions' locks would hold up the drop.
    await database?.closeSessions();
    const advice = database && mayHaveTable && (await dropTable(database, owner));
    if (advice) database?.warnings.add(advice);
    if (advice && failure instanceof Error) failure.message += `; ${advice}`;
    await owner.close();
    interruption.removeEventListener('abort', interrupt);
    lastDuties.delete(interrupt);
    onCleanedUp();
  }
}

/** Gives advice for the user if the table stays. */
async function dropTable({ address, dialect, table }: Database, owner: Session): Promise<string | undefined> {
  try {
    await owner.run(table.drop).catch(async () => {
      const fresh = await Session.open(address, dialect);
      await fresh.run(table.drop).finally(() => fresh.close());
    });
  } catch {
    return `the table could not be dropped; when the server is back, run: ${table.show(table.drop)}`;
  }
}
