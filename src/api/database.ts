import { Address } from '../database/address';
import { type Database, type Target, withDatabase } from '../database/database';
import { ISOLATIONS, type Isolation, StatementError } from '../database/dialect';
import type { Level } from '../history/levels';
import { resolveLevel } from '../load/resolve';
import { BENCH_SETTINGS, checkSettings, type Setting, type Settings } from '../model/settings';
import type { DatabaseInfo } from '../report/database';
import { InputError, named } from '../support/input-error';
import { judge, type Result, unknown } from '../support/verdict';
import type { Io } from './io';

/** What the commands that use a real database share. */

export interface DatabaseOptions {
  /** The server's URL. */
  readonly db: string;
  readonly set?: Settings;
}

export interface IsolationOptions extends DatabaseOptions {
  /** The SQL level that the database is asked for. */
  readonly isolation?: string;
  /** What the result is judged by. The default is what the server promises at that SQL level. */
  readonly level?: string;
}

const SNAPSHOT_ISOLATION: Setting = {
  name: 'innodb_snapshot_isolation',
  summary: "MariaDB's variable of that name, in our sessions",
  default: 'off',
  choices: ['on', 'off'],
};

export const RECONNECT: Setting = {
  name: 'reconnect',
  summary: 'for how many seconds clients and the audit try to reach a server that has gone away',
  default: 30,
  range: [0, 86_400],
};

/** `names` are those of the other settings that the command takes. */
export function resolveTarget({ db, set = {} }: DatabaseOptions, names: readonly string[]): [Target, Settings] {
  const address = new Address(db);
  const settings = checkSettings(set, [
    ...[...BENCH_SETTINGS, RECONNECT].filter(({ name }) => names.includes(name)),
    SNAPSHOT_ISOLATION,
  ]);
  return [{ address, snapshotIsolation: settings[SNAPSHOT_ISOLATION.name]?.toString() }, settings];
}

/** The SQL level may also be spelt as in SQL. */
export function resolveLevels({ isolation, level }: IsolationOptions): { isolation: Isolation; level?: Level } {
  if (isolation === undefined) throw new InputError(`--db needs --isolation; choose from ${ISOLATIONS.join(', ')}`);
  const choices = ISOLATIONS.map((name) => ({ name }));
  return {
    isolation: named('isolation', isolation.trim().replace(/[\s_]+/, '-'), choices).name,
    level: level === undefined ? undefined : resolveLevel(level),
  };
}

/**
 * Runs a search, which adds a result for each order, and judges the results. A failing server cuts the search short,
 * but an error before any result is the server's refusal, and is thrown on.
 */
export async function judgeSearch(
  target: Target,
  io: Io,
  search: (database: Database, results: Result[]) => Promise<void>,
) {
  const results: Result[] = [];
  const database = await withDatabase(target, async (database) => {
    await search(database, results).catch((error) => {
      const { isInterrupted } = database;
      if (!(error instanceof StatementError) || !(results.length > 0 || isInterrupted)) throw error;
      results.push(unknown(isInterrupted ? 'the search was interrupted' : `the server failed: ${error.message}`));
    });
    return database;
  });
  for (const warning of database.warnings) io.warn(warning);
  return { ...judge(results, [...database.warnings]), database };
}

export function infoOf({ server, address }: Database): DatabaseInfo {
  return { product: server.product, place: address.place, variables: server.variables };
}
