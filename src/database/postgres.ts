import { Client, DatabaseError, escapeLiteral } from 'pg';
import { InputError } from '../support/input-error';
import { type BlockedQuery, type Dialect, hasDeadlock, inSql, unlessRefused } from './dialect';
import { verifies } from './tls';

/**
 * From the manual's appendix "PostgreSQL Error Codes": serialization_failure, deadlock_detected, lock_not_available.
 * Not all of class 40, since 40003 is statement_completion_unknown.
 */
const CONFLICTS = new Set(['40001', '40P01', '55P03']);
/** Class 08 is connection exceptions, and 57P shutdowns and the like. 25P03 ends a session that sat idle. */
const ENDS_SESSION = /^(08|57P|25P03)/;

/** Only waits for rows count. Any other, such as for a vacuum, ends by itself. */
const blockingPids: BlockedQuery = async (control, sessionIds) => {
  const rows = await control.run({
    sql: `SELECT pid, pg_blocking_pids(pid) FROM pg_locks
      WHERE NOT granted AND locktype IN ('transactionid', 'tuple') AND pid = ANY (?::int[])`,
    values: [`{${sessionIds}}`],
  });
  const blockers = new Map(rows as [number, number[]][]);
  return sessionIds.every((id) => blockers.get(id)?.length) && !hasDeadlock(blockers);
};

/** The driver only prefers channel binding. This ends any other login before the password is sent. */
function insistOnChannelBinding({ connection }: Client, hasTls: boolean): void {
  const refuse = (): void => void connection.stream.destroy(new Error('the server does not offer channel binding'));
  let isBound = false;
  connection.on('authenticationCleartextPassword', refuse).on('authenticationMD5Password', refuse);
  connection.on(
    'authenticationSASL',
    ({ mechanisms }) => (hasTls && mechanisms.includes('SCRAM-SHA-256-PLUS')) || refuse(),
  );
  connection.on('authenticationSASLFinal', () => {
    isBound = true;
  });
  connection.on('authenticationOk', () => isBound || refuse());
}

export const postgres: Dialect = {
  async connect(socket, { host, port, tls }, { user, password, database, postgres: options }) {
    const client = new Client({
      ...options,
      ...{ host, port, user, password, database, stream: () => socket },
      enableChannelBinding: tls && options?.enableChannelBinding,
      ssl: tls !== undefined && {
        ...tls.context,
        rejectUnauthorized: verifies(tls),
        ...(tls.mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
      },
    });
    if (options?.needsChannelBinding) insistOnChannelBinding(client, tls !== undefined);
    // The next statement reports the error. Without a listener, Node would end the process.
    client.on('error', () => {});
    await client.connect();
    return {
      async run({ sql, values }) {
        let count = 0;
        const text = sql.replaceAll('?', () => `$${++count}`);
        return (await client.query({ text, values: values as unknown[], rowMode: 'array' })).rows;
      },
      end: () => client.end(),
    };
  },

  readOnlyQuery: "SELECT current_setting('transaction_read_only') = 'on'",
  // 28000 is what pg_hba.conf answers if it has a line only for clear text.
  codes: { deadlock: '40P01', lockTimeout: '55P03', wrongRoute: '28000' },

  classify(error) {
    if (!(error instanceof DatabaseError)) return { kind: 'lost' };
    const { code = '' } = error;
    return { kind: CONFLICTS.has(code) ? 'conflict' : ENDS_SESSION.test(code) ? 'lost' : 'other', code };
  },

  async identify(control, snapshotIsolation) {
    if (snapshotIsolation !== undefined) throw new InputError('only MariaDB has innodb_snapshot_isolation');
    const [[version]] = await control.run({ sql: 'SELECT version()' });
    // A deadlock otherwise stands for a second, and changing that takes a privilege.
    const detectAfter = (milliseconds: number): string => `SET deadlock_timeout = ${milliseconds}`;
    const mayDetectSooner = (await control.run({ sql: detectAfter(20) }).catch(unlessRefused)) !== undefined;
    const product = productOf(String(version));
    // CockroachDB orders text by its bytes anyway, and has no collation of that name for a column.
    const collation = product.startsWith('CockroachDB') ? '' : ' COLLATE "C"';
    return {
      product,
      variables: {},
      promise(isolation) {
        if (isolation === 'serializable') return isolation;
        return isolation === 'repeatable-read' ? 'snapshot-isolation' : 'read-committed';
      },
      prepare: () => [],
      timeouts(mayTimeOut) {
        // Each wait is checked once. If that is at once, the loser is always the session that closes the circle.
        if (mayDetectSooner) return [detectAfter(mayTimeOut ? 20 : 1)];
        return mayTimeOut ? ["SET lock_timeout = '100ms'"] : [];
      },
      begin: (isolation) => `BEGIN ISOLATION LEVEL ${inSql(isolation)}`,
      tableDefinition: `(k text${collation} PRIMARY KEY, v text, tag bigint NOT NULL)`,
      clear: 'DELETE FROM',
      blockedQueries: () => [blockingPids],
    };
  },

  onConflict: 'ON CONFLICT (k) DO UPDATE SET',
  literal: (text) => escapeLiteral(text).trim(),
  sessionIdQuery: 'SELECT pg_backend_pid()',
};

/** YugabyteDB begins with the PostgreSQL that it is built on, as in `PostgreSQL 11.2-YB-2.20.1.0-b0`. */
function productOf(version: string): string {
  const yugabyte = /^PostgreSQL [\d.]+-YB-([\d.]+)/.exec(version);
  return yugabyte ? `YugabyteDB ${yugabyte[1]}` : (/^.*?\d[\w.]*/.exec(version)?.[0] ?? version);
}
