import type { Socket } from 'node:net';
import type { Level } from '../history/levels';
import type { Login, Route } from './address';

/** The SQL levels that a database can be asked for. The result is judged by a `Level`. */
export const ISOLATIONS = ['read-uncommitted', 'read-committed', 'repeatable-read', 'serializable'] as const;

export type Isolation = (typeof ISOLATIONS)[number];

export function inSql(isolation: Isolation): string {
  return isolation.replace('-', ' ').toUpperCase();
}

export type Parameter = string | number | null;

/** Keys and values are never part of `sql`, which has a `?` for each. */
export interface Statement {
  readonly sql: string;
  readonly values?: readonly Parameter[];
}

export const COMMIT: Statement = { sql: 'COMMIT' };
export const ROLLBACK: Statement = { sql: 'ROLLBACK' };

export type Row = readonly unknown[];

/** Whatever statements can be sent through. `run` rejects with a `StatementError`. */
export interface Channel {
  run(statement: Statement): Promise<Row[]>;
}

/**
 * `conflict`: the server says that it gave the transaction up for the sake of another.
 * `lost`: the connection is gone. `other`: any other error from the server, which promises nothing about a commit.
 */
export type ErrorKind = 'conflict' | 'lost' | 'other';

export class StatementError extends Error {
  constructor(
    readonly kind: ErrorKind,
    /** The server's, if the error came from the server. */
    readonly code: string | undefined,
    message: string,
  ) {
    super(code === undefined ? message : `${message} (${code})`);
  }
}

/** For `catch`: gives nothing if the server has refused a statement, as for lack of a privilege, and throws any other error. */
export function unlessRefused(error: unknown): undefined {
  if (!(error instanceof StatementError && error.kind === 'other')) throw error;
}

/** A driver's connection, whose methods reject with the driver's own errors. */
export interface Connection extends Channel {
  /** Logs out. Only for an idle connection. */
  end(): Promise<void>;
}

/** What a server says of itself. */
export interface Server {
  /** Such as `PostgreSQL 15.4`. */
  readonly product: string;
  /** The values, in our sessions, of variables that change what an isolation level means. */
  readonly variables: Readonly<Record<string, string>>;
  /** What the server really promises at an isolation level. */
  promise(isolation: Isolation): Level;
  /** What a session runs first. These decide what transactions can see, so a reproduction needs them too. */
  prepare(isolation: Isolation): string[];
  /** Settings that only shorten waits. `mayTimeOut` allows those that give up a wait that is no deadlock. */
  timeouts(mayTimeOut: boolean): string[];
  begin(isolation: Isolation): string;
  /** What follows the table's name in `CREATE TABLE`. */
  readonly tableDefinition: string;
  /** The words before the table's name that empty the table, and leave nothing that could change who waits for whom. */
  readonly clear: string;
  /** Best first, for a search of so many transactions. Not every user can ask each. */
  blockedQueries(transactions: number): readonly BlockedQuery[];
  /** What a user needs in order to ask the best of them. */
  readonly privilege?: string;
}

/**
 * Asks whether all these sessions wait for locks, and will go on waiting until some other session acts. The answer is
 * `undefined` if the server cannot tell just now.
 */
export type BlockedQuery = (
  control: Channel,
  sessionIds: readonly number[],
  quietMilliseconds: number,
) => Promise<boolean | undefined>;

/** Given whom each waiter waits for. Waiters in a deadlock are about to be woken by the server's detector. */
export function hasDeadlock<Id>(blockers: ReadonlyMap<Id, readonly Id[]>): boolean {
  const waiting = new Map(blockers);
  for (let before = Number.POSITIVE_INFINITY; waiting.size < before; ) {
    before = waiting.size;
    for (const [id, others] of waiting) if (!others.some((other) => waiting.has(other))) waiting.delete(id);
  }
  return waiting.size > 0;
}

/** All that differs between the two protocols. */
export interface Dialect {
  /** `socket` is not yet connected. The caller limits the time, and destroys the socket after a failure. */
  connect(socket: Socket, route: Route, login: Login): Promise<Connection>;
  /** Gives one value, which is true or 1 on a server that takes no writes. */
  readonly readOnlyQuery: string;
  /** The server's codes for a deadlock, for a wait that ran out of time, and for a login by the wrong route. */
  readonly codes: { readonly deadlock: string; readonly lockTimeout: string; readonly wrongRoute?: string };
  classify(error: unknown): { kind: ErrorKind; code?: string };
  /** `snapshotIsolation` is what the user wants `innodb_snapshot_isolation` to be, if anything. */
  identify(control: Channel, snapshotIsolation: string | undefined): Promise<Server>;
  /** What turns an `INSERT` of a key that exists into an update. Assignments follow. */
  readonly onConflict: string;
  /** Only for showing a statement to a person, and never for one that is sent. */
  literal(text: string): string;
  readonly sessionIdQuery: string;
}
