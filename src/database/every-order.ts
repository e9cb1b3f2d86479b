import type { Conclusion } from '../check/checklist';
import { checkHistory } from '../check/history';
import type { Level } from '../history/levels';
import type { RunHistory } from '../history/run';
import { type Unknown, unknown } from '../support/verdict';
import { guessedWaits, type IsBlocked, sessionIdOf } from './blocking';
import { checkOnceConverged } from './convergence';
import type { Database } from './database';
import type { Isolation } from './dialect';
import { runOrder } from './order';
import type { Plan } from './plan';
import { reproductionOf } from './reproduction';
import { DatabaseRun } from './run';

/** How often to try for a branch when the server answers its first statements differently from before. */
const TRIES = 32;
const UNREACHED =
  'the server did not always answer the same statements in the same way, as when two waiters race for a row, so some orders could not be reached again';
const TIMED_OUT = 'a wait for a lock ran out of time, so the orders in which it ends otherwise were left out';

/** One order of the statements, and what came of it. */
export interface Order {
  /** Ends with the audit. */
  readonly history: RunHistory;
  /** Set if an earlier run took the same turns. A repeat must still be checked, since the answers may differ. */
  readonly isRepeat: boolean;
  readonly isLast: boolean;
  readonly hasWait: boolean;
  readonly hasConflict: boolean;
  readonly hasDeadlock: boolean;
  /** Why the search, even at its end, will not have tried every order. */
  readonly gaps: readonly Unknown[];
  /** Only until the next order is asked for, since a check may read the table again. */
  check(level: Level): Promise<Conclusion>;
  sql(): string;
}

/** Choices that no run has made yet. */
interface Branch {
  readonly choices: readonly number[];
  /** The point at which the last choice is made: who was ready at each turn until then, and who went. */
  readonly point: string;
  readonly tries: number;
}

/**
 * Runs every order of a plan's statements that the server allows, depth first, each on a freshly filled table. An order
 * in which a blocked session would have to go on does not exist.
 */
export async function* everyOrderOn(
  database: Database,
  isolation: Isolation,
  plan: Plan,
  isBlocked: IsBlocked,
): AsyncGenerator<Order> {
  const { codes } = database.dialect;
  const sessions = await database.openMany(plan.transactions.length, isolation);
  try {
    const ids = await Promise.all(sessions.map((session) => sessionIdOf(database, session)));
    const idsOf = (indices: readonly number[]): number[] => indices.map((index) => ids[index]);
    const areBlocked: IsBlocked = (running, quietMilliseconds) => isBlocked(idsOf(running), quietMilliseconds);
    const seen = new Set<string>();
    const branches: Branch[] = [{ choices: [], point: '', tries: 0 }];
    for (let branch = branches.pop(); branch; branch = branches.pop()) {
      const { choices: wanted, point: goal, tries } = branch;
      const choices: number[] = [];
      let point = '';
      let hasArrived = wanted.length === 0;
      const choose = (ready: readonly number[]): number => {
        point += `${ready}:`;
        const choice = ready.includes(wanted[choices.length]) ? wanted[choices.length] : ready[0];
        hasArrived ||= point === goal;
        if (ready.length > 1 && !seen.has(point)) {
          seen.add(point);
          const others = ready.filter((other) => other !== choice).reverse();
          branches.push(...others.map((other) => ({ choices: [...choices, other], point, tries: 0 })));
        }
        choices.push(choice);
        point += `${choice} `;
        return choice;
      };
      await database.reset(sessions[0], plan.initial);
      const history = new DatabaseRun(database, isolation, plan);
      const exchanges = await runOrder(history, plan.transactions, sessions, areBlocked, choose);
      const audit = (): Promise<void> => history.audit(sessions[0]);
      await audit();
      const isGivenUp = !hasArrived && tries + 1 === TRIES;
      if (!hasArrived && !isGivenUp) branches.push({ ...branch, tries: tries + 1 });
      const met = (code: string): boolean => exchanges.some(({ error }) => error?.code === code);
      const gaps = [
        ...(exchanges.some(({ blocked }) => blocked === 'guessed') ? [guessedWaits(database)] : []),
        ...(met(codes.lockTimeout) ? [TIMED_OUT] : []),
        ...(isGivenUp ? [UNREACHED] : []),
      ];
      const isRepeat = seen.has(point);
      seen.add(point);
      yield {
        history,
        isRepeat,
        isLast: branches.length === 0,
        hasWait: exchanges.some(({ blocked }) => blocked),
        hasConflict: exchanges.some(({ error }) => error),
        hasDeadlock: met(codes.deadlock),
        gaps: gaps.map(unknown),
        check: (level) => checkOnceConverged(level, () => checkHistory(history, level).conclusion(), audit),
        sql: () => reproductionOf(database, isolation, history, exchanges),
      };
    }
  } finally {
    await Promise.all(sessions.map((session) => session.close()));
  }
}

/** The most orders that there can be, if each operation is one statement, or two for an append. */
export function mostOrders({ transactions }: Plan): number {
  let [orders, turns] = [1, 0];
  for (const { operations } of transactions) {
    const own = operations.reduce((sum, { op }) => sum + (op === 'append' ? 2 : op === 'abort' ? 0 : 1), 1);
    for (let turn = 1; turn <= own; turn++) orders *= ++turns / turn;
  }
  return Math.round(orders);
}
