import type { Outcome } from '../history/observed';
import { AUDIT_ID, invoked, type RunHistory, type TransactionRecord, type Value } from '../history/run';
import { InputError } from '../support/input-error';
import { grouped } from '../support/words';
import { BUILT_IN_OPERATIONS } from '../workload/operations';
import type { Operation, PlannedTransaction } from '../workload/workload';
import type { Database } from './database';
import { type Channel, COMMIT, type Isolation, ROLLBACK, type Row, type Statement, StatementError } from './dialect';
import type { Plan } from './plan';
import { SqlStore } from './sql-store';

/** What one operation may send, beyond a read of every key. */
const MAX_STATEMENTS = 100_000;

export interface Ending {
  readonly outcome: Outcome;
  readonly error?: StatementError;
  /** How many of the transaction's operations were carried out. */
  readonly done: number;
}

/** Runs a plan's transactions on request, and is the history of what they saw. */
export class DatabaseRun implements RunHistory {
  readonly initial: ReadonlyMap<string, Value>;
  readonly transactions: TransactionRecord[] = [];
  readonly regression = undefined;
  /** The operations that were carried out at least once, and the last error, other than a conflict, that the server gave each. */
  readonly succeeded = new Set<string>();
  readonly refused = new Map<string, StatementError>();
  private readonly begin: Statement;
  private clock = 0;

  constructor(
    private readonly database: Pick<Database, 'table' | 'server'>,
    isolation: Isolation,
    private readonly plan: Plan,
  ) {
    this.initial = plan.initial;
    this.begin = { sql: database.server.begin(isolation) };
  }

  async transact(channel: Channel, { id, client, operations }: PlannedTransaction): Promise<Ending> {
    const record = invoked(id, client, ++this.clock);
    this.transactions.push(record);
    const ending = await this.attempt(channel, operations, new SqlStore(this.database.table, this.plan, record));
    if (id !== AUDIT_ID) this.noteOperations(operations, ending);
    record.outcome = ending.outcome;
    record.completedAt = ++this.clock;
    return ending;
  }

  /** Reads every key, in a last transaction. Any earlier audit is dropped, even if this one fails. */
  async audit(channel: Channel): Promise<void> {
    this.forgetAudit();
    const { keys } = this.plan;
    const operations = keys.length > 0 ? [{ op: 's', key: keys[0], to: keys.at(-1) }] : [];
    const { error } = await this.transact(channel, { id: AUDIT_ID, client: 0, operations });
    if (error === undefined) return;
    this.forgetAudit();
    throw error;
  }

  forgetAudit(): void {
    if (this.transactions.at(-1)?.id === AUDIT_ID) this.transactions.pop();
  }

  private noteOperations(operations: readonly Operation[], { done, error }: Ending): void {
    for (let index = 0; index < done; index++) this.succeeded.add(operations[index].op);
    if (error?.kind === 'other' && done < operations.length) this.refused.set(operations[done].op, error);
  }

  private async attempt(channel: Channel, operations: readonly Operation[], store: SqlStore): Promise<Ending> {
    let isCommitting = false;
    let done = 0;
    try {
      await channel.run(this.begin);
      for (const operation of operations) {
        if (operation.op === 'abort') {
          await channel.run(ROLLBACK);
          return { outcome: 'aborted', done };
        }
        await this.perform(channel, operation, store);
        done++;
      }
      isCommitting = true;
      await channel.run(COMMIT);
      return { outcome: 'committed', done };
    } catch (error) {
      if (!(error instanceof StatementError)) throw error;
      // Some errors undo only the statement. If this fails too, the session closes itself.
      if (error.kind !== 'lost') await channel.run(ROLLBACK).catch(() => {});
      // Before COMMIT is sent, a transaction cannot have committed. Afterwards, only a conflict promises that it has not.
      return { outcome: isCommitting && error.kind !== 'conflict' ? 'unknown' : 'aborted', error, done };
    }
  }

  private async perform(channel: Channel, operation: Operation, store: SqlStore): Promise<void> {
    const body = BUILT_IN_OPERATIONS[operation.op] ?? this.plan.workload?.operations?.[operation.op];
    if (body === undefined) throw new InputError(`unknown operation ${JSON.stringify(operation.op)}`);
    const process: Iterator<object, unknown, Row[]> = body(store, operation as Required<Operation>)[Symbol.iterator]();
    let sent = 0;
    for (let step = process.next(); !step.done; step = process.next(await channel.run(step.value as Statement))) {
      if (++sent > MAX_STATEMENTS + this.plan.keys.length) {
        throw new InputError(
          `the operation ${operation.op} has sent ${grouped(sent)} statements, and seems to loop without end`,
        );
      }
      if (step.value?.constructor !== Object) {
        throw new InputError(`on a database, the operation ${operation.op} may wait only for its store`);
      }
    }
  }
}
