import { createConnection, escape as literal, type QueryError } from 'mysql2';
import { addTo } from '../support/collections';
import { InputError } from '../support/input-error';
import { type BlockedQuery, type Dialect, hasDeadlock, inSql, type Row, type Server } from './dialect';
import { verifies } from './tls';

/**
 * From the servers' error references. MySQL and MariaDB: ER_CHECKREAD (the write conflict of
 * `innodb_snapshot_isolation`), ER_LOCK_WAIT_TIMEOUT and ER_LOCK_DEADLOCK. TiDB: its three write conflicts.
 */
const CONFLICTS = new Set([1020, 1205, 1213, 8002, 8005, 9007]);
/** ER_SERVER_SHUTDOWN, and MariaDB's ER_CONNECTION_KILLED. */
const ENDS_SESSION = new Set([1053, 1927]);
const SNAPSHOT_ISOLATION = 'innodb_snapshot_isolation';
/** MySQL looks for deadlocks whenever a wait begins, and at least once a second. */
const DETECTOR_MILLISECONDS = 1_100;
const FIRST_LOGIN =
  'without TLS, a first login needs the public key of the server; add sslmode=require to the URL or, if the server ' +
  'has no TLS and the network is safe, allowPublicKeyRetrieval=true';

/**
 * For MariaDB, since MySQL's status omits a waiter that has only read. `information_schema.INNODB_TRX` would be easier
 * to read, but that cache is refreshed only after 0.1 s without a reader, so polling shows the past.
 */
const innodbStatus: BlockedQuery = async (control, sessionIds) => {
  const [[, , status]] = await control.run({ sql: 'SHOW ENGINE INNODB STATUS' });
  // What comes before the list includes the latest deadlock, whose sessions wait no longer.
  const waiting = String(status)
    .split('\n---TRANSACTION ')
    .slice(1)
    .map((entry) => Number(/^LOCK WAIT .*\n\w+ thread id (\d+),/m.exec(entry)?.[1]));
  return sessionIds.every((id) => waiting.includes(id));
};

const tidbLockWaits: BlockedQuery = async (control, sessionIds) => {
  const rows = await control.run({
    sql: 'SELECT SESSION_ID FROM information_schema.TIDB_TRX JOIN information_schema.DATA_LOCK_WAITS ON TRX_ID = ID',
  });
  return sessionIds.every((id) => rows.some(([waiting]) => Number(waiting) === id));
};

/** A row lock bears the thread that last moved it, so only its lock on the table tells whose a transaction is. */
const dataLockWaits: BlockedQuery = async (control, sessionIds, quietMilliseconds) => {
  const sessionOfThread = sessionIds.map((id) => `WHEN PS_THREAD_ID(${id}) THEN ${id}`).join(' ');
  const rows = await control.run({
    sql: `SELECT CASE THREAD_ID ${sessionOfThread} END,
        CAST(REQUESTING_ENGINE_TRANSACTION_ID AS CHAR), CAST(BLOCKING_ENGINE_TRANSACTION_ID AS CHAR)
      FROM performance_schema.data_lock_waits JOIN performance_schema.data_locks
        ON ENGINE_TRANSACTION_ID = REQUESTING_ENGINE_TRANSACTION_ID AND LOCK_TYPE = 'TABLE'`,
  });
  const ours = rows.filter(([id]) => id !== null);
  const blockers = new Map<unknown, unknown[]>();
  for (const [, waiter, blocker] of ours) addTo(blockers, waiter, blocker);
  // The detector follows only one blocker of each waiter, so a circle through another stands until that one ends.
  const isSettled = !hasDeadlock(blockers) || quietMilliseconds > DETECTOR_MILLISECONDS;
  return isSettled && sessionIds.every((id) => ours.some(([waiting]) => Number(waiting) === id));
};

/**
 * Any user may ask for this count, but the count is of the whole server, and so tells only while nobody else runs a
 * statement. The count includes a waiter that has been woken and has yet to notice, which matters from three transactions on.
 */
const innodbWaitCount: BlockedQuery = async (control, [id]) => {
  const isRunning = async (): Promise<boolean> =>
    (await control.run({ sql: 'SHOW PROCESSLIST' })).some((row) => Number(row[0]) === id && row[4] === 'Execute');
  if (!(await isRunning())) return false;
  const sql = "SHOW GLOBAL STATUS WHERE Variable_name IN ('Innodb_row_lock_current_waits', 'Threads_running')";
  const status = new Map((await control.run({ sql })) as [string, string][]);
  if (status.get('Innodb_row_lock_current_waits') === '0' || !(await isRunning())) return false;
  // The waiter, and this query.
  return status.get('Threads_running') === '2' ? true : undefined;
};

/** Rows that `DELETE` removes stay in InnoDB's index until they are purged, and split the gaps that are locked. */
const FLAVOURS = {
  MySQL: {
    clear: 'TRUNCATE TABLE',
    privilege: 'SELECT ON performance_schema.*',
    blockedQueries: () => [dataLockWaits],
  },
  MariaDB: {
    clear: 'TRUNCATE TABLE',
    privilege: 'PROCESS ON *.*',
    blockedQueries: (transactions) => (transactions > 2 ? [innodbStatus] : [innodbStatus, innodbWaitCount]),
  },
  TiDB: { clear: 'DELETE FROM', privilege: 'PROCESS ON *.*', blockedQueries: () => [tidbLockWaits] },
} satisfies Record<string, Partial<Server>>;

export const mysql: Dialect = {
  async connect(stream, { host, port, tls }, { user, password, database, mysql: options }) {
    const socketPath = host.startsWith('/') ? host : undefined;
    stream.connect(socketPath ? { path: socketPath } : { host, port });
    // The driver gives Node no name for a host that is a number, and Node would then check the certificate for localhost.
    if (!socketPath) Object.assign(stream, { _host: host });
    const connection = createConnection({
      ...options,
      ...{ stream, socketPath, host: socketPath ? 'localhost' : host, port, user, password, database },
      ssl: tls && { ...tls.context, rejectUnauthorized: verifies(tls), verifyIdentity: tls.mode === 'verify-full' },
      connectTimeout: 0,
      rowsAsArray: true,
    }).promise();
    // The next statement reports the error. Without a listener, Node would end the process.
    connection.on('error', () => {});
    await connection.connect().catch((error: QueryError) => {
      throw error.code === 'PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED' ? new Error(FIRST_LOGIN) : error;
    });
    return {
      async run({ sql, values }) {
        // `query` would splice values into the text. `execute` binds them.
        const [rows] = await (values ? connection.execute(sql, [...values]) : connection.query(sql));
        return Array.isArray(rows) ? (rows as unknown as Row[]) : [];
      },
      end: () => connection.end(),
    };
  },

  readOnlyQuery: 'SELECT @@read_only',
  codes: { deadlock: '1213', lockTimeout: '1205' },

  classify(error) {
    const { errno = 0, sqlState } = error as QueryError;
    if (sqlState === undefined) return { kind: 'lost' };
    return { kind: CONFLICTS.has(errno) ? 'conflict' : ENDS_SESSION.has(errno) ? 'lost' : 'other', code: `${errno}` };
  },

  async identify(control, wanted) {
    const [[version]] = await control.run({ sql: 'SELECT VERSION()' });
    const [variable] = await control.run({ sql: `SHOW VARIABLES LIKE '${SNAPSHOT_ISOLATION}'` });
    const [flavour, number] = productOf(String(version));
    const product = `${flavour} ${number}`;
    if (wanted !== undefined && variable === undefined) throw new InputError(`${product} has no ${SNAPSHOT_ISOLATION}`);
    const value = variable && (/^on$/i.test(wanted ?? String(variable[1])) ? 'ON' : 'OFF');
    const variables: Record<string, string> = value ? { [SNAPSHOT_ISOLATION]: value } : {};
    return {
      ...FLAVOURS[flavour],
      product,
      variables,
      promise: (isolation) =>
        isolation !== 'repeatable-read' ? isolation : value === 'ON' ? 'snapshot-isolation' : 'read-committed',
      prepare: (isolation) => [
        `SET SESSION TRANSACTION ISOLATION LEVEL ${inSql(isolation)}`,
        ...(value ? [`SET SESSION ${SNAPSHOT_ISOLATION} = ${value}`] : []),
      ],
      // Deadlocks are found at once unless the server's detector is off. Then they stand for 50 s.
      timeouts: (mayTimeOut) => [`SET SESSION innodb_lock_wait_timeout = ${mayTimeOut ? 2 : 10}`],
      begin: () => 'START TRANSACTION',
      tableDefinition: '(k varbinary(255) PRIMARY KEY, v longtext, tag bigint NOT NULL) ENGINE=InnoDB CHARSET=utf8mb4',
    };
  },

  onConflict: 'ON DUPLICATE KEY UPDATE',
  literal,
  sessionIdQuery: 'SELECT CONNECTION_ID()',
};

function productOf(version: string): [flavour: keyof typeof FLAVOURS, number: string] {
  const tidb = /TiDB-v?([\d.]+)/.exec(version);
  return tidb ? ['TiDB', tidb[1]] : [version.includes('MariaDB') ? 'MariaDB' : 'MySQL', version.split('-')[0]];
}
