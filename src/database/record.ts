import { setTimeout as delay } from 'node:timers/promises';
import type { Conclusion } from '../check/checklist';
import { checkHistory } from '../check/history';
import type { Level } from '../history/levels';
import type { ObservedOperation, ObservedTransaction } from '../history/observed';
import { type Access, AUDIT_ID, INITIAL_TAG, type RunHistory, type TransactionRecord } from '../history/run';
import type { PlannedTransaction } from '../workload/workload';
import { checkOnceConverged } from './convergence';
import type { Database } from './database';
import { type ErrorKind, type Isolation, StatementError } from './dialect';
import type { Plan } from './plan';
import { DatabaseRun } from './run';

const RETRY_MILLISECONDS = 100;
const SESSION_OPTIONS = { mayTimeOut: true };

/** The errors of one code that ended transactions. `message` is that of the first. */
export interface ErrorCount {
  readonly code: string;
  readonly kind: ErrorKind;
  count: number;
  readonly message: string;
}

export interface Recording {
  /** Ends with the audit, unless `unaudited` says why there is none. */
  readonly history: DatabaseRun;
  unaudited: string | undefined;
  /** Only while the table exists, since a check may take the audit again. */
  check(level: Level): Promise<Conclusion>;
  /** Of the transactions alone, without connecting or filling the table. */
  readonly seconds: number;
  readonly errors: readonly ErrorCount[];
  /** Why some transactions were never begun. */
  readonly stopped: string | undefined;
}

/** Runs a plan, each client on a connection of its own, and then the audit. An outage may last `reconnectSeconds`. */
export async function recordPlan(
  database: Database,
  isolation: Isolation,
  plan: Plan,
  reconnectSeconds: number,
  onProgress?: (finished: number) => void,
): Promise<Recording> {
  const byClient: PlannedTransaction[][] = [];
  for (const planned of plan.transactions) {
    byClient[planned.client - 1] ??= [];
    byClient[planned.client - 1].push(planned);
  }
  const sessions = await database.openMany(byClient.length, isolation, SESSION_OPTIONS);
  await database.reset(sessions[0], plan.initial);
  const run = new DatabaseRun(database, isolation, plan);
  const errors: ErrorCount[] = [];
  let stopped: string | undefined;
  let finished = 0;

  /** Repeats an attempt until one succeeds. Gives the reason if none does. */
  async function retry(attempt: () => Promise<void>): Promise<string | undefined> {
    for (const deadline = performance.now() + reconnectSeconds * 1000; !database.isInterrupted; ) {
      try {
        await attempt();
        return undefined;
      } catch (error) {
        if (!(error instanceof StatementError)) throw error;
        if (stopped !== undefined || performance.now() > deadline) {
          return `the server did not come back within ${reconnectSeconds} s (--set reconnect): ${error.message}`;
        }
        await delay(RETRY_MILLISECONDS);
      }
    }
    return 'it was interrupted';
  }

  async function runClient(transactions: readonly PlannedTransaction[], client: number): Promise<void> {
    for (const planned of transactions) {
      if (!sessions[client].isOpen && stopped === undefined) {
        const failure = await retry(async () => {
          sessions[client] = await database.open(isolation, SESSION_OPTIONS);
        });
        stopped ??= failure;
      }
      if (stopped !== undefined) return;
      const { error } = await run.transact(sessions[client], planned);
      onProgress?.(++finished);
      if (error === undefined || database.isInterrupted) continue;
      const { code = 'lost', kind, message } = error;
      const earlier = errors.find((each) => each.code === code);
      if (earlier) earlier.count++;
      else errors.push({ code, kind, count: 1, message });
    }
  }

  const start = performance.now();
  const clients = byClient.map(runClient);
  await Promise.all(clients).catch(async (thrown) => {
    // A mistake in a workload: the other clients must not outlive the table.
    database.interrupt();
    await Promise.allSettled(clients);
    throw thrown;
  });
  const seconds = (performance.now() - start) / 1000;
  await database.closeSessions();
  async function audit(): Promise<void> {
    run.forgetAudit();
    recording.unaudited = await retry(async () => {
      // A dirty read could show what the server is still rolling back for a client that was disconnected.
      const auditor = await database.open('read-committed', SESSION_OPTIONS);
      await run.audit(auditor).finally(() => auditor.close());
    });
  }
  const checkAt = (level: Level) => (): Conclusion =>
    (plan.isListAppend ? checkHistory(elementsIn(run), 'read-uncommitted') : checkHistory(run, level)).conclusion();
  const check = (level: Level): Promise<Conclusion> => checkOnceConverged(level, checkAt(level), audit);
  const recording: Recording = { history: run, unaudited: undefined, check, seconds, errors, stopped };
  await audit();
  return recording;
}

/**
 * A list-append test as the writes and the audit of registers, one for each element. Nothing overwrites an element, so
 * whatever the level, one that the audit misses is lost.
 */
function elementsIn({ transactions }: RunHistory): RunHistory {
  const named = (key: string, element: number): string => `element ${element} of ${key}`;
  const appendsOf = ({ accesses }: TransactionRecord): Access[] =>
    accesses
      .filter(({ kind }) => kind === 'write')
      .map((write) => ({ ...write, key: named(write.key, Number(write.value)), value: Number(write.value) }));
  const writers = transactions
    .filter(({ id }) => id !== AUDIT_ID)
    .map((each) => ({ ...each, accesses: appendsOf(each) }));
  const tags = new Map(writers.flatMap(({ accesses }) => accesses.map(({ key, tag }) => [key, tag])));
  const audits = transactions
    .filter(({ id }) => id === AUDIT_ID)
    .map((audit) => {
      const reads = new Map<string, Access>();
      for (const key of tags.keys()) reads.set(key, { kind: 'read', key, value: null, tag: INITIAL_TAG });
      for (const list of audit.accesses) {
        for (const value of [list.value ?? []].flat().map(Number)) {
          const key = named(list.key, value);
          reads.set(key, { kind: 'read', key, value, tag: tags.get(key) ?? INITIAL_TAG });
        }
      }
      return { ...audit, accesses: [...reads.values()] };
    });
  return { initial: new Map(), regression: undefined, transactions: [...writers, ...audits] };
}

/** The workload's transactions as Jepsen has them. A register's values are the tags, since those never repeat. */
export function observedIn({ transactions }: RunHistory, { isListAppend }: Plan): ObservedTransaction[] {
  const operationOf = ({ kind, key, value, tag }: Access): ObservedOperation => {
    if (!isListAppend)
      return kind === 'read' && tag === INITIAL_TAG ? { kind, key, value: null } : { kind, key, value: tag };
    const list = (value ?? []) as readonly number[];
    return kind === 'write' ? { kind: 'append', key, value: list[0] } : { kind: 'read-list', key, values: list };
  };
  return transactions
    .filter(({ id }) => id !== AUDIT_ID)
    .map(({ id, client, outcome, invokedAt, completedAt, accesses }) => ({
      id,
      process: client - 1,
      outcome,
      invokedAt,
      completedAt,
      operations: accesses.map(operationOf),
    }));
}
