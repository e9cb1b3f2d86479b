import { setTimeout as delay } from 'node:timers/promises';
import type { Database } from './database';
import { type BlockedQuery, type Channel, ROLLBACK, unlessRefused } from './dialect';

/** Where the server cannot tell, a statement that has not answered in this long counts as blocked. */
const GUESS_MILLISECONDS = 250;
/** How long the server gets to notice the wait that tests a query. */
const TEST_MILLISECONDS = 2_000;

/** Whether all these sessions are blocked, given the time since any session moved. */
export type IsBlocked = (sessionIds: readonly number[], quietMilliseconds: number) => Promise<boolean | 'guessed'>;

export function guessedWaits({ server }: Database): string {
  const advice = server.privilege ? ` (to let it say, GRANT ${server.privilege})` : '';
  return `the server did not say who waits for a lock${advice}, so a statement that took ${GUESS_MILLISECONDS} ms was guessed to wait, and orders may have been missed`;
}

export async function sessionIdOf({ dialect }: Database, session: Channel): Promise<number> {
  const [[id]] = await session.run({ sql: dialect.sessionIdQuery });
  return Number(id);
}

/**
 * Finds a way to ask this server who is blocked, by making one session wait for another and seeing which query says so.
 * A server that only speaks the protocol may accept a query and never say yes, and a user may lack a privilege.
 */
export async function findBlockedTest(database: Database, transactions: number): Promise<IsBlocked> {
  const { table, server } = database;
  const [control, holder, waiter] = await database.openMany(3, 'read-committed');
  await database.reset(control, new Map([['a', 0]]));
  const ids = [await sessionIdOf(database, waiter)];
  const answer = (query: BlockedQuery): Promise<boolean | undefined> => query(control, ids, 0).catch(unlessRefused);

  const candidates: BlockedQuery[] = [];
  for (const query of server.blockedQueries(transactions)) if ((await answer(query)) === false) candidates.push(query);
  for (const session of [holder, waiter]) await session.run({ sql: 'BEGIN' });
  await holder.run(table.lock('a'));
  const waiting = waiter.run(table.lock('a')).catch(() => {});
  let found: BlockedQuery | undefined;
  for (const query of candidates) {
    const deadline = performance.now() + TEST_MILLISECONDS;
    while (found === undefined && performance.now() < deadline) {
      if (await answer(query)) found = query;
      else await delay(1);
    }
  }
  await holder.run(ROLLBACK);
  await waiting;
  await Promise.all([holder.close(), waiter.close()]);

  return async (sessionIds, quietMilliseconds) => {
    const ask = () => found?.(control, sessionIds, quietMilliseconds);
    // InnoDB shows a wait an instant before it looks for a deadlock, so one yes is not enough.
    const isBlocked = (await ask()) && (await ask());
    return isBlocked ?? (quietMilliseconds >= GUESS_MILLISECONDS && 'guessed');
  };
}
