import { checkHistory } from '../check/history';
import { findBlockedTest } from '../database/blocking';
import { everyOrderOn, mostOrders } from '../database/every-order';
import { givenPlan } from '../database/plan';
import { AUDIT_ID } from '../history/run';
import type { DatabaseExploration } from '../report/database';
import { addBasis, emptyBasis } from '../support/basis';
import { InputError } from '../support/input-error';
import { unknown } from '../support/verdict';
import { grouped, plural } from '../support/words';
import { parseTransaction, showTransaction } from '../workload/operations';
import { type IsolationOptions, infoOf, judgeSearch, resolveLevels, resolveTarget } from './database';
import type { Io } from './io';

/** Some hours' work. */
const MAX_ORDERS = 1_000_000;

export interface ExploreDatabaseOptions extends IsolationOptions {
  readonly txn?: readonly string[];
  /** Milliseconds after which to give up. */
  readonly time?: number;
}

/** `explore --db`: tries every order of the transactions' statements, and stops at the first that breaks the level. */
export async function exploreDatabase(options: ExploreDatabaseOptions, io: Io): Promise<DatabaseExploration> {
  const { txn = [], time = Number.POSITIVE_INFINITY } = options;
  const [target, settings] = resolveTarget(options, ['initial']);
  const { isolation, level: givenLevel } = resolveLevels(options);
  if (txn.length < 2)
    throw new InputError("--db needs two transactions or more, as in --txn 'r a, w b' --txn 'r b, w a'");
  const initial = settings.initial === 'absent' ? 'absent' : 'present';
  const plan = givenPlan(txn.map(parseTransaction), initial === 'present');
  const most = mostOrders(plan);
  if (most > MAX_ORDERS && options.time === undefined) {
    throw new InputError(
      `these statements have over ${grouped(MAX_ORDERS)} orders; give fewer, or try some with --time`,
    );
  }

  const counts = {
    orders: 0,
    ordersWithWaits: 0,
    ordersWithConflicts: 0,
    ordersWithDeadlocks: 0,
    ordersNotSerializable: 0,
  };
  const failures: DatabaseExploration['failures'][number][] = [];
  const basis = emptyBasis();
  let deadlock: string | undefined;
  let complete = false;
  const { verdict, reasons, warnings, database } = await judgeSearch(target, io, async (database, results) => {
    const level = givenLevel ?? database.server.promise(isolation);
    const deadline = performance.now() + time;
    let hasGaps = false;
    let hasCommitted = false;
    for await (const order of everyOrderOn(database, isolation, plan, await findBlockedTest(database, txn.length))) {
      const { history, gaps } = order;
      const { verdict, reason, violation, basis: ofOrder } = await order.check(level);
      results.push({ verdict, reason }, ...gaps);
      addBasis(basis, ofOrder);
      hasGaps ||= gaps.length > 0;
      hasCommitted ||= history.transactions.some(({ id, outcome }) => id !== AUDIT_ID && outcome === 'committed');
      if (!order.isRepeat) {
        io.progress(`${plural(++counts.orders, 'order')} of at most ${grouped(most)}`);
        counts.ordersWithWaits += Number(order.hasWait);
        counts.ordersWithConflicts += Number(order.hasConflict);
        counts.ordersWithDeadlocks += Number(order.hasDeadlock);
        counts.ordersNotSerializable += Number(checkHistory(history, 'serializable').violation !== undefined);
      }
      if (order.hasDeadlock) deadlock ??= order.sql();
      if (violation) {
        const { property, message, anomaly } = violation;
        failures.push({ property, message, anomaly, sql: order.sql() });
        break;
      }
      complete = order.isLast && !hasGaps;
      if (!order.isLast && performance.now() > deadline) {
        results.push(unknown('the search ran out of time (--time)'));
        break;
      }
    }
    if (complete && !hasCommitted) results.push(unknown('no transaction committed in any order'));
  });
  const promise = database.server.promise(isolation);
  return {
    verdict,
    database: infoOf(database),
    isolation,
    level: givenLevel ?? promise,
    promise,
    transactions: plan.transactions.map(({ operations }) => showTransaction(operations)),
    initial,
    ...counts,
    complete,
    reason: verdict === 'inconclusive' ? reasons.join('; ') : undefined,
    checked: basis.checked,
    deadlock,
    failures,
    warnings,
  };
}
