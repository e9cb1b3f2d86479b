import {
  ABSENT_TAG,
  INITIAL_TAG,
  MAX_WRITES_PER_TRANSACTION,
  type TransactionRecord,
  tagOf,
  uniqueValue,
  type Value,
} from '../history/run';
import type { Process } from '../kernel/effects';
import { keysBetween } from '../model/keys';
import type { Store } from '../model/model';
import { InputError } from '../support/input-error';
import type { Row, Statement } from './dialect';
import type { Plan } from './plan';
import { type Cell, cellOf, type Table } from './table';

/** Where a model's process would yield an effect, an operation on a database yields a statement, and is given rows. */
function* send(statement: Statement): Process<Row[]> {
  return (yield statement as never) as Row[];
}

/** Turns a workload's operations into statements, and notes each access in the transaction's record. */
export class SqlStore implements Store {
  private writes = 0;

  constructor(
    private readonly table: Table,
    private readonly plan: Plan,
    private readonly record: TransactionRecord,
  ) {}

  read(key: string): Process<Value | null> {
    return this.select(key, this.table.read(key));
  }

  lock(key: string): Process<Value | null> {
    return this.select(key, this.table.lock(key));
  }

  /** A plain read, so that what protects the update is the isolation level under test, and not a lock of ours. */
  readForUpdate(key: string): Process<Value | null> {
    return this.read(key);
  }

  *scan(from: string, to: string): Process<ReadonlyMap<string, Value>> {
    const keys = keysBetween(this.plan.keys, from, to);
    const values = new Map<string, Value>();
    if (keys.length === 0) return values;
    // The server orders keys by their UTF-8 bytes, and JavaScript by UTF-16 units.
    const ordered = keys.map((key) => Buffer.from(key)).sort(Buffer.compare);
    const cells = new Map((yield* send(this.table.scan(String(ordered[0]), String(ordered.at(-1))))).map(cellOf));
    for (const key of keys) {
      const value = this.noteRead(key, cells.get(key));
      if (value !== null) values.set(key, value);
    }
    return values;
  }

  write(key: string, value: Value = uniqueValue(this.record.id, this.writes + 1)): Process<void> {
    return this.set(key, value);
  }

  /** Leaves the row, with a tag and no value. After a `DELETE`, nobody could tell which delete a read had seen. */
  delete(key: string): Process<void> {
    return this.set(key, null);
  }

  *append(key: string): Process<void> {
    const element = uniqueValue(this.record.id, this.writes + 1);
    if (this.plan.isListAppend) {
      yield* send(this.table.append(key, element, this.noteWrite(key, [element])));
    } else {
      const list = yield* this.readForUpdate(key);
      yield* this.set(key, [...(Array.isArray(list) ? list : []), element]);
    }
  }

  private *select(key: string, statement: Statement): Process<Value | null> {
    const [row] = yield* send(statement);
    return this.noteRead(key, row && cellOf(row)[1]);
  }

  private *set(key: string, value: Value | null): Process<void> {
    if (keysBetween(this.plan.keys, key, key).length === 0) {
      throw new InputError(`${JSON.stringify(key)} is not a key of this run; list it in the keys of the workload`);
    }
    yield* send(this.table.write(key, { value, tag: this.noteWrite(key, value) }, this.plan.initial.has(key)));
  }

  /** Comes before the write is sent, since others may see one whose answer never arrives. Gives the write's tag. */
  private noteWrite(key: string, value: Value | null): number {
    if (++this.writes > MAX_WRITES_PER_TRANSACTION) {
      throw new InputError(`a transaction may write at most ${MAX_WRITES_PER_TRANSACTION} times`);
    }
    const tag = tagOf(this.record.id, this.writes);
    this.record.accesses.push({ kind: 'write', key, value, tag });
    return tag;
  }

  /** A row that was there at the start and is missing gets a tag that nobody wrote, so the checker objects. */
  private noteRead(key: string, cell: Cell | undefined): Value | null {
    const { value, tag } = cell ?? { value: null, tag: this.plan.initial.has(key) ? ABSENT_TAG : INITIAL_TAG };
    this.record.accesses.push({ kind: 'read', key, value, tag });
    return value;
  }
}
