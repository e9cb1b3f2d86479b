import type { Outcome } from '../history/observed';
import { AUDIT_ID, nameOf } from '../history/run';
import { beginAs, nest, type Process } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import type { Store } from '../model/model';
import { lookUp } from '../support/by-name';
import { InputError } from '../support/input-error';
import { BUILT_IN_OPERATIONS, isReadOnly, isSingleRead } from '../workload/operations';
import type { Operation, PlannedTransaction } from '../workload/workload';
import { Reach } from './reach';
import { GIVEN_UP, RecordedStore, report } from './recorded-store';
import { allKeys, type Setup } from './scenario';
import { submitTransaction } from './submit';

export interface ClientPlan {
  readonly setup: Setup;
  readonly transactions: readonly PlannedTransaction[];
}

const transactionNames: string[] = [];

/** The name under which a transaction acts in steps. Cached, since names are looked up far more often than made. */
export function transactionName(id: number): string {
  if (id === AUDIT_ID) return 'audit';
  if (id >= 1024) return nameOf(id);
  transactionNames[id] ??= `T${id}`;
  return transactionNames[id];
}

export function clientName(client: number): string {
  return `client-${client}`;
}

/** The body of every client: its transactions, one after another. */
export function* runClient(client: Client<object>, { setup, transactions }: ClientPlan): Process<void> {
  for (const planned of transactions) {
    const name = transactionName(planned.id);
    yield* beginAs(name);
    yield* nest(runTransaction(client, setup, planned, name));
  }
}

/** `unplanned` is the body of a job's transaction, which has no list of operations. */
export function* runTransaction(
  client: Client<object>,
  setup: Setup,
  planned: PlannedTransaction,
  name: string,
  unplanned?: (store: Store, startTs: number | undefined) => Process<unknown>,
): Process<Outcome> {
  if (setup.model.submit) return yield* submitTransaction(client, setup, planned, name);
  report(client, { type: 'invoke', transaction: name, id: planned.id, client: planned.client });
  let outcome: Outcome = 'aborted';
  const readsOnce = planned.id !== AUDIT_ID && isSingleRead(planned.operations);
  const onlyReads = unplanned === undefined && isReadOnly(planned.operations);
  const transaction = yield* setup.model.begin(client, name, readsOnce, onlyReads);
  if (transaction !== 'aborted') {
    report(client, { type: 'start-ts', transaction: name, startTs: transaction.startTs });
    if (readsOnce && transaction.readsLatest) report(client, { type: 'reads-latest', transaction: name });
    // What a job touches is the model's own affair.
    const reach = unplanned ? undefined : new Reach(setup, planned.id);
    const store = new RecordedStore(client, transaction, planned.id, name, allKeys(setup), reach);
    const { operations } = planned;
    let done = 0;
    // Plain reads and writes are spelled out, since a generator for each, or an exception, costs more than they do.
    for (; done < operations.length; done++) {
      const operation = operations[done];
      const { op, key } = operation as Required<Operation>;
      if (op === 'r') {
        const version = yield* store.startRead(key);
        if (version === 'aborted') break;
        store.recordRead(key, version);
      } else if (op === 'w' || op === 'd') {
        const write = store.nextWrite(key, op === 'd' ? null : operation.value);
        if ((yield* store.startWrite(write)) === 'aborted') break;
        store.record(write);
      } else if (op === 'abort' || !(yield* goesOn(perform(setup, store, operation)))) {
        break;
      }
    }
    if (done < operations.length || (unplanned && !(yield* goesOn(unplanned(store, transaction.startTs))))) {
      yield* transaction.abort();
    } else {
      if (setup.model.ordersCommits && store.hasWritten) report(client, { type: 'commit-call', transaction: name });
      outcome = yield* nest(transaction.commit());
    }
    if (outcome !== 'committed')
      noteRefusal(client, transaction.hasTimedOut ? operations.slice(0, done) : operations, done);
  }
  if (outcome !== 'committed' && outcome !== 'aborted' && outcome !== 'unknown') {
    throw new Error(`commit gave ${JSON.stringify(outcome)}, not "committed", "aborted" or "unknown"`);
  }
  report(client, { type: 'outcome', transaction: name, outcome });
  return outcome;
}

/** Notes that the first `done` operations of a failed transaction returned, and that the next was refused. */
function noteRefusal(client: Client<object>, operations: readonly Operation[], done: number): void {
  for (let at = 0; at < done; at++) client.note('returned', operations[at].op);
  if (done < operations.length && operations[done].op !== 'abort') client.note('refused', operations[done].op);
}

/** Says whether the transaction is still alive after `work`. */
function* goesOn(work: Process<unknown>): Process<boolean> {
  try {
    yield* work;
    return true;
  } catch (thrown) {
    if (thrown !== GIVEN_UP) throw thrown;
    return false;
  }
}

function perform({ workload }: Setup, store: RecordedStore, operation: Operation): Process<unknown> {
  const { op } = operation;
  const body = lookUp(BUILT_IN_OPERATIONS, op) ?? lookUp(workload?.operations, op);
  if (body === undefined) throw new InputError(`unknown operation ${JSON.stringify(op)}`);
  const work = body(store, operation as Required<Operation>);
  return workload?.isUsers ? refusingAll(work, store, `in the workload ${workload.name}, ${op}`) : work;
}

/** The model may use `all` within a read or a write, but an operation may not use it around them. */
function* refusingAll(work: Process<unknown>, store: RecordedStore, subject: string): Process<void> {
  const waits = work[Symbol.iterator]();
  for (let wait = waits.next(); !wait.done; wait = waits.next(yield wait.value)) {
    if (wait.value?.kind === 'fork' && !store.isBusy)
      throw new InputError(`${subject} uses all(), but a transaction does one thing at a time; yield* each in turn`);
  }
}
