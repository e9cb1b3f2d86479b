import { join } from 'node:path';
import { databaseDemos, type Experiment, type Observation } from '../../sims/demos/on-database';
import { findBlockedTest, type IsBlocked } from '../database/blocking';
import type { Database } from '../database/database';
import { ISOLATIONS, type Isolation, StatementError } from '../database/dialect';
import { everyOrderOn } from '../database/every-order';
import { givenPlan } from '../database/plan';
import { ONLY_WHAT_WAS_OBSERVED, showDatabase } from '../report/database';
import { demoPage } from '../report/html/demo-page';
import { element } from '../report/xml';
import { tellDemo } from '../script/demo';
import { setupOf } from '../script/scene';
import { InputError } from '../support/input-error';
import { type Result, sentenceOf } from '../support/verdict';
import { type DatabaseOptions, infoOf, judgeSearch, resolveTarget } from './database';
import { type Io, save } from './io';

/** `demo --db`: a demo's transactions in every order, at each isolation level. A broken promise is a failure. */
export async function demoOnDatabase(name: string | undefined, options: DatabaseOptions, io: Io) {
  const demo = databaseDemos.find((each) => each.name === name?.trim().toLowerCase());
  if (demo === undefined) {
    throw new InputError(`--db goes with the demos ${databaseDemos.map((each) => each.name).join(' and ')}`);
  }
  const [target] = resolveTarget(options, []);
  const sizes = demo.experiments.map(({ scene }) => setupOf(scene).transactions.length);
  const observations: Observation[] = [];
  const violations: string[] = [];
  const judgement = await judgeSearch(target, io, async (database, results) => {
    const isBlocked = await findBlockedTest(database, Math.max(...sizes));
    for (const isolation of ISOLATIONS) {
      if (!(await offers(database, isolation))) continue;
      const ofLevel: Observation[] = [];
      for (const experiment of demo.experiments)
        ofLevel.push(await observe(database, isolation, experiment, isBlocked, results, violations));
      observations.push(...ofLevel);
    }
  });

  const { verdict, reasons, warnings } = judgement;
  const database = infoOf(judgement.database);
  const told = tellDemo({
    name: demo.name,
    summary: `on ${showDatabase(database)}, beside Percolator`,
    tell(stage) {
      const moral = demo.tell(stage, { product: database.product, observations });
      stage.say(ONLY_WHAT_WAS_OBSERVED);
      return reasons.length === 0 ? moral : `The demo is inconclusive: ${sentenceOf(reasons)}`;
    },
  });
  const telling = violations.length > 0 ? { ...told, wentAsTold: false, conclusion: violations[0] } : told;
  const path = join(io.out, `demo-${demo.name}-${database.product.toLowerCase().replace(/[^a-z].*/s, '')}.html`);
  const document = {
    verdict: told.wentAsTold ? verdict : 'fail',
    database,
    observed: observations.map(({ isolation, anomaly, occurred, orders }) => ({
      isolation,
      anomaly,
      occurred,
      orders,
    })),
    warnings,
    demo: demo.name,
    message: telling.conclusion,
    report: save(io, path, () => demoPage(telling, `percolab demo ${demo.name} --db URL`)),
  } as const;
  return { document, telling };
}

/** TiDB, for one, refuses two of the four levels. */
async function offers(database: Database, isolation: Isolation): Promise<boolean> {
  const session = await database.open('read-committed');
  try {
    for (const sql of [...database.server.prepare(isolation), database.server.begin(isolation)])
      await session.run({ sql });
    return true;
  } catch (error) {
    if (!(error instanceof StatementError) || error.kind !== 'other') throw error;
    database.warnings.add(`the server refuses ${isolation}: ${error.message}`);
    return false;
  } finally {
    await session.close();
  }
}

/** Tries and checks every order, even once one has shown the anomaly. */
async function observe(
  database: Database,
  isolation: Isolation,
  { anomaly, scene, shows }: Experiment,
  isBlocked: IsBlocked,
  results: Result[],
  violations: string[],
): Promise<Observation> {
  const { transactions, workload } = setupOf(scene);
  const plan = givenPlan(
    transactions.map(({ operations }) => operations),
    false,
    workload,
  );
  const level = database.server.promise(isolation);
  const seen = { isolation, anomaly, orders: 0, waited: false, aborted: false, deadlocked: false };
  let shown: string | undefined;
  let waiting: string | undefined;
  for await (const order of everyOrderOn(database, isolation, plan, isBlocked)) {
    seen.orders += Number(!order.isRepeat);
    seen.waited ||= order.hasWait;
    seen.aborted ||= order.hasConflict && !order.hasDeadlock;
    seen.deadlocked ||= order.hasDeadlock;
    // The first violation decides, and each further one could wait for the server to converge.
    if (violations.length === 0) {
      const { verdict, reason, violation } = await order.check(level);
      results.push({ verdict, reason });
      if (violation) {
        violations.push(`At ${isolation} the server broke ${level}, in the test of ${anomaly}: ${violation.message}`);
      }
    }
    results.push(...order.gaps);
    if (shows(order.history)) shown ??= order.sql();
    if (order.hasWait) waiting ??= order.sql();
  }
  const text = shown ?? waiting;
  const sql = text ? { text, html: element('pre', { style: 'overflow-x: auto' }, [text]).markup } : undefined;
  return { ...seen, occurred: shown !== undefined, sql };
}
