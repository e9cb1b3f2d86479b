import { type Atom, isUninvoked, isWrite, type ObservedTransaction, type Outcome } from '../observed';
import { Compound, type Edn, type EdnParser, isMap, printEdn, Token } from './edn';
import { isSetUp, markInitialValues, type SetUp, settleSetUps } from './initial';
import { isMicroOperation, looksLikeTransaction, nameOf, OperationReader, type Workload } from './operations';
import { OtherOperations } from './others';
import { type Rank, RecordTimes, reordered } from './times';

/** The same transactions, in an order of events that the file may mean instead of that of its lines. */
export interface OtherOrder {
  readonly transactions: readonly ObservedTransaction[];
  /** Whether this order can change what keys start as. Otherwise only the levels that order by time are affected. */
  readonly mattersAtEveryLevel: boolean;
  /** What leaves the order open, as a clause, and a sentence on how to settle it. */
  readonly cause: string;
  readonly remedy: string;
}

export interface RecordedHistory {
  /** `id` is the completion's `:index`, and no two share one. Times count the records of the file. */
  readonly transactions: readonly ObservedTransaction[];
  /** Where each transaction completes or, if it never does, where it is invoked. */
  readonly lines: readonly number[];
  /** Where each is invoked, or 0. */
  readonly invocationLines: readonly number[];
  /** Undefined if there are only reads of nil. */
  readonly workload: Workload | undefined;
  /** The atoms that are EDN text and not plain strings, for writing them back. */
  readonly literals: ReadonlySet<Atom>;
  /** What was left out or renamed. */
  readonly warnings: readonly string[];
  /** Why no level passes, if a skipped operation returned something that could have shown an anomaly. */
  readonly uncheckedAnswer: string | undefined;
  readonly otherOrders: readonly OtherOrder[];
  /** The first line whose `:time` is neither a number nor a date, and so may hide another order. */
  readonly unreadableTimeLine: number | undefined;
}

type Fields = { type: Edn | undefined } & Record<'process' | 'index' | 'time' | 'f' | 'value', Edn>;

/** An invocation or a completion. `at` is its place among the records. */
interface ClientRecord {
  readonly id: number;
  readonly at: number;
  readonly line: number;
  readonly value: Edn;
  readonly hasProcess: boolean;
  /** The `:f`, if that and the value suggest something other than a transaction. */
  readonly other: string | undefined;
}

const OUTCOMES = new Map<string | undefined, Outcome>([
  ['ok', 'committed'],
  ['fail', 'aborted'],
  ['info', 'unknown'],
]);

const SET_UP_PROCESS = Number.MIN_SAFE_INTEGER;
const inFileOrder: Rank = (place) => place;

/** Makes transactions of a file's records, by pairing invocations with completions. */
export class HistoryReader {
  /** The records that had the form of an operation. */
  recordCount = 0;
  private readonly transactions: ObservedTransaction[] = [];
  private readonly lines: number[] = [];
  private readonly invocationLines: number[] = [];
  /** Where among the records each transaction completes or, if it never does, is invoked. */
  private readonly places: number[] = [];
  private readonly open = new Map<number, ClientRecord>();
  private readonly operations: OperationReader;
  private readonly setUps: SetUp[] = [];
  private readonly others: OtherOperations;
  private readonly times = new RecordTimes();

  constructor(private readonly parser: EdnParser) {
    this.operations = new OperationReader(parser);
    this.others = new OtherOperations(parser);
  }

  add(record: Edn, line: number): void {
    const { type, process: given, index, time, f: name, value } = this.fieldsOf(record, line);
    const outcome = OUTCOMES.get(nameOf(type));
    if (outcome === undefined && nameOf(type) !== 'invoke') {
      const found = type === undefined ? 'none' : printEdn(type, 40);
      this.parser.fail(`an operation's type must be invoke, ok, fail or info; this one has ${found}`, line);
    }
    const at = this.recordCount++;
    const f = nameOf(name);
    // A set-up may be the work of a process with a name, such as :setup, which is otherwise taken to inject faults.
    const isNamed = given !== null && typeof given !== 'number';
    const isNamedSetUp = isNamed && outcome === 'committed' && isMap(value) && isSetUp(f ?? '');
    const process = isNamedSetUp ? SET_UP_PROCESS : (given ?? 0);
    this.times.add(typeof process === 'number' ? time : null, line);
    if (typeof process !== 'number') {
      // Faults are skipped, but a transaction must never be.
      const first = Array.isArray(value) ? value[0] : null;
      if (Array.isArray(first) && (outcome === 'committed' || isMicroOperation(first))) {
        this.parser.fail(`a transaction's process must be an integer, not ${printEdn(process, 40)}`, line);
      }
      if (outcome === 'committed' && nameOf(process) !== 'nemesis') this.others.noteAnswer(f ?? '', null, value, line);
      return;
    }
    const other = f === undefined || f === 'txn' || looksLikeTransaction(value) ? undefined : f;
    const event = { id: typeof index === 'number' ? index : at, at, line, value, other, hasProcess: given !== null };
    const invocation = this.open.get(process);
    if (outcome !== undefined) {
      this.open.delete(process);
      this.complete(process, outcome, invocation, event);
      return;
    }
    if (invocation !== undefined) {
      const cause = `process ${process} invokes a transaction while the one on line ${invocation.line} is open`;
      this.parser.fail(cause, line);
    }
    if (other === undefined) this.operations.validate(value ?? [], line);
    else if (value !== null) this.others.note(other, value, line);
    this.open.set(process, event);
  }

  /** `end` is the completion or, if there is none, the invocation again. */
  private complete(process: number, outcome: Outcome, invocation: ClientRecord | undefined, end: ClientRecord): void {
    const { id, at, line, value, other } = end;
    const isTransaction = other === undefined || (invocation !== undefined && invocation.other === undefined);
    const operations = isTransaction ? this.operationsOf(end, outcome, invocation) : [];
    if (operations === undefined) return;
    const invokedAt = invocation?.at ?? -Infinity;
    const completedAt = invocation === undefined || invocation === end ? Infinity : at;
    const timed = { id, process, outcome, invokedAt, completedAt, operations };
    // A completion alone has no place in real time, but for the order of its process if it names one.
    const transaction = invocation === undefined && end.hasProcess ? { ...timed, listedAt: at } : timed;
    const invocationLine = invocation?.line ?? 0;
    if (isTransaction) {
      this.transactions.push(transaction);
      this.locate(at, line, invocationLine);
      return;
    }
    const data = isMap(value) ? value : (invocation?.value ?? value);
    if (outcome === 'committed') {
      this.others.noteAnswer(other, invocation?.value ?? null, value, line);
      this.others.note(other, data, line);
    }
    if (isSetUp(other) && isMap(data) && outcome !== 'aborted')
      this.setUps.push({ transaction, entries: data.items, at, line, invocationLine });
  }

  /** `initialValue` is what a register starts as, unless a set-up operation says otherwise. */
  finish(initialValue: Edn): RecordedHistory {
    const { transactions, lines, invocationLines, operations: reader } = this;
    const completed = transactions.length;
    for (const [process, invocation] of this.open) this.complete(process, 'unknown', invocation, invocation);
    const warnings = this.others.finish(transactions.length > 0);
    reader.finish();
    this.refuseUnpaired(completed);
    const fallback = initialValue === null ? null : reader.givenAtom(initialValue);
    const otherOrders = this.otherOrders(fallback);
    const { writers, initialOf, idleLine } = this.settle(transactions, this.setUps, inFileOrder, fallback);
    for (const { at, line, invocationLine } of writers) this.locate(at, line, invocationLine);
    reader.refuseSetReads(transactions, initialOf);
    if (reader.workload === 'list-append' && fallback !== null)
      warnings.push('The initial value is for registers. These keys are lists, which start empty.');
    if (idleLine !== undefined)
      warnings.push(
        `The set-up on line ${idleLine} resets a key that is in use. It was taken to leave that key alone.`,
      );
    warnings.push(...this.nameApart());
    const [workload, literals] = [reader.workload, new Set(reader.literals.keys())];
    const limits = {
      warnings,
      uncheckedAnswer: this.others.uncheckedAnswer,
      unreadableTimeLine: this.times.unreadableLine,
    };
    return { transactions, lines, invocationLines, workload, literals, otherOrders, ...limits };
  }

  /** Adds the set-ups that count as transactions, and tells each read what its register started as. */
  private settle(transactions: ObservedTransaction[], setUps: readonly SetUp[], rank: Rank, fallback: Atom | null) {
    const startOf = (index: number): number => rank(this.startOf(index));
    const { initial, writers, idleLine } = settleSetUps(setUps, transactions, startOf, this.operations);
    const count = transactions.length;
    for (const { transaction } of writers) transactions.push(transaction);
    const initialOf = (key: Atom): Atom | null => (initial.has(key) ? initial.get(key)! : fallback);
    if (this.operations.workload !== 'list-append' && (fallback !== null || initial.size > 0)) {
      markInitialValues(transactions, initialOf, (cause, index) =>
        this.parser.fail(cause, index < count ? this.lines[index] : writers[index - count].line),
      );
    }
    return { writers, initialOf, idleLine };
  }

  private otherOrders(fallback: Atom | null): OtherOrder[] {
    const { stepBack } = this.times;
    const byTime = stepBack && this.times.rank();
    const orders: OtherOrder[] = [];
    if (byTime) {
      orders.push({
        transactions: this.inOrder(byTime, false, fallback),
        mattersAtEveryLevel: this.setUps.length > 0,
        cause: `The file's :time runs backwards, most of all from line ${stepBack.from} to line ${stepBack.to}`,
        remedy: 'Sort the file by :time if one clock gave the times, or remove :time if the lines are in order.',
      });
    }
    const lacksInvocations = this.invocationLines.includes(0) || this.setUps.some((one) => one.invocationLine === 0);
    for (const rank of lacksInvocations ? [inFileOrder, ...(byTime ? [byTime] : [])] : []) {
      orders.push({
        transactions: this.inOrder(rank, true, fallback),
        mattersAtEveryLevel: false,
        cause: 'The file does not say when a transaction with no invocation began',
        remedy: 'Record every invocation.',
      });
    }
    return orders;
  }

  /** With `beginsLate`, a transaction with no invocation begins as it completes. A pass then holds whenever it began. */
  private inOrder(rank: Rank, beginsLate: boolean, fallback: Atom | null): ObservedTransaction[] {
    const moved = (one: ObservedTransaction, at: number): ObservedTransaction => {
      const isMoved = beginsLate && isUninvoked(one);
      return reordered(isMoved ? { ...one, invokedAt: at, completedAt: at, listedAt: undefined } : one, rank);
    };
    const transactions = this.transactions.map((one, index) => moved(one, this.startOf(index)));
    const setUps = this.setUps.map((one) => ({
      ...one,
      transaction: moved(one.transaction, one.at),
      at: rank(one.at),
    }));
    setUps.sort((a, b) => a.at - b.at);
    this.settle(transactions, setUps, rank, fallback);
    return transactions;
  }

  private locate(at: number, line: number, invocationLine: number): void {
    this.places.push(at);
    this.lines.push(line);
    this.invocationLines.push(invocationLine);
  }

  /** Undefined if neither the completion nor an invocation says what the transaction did. */
  private operationsOf({ value, line }: ClientRecord, outcome: Outcome, invocation: ClientRecord | undefined) {
    const planned = invocation?.other === undefined && Array.isArray(invocation?.value) ? invocation.value : [];
    if (outcome === 'committed') {
      const operations = this.operations.read(value, true, line);
      if (operations.length >= planned.length) return operations;
      const cause = `this completion has fewer micro-operations than its invocation on line ${invocation!.line}`;
      this.parser.fail(cause, line);
    }
    // A failed or unknown completion may have an error, nothing, or only the first operations for a value.
    if (Array.isArray(value) && Array.isArray(value[0]) && value.length >= planned.length) {
      return this.operations.read(value, false, line);
    }
    return invocation && this.operations.read(planned, false, invocation.line);
  }

  /** A completion with no invocation, after an invocation of the same operations that never completes, is its other half. */
  private refuseUnpaired(completed: number): void {
    const { transactions, lines } = this;
    if (completed === transactions.length) return;
    const plan = ({ operations }: ObservedTransaction): string =>
      JSON.stringify(operations.map((one) => [one.key, isWrite(one) ? one.value : null]));
    const waiting = new Map(transactions.slice(completed).map((one, i) => [plan(one), completed + i]));
    for (let i = 0; i < completed; i++) {
      const isAlone = isUninvoked(transactions[i]) && transactions[i].operations.length > 0;
      const half = isAlone ? waiting.get(plan(transactions[i])) : undefined;
      if (half === undefined || this.places[half] > this.places[i]) continue;
      const cause = `this completion and what seems to be its invocation, on line ${lines[half]}, differ in :process; give both the same`;
      this.parser.fail(cause, lines[i]);
    }
  }

  /** Where among the records a transaction first shows. */
  private startOf(index: number): number {
    return this.invocationLines[index] === 0 ? this.places[index] : this.transactions[index].invokedAt;
  }

  /** Renames the transactions if two have one id, and gives the warning. */
  private nameApart(): string[] {
    const { transactions } = this;
    if (transactions.every(({ id }, i) => i === 0 || transactions[i - 1].id < id)) return [];
    const ids = new Float64Array(transactions.length).map((_, i) => transactions[i].id).sort();
    const repeated = ids.find((id, i) => id === ids[i + 1]);
    if (repeated === undefined) return [];
    for (const [i, transaction] of transactions.entries()) transactions[i] = { ...transaction, id: this.places[i] };
    return [
      `Two transactions have :index ${repeated}, so all are named by the place of their completion in the file, counting from 0.`,
    ];
  }

  private fieldsOf(record: Edn, line: number): Fields {
    const isTagged = record instanceof Compound && record.opener !== '{' && record.opener !== '#{';
    const map = isTagged ? record.items[0] : record;
    if (!isMap(map)) {
      this.parser.fail(`expected an operation such as {:type :ok, :value [...]}, found ${printEdn(record, 60)}`, line);
    }
    const fields: Fields = { type: undefined, process: null, index: null, time: null, f: null, value: null };
    const { items } = map;
    for (let i = 0; i < items.length; i += 2) {
      const name = nameOf(items[i]);
      // In EDN "value" and :value are two keys, and the keyword is the field.
      const mayYield = typeof items[i] === 'string' && !this.parser.isJson && Object.hasOwn(fields, name!);
      if (mayYield && items.some((key, at) => at % 2 === 0 && key instanceof Token && key.name === name)) continue;
      if (name === 'type') fields.type = items[i + 1];
      else if (name === 'process') fields.process = items[i + 1];
      else if (name === 'index') fields.index = items[i + 1];
      else if (name === 'time') fields.time = items[i + 1];
      else if (name === 'f') fields.f = items[i + 1];
      else if (name === 'value') fields.value = items[i + 1];
    }
    return fields;
  }
}
