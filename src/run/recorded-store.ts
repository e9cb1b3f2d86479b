import {
  ABSENT_TAG,
  type Access,
  MAX_WRITES_PER_TRANSACTION,
  tagOf,
  uniqueValue,
  type Value,
  type Version,
} from '../history/run';
import type { Process } from '../kernel/effects';
import type { Client } from '../kernel/participant';
import { keysBetween } from '../model/keys';
import type { Aborted, Store, Transaction } from '../model/model';
import { InputError } from '../support/input-error';
import { grouped } from '../support/words';
import { MAX_OPERATIONS, NO_LOCKING_READS } from '../workload/operations';
import type { ClientNotice } from './journal';
import type { Reach } from './reach';

/** What a transaction may read beyond a scan of every key in each of its operations. */
const SPARE_ACCESSES = 100_000;

/** Thrown through a workload's operation when the model has given the transaction up. */
export const GIVEN_UP = Symbol('the transaction was aborted');

export function report(client: Client, notice: ClientNotice): void {
  client.runtime.notice(notice);
}

/** Stands between a workload and a model's transaction: tags each write and reports each access. */
export class RecordedStore implements Store {
  /** Whether the model is carrying out a read or a write. */
  isBusy = false;
  private writes = 0;
  private accesses = 0;

  constructor(
    private readonly client: Client,
    private readonly transaction: Transaction,
    private readonly id: number,
    private readonly name: string,
    private readonly keys: readonly string[],
    private readonly reach?: Reach,
  ) {}

  get hasWritten(): boolean {
    return this.writes > 0;
  }

  *read(key: string): Process<Value | null> {
    return this.recordRead(key, this.answered(yield* this.asking(this.startRead(key))));
  }

  /** Unless the model aborts, `recordRead` has to follow. */
  startRead(key: string): ReturnType<Transaction['get']> {
    this.reach?.check(key);
    return this.transaction.get(key);
  }

  recordRead(key: string, version: Version | null): Value | null {
    const value = version === null ? null : version.value;
    this.record({ kind: 'read', key, value, tag: version === null ? ABSENT_TAG : version.tag });
    return value;
  }

  *lock(key: string): Process<Value | null> {
    if (this.transaction.lock === undefined) throw new InputError(`this model has ${NO_LOCKING_READS}`);
    this.reach?.check(key);
    const version = this.answered(yield* this.asking(this.transaction.lock(key)));
    const value = version === null ? null : version.value;
    this.record({ kind: 'read', key, value, tag: version === null ? ABSENT_TAG : version.tag, locking: true });
    return value;
  }

  readForUpdate(key: string): Process<Value | null> {
    return this.transaction.lock ? this.lock(key) : this.read(key);
  }

  *scan(from: string, to: string): Process<ReadonlyMap<string, Value>> {
    const keys = keysBetween(this.keys, from, to);
    for (const key of keys) this.reach?.check(key);
    const versions = this.answered(yield* this.asking(this.transaction.scan(from, to)));
    const values = new Map<string, Value>();
    for (const key of keys) {
      const version = versions.get(key) ?? null;
      if (version === null) this.record({ kind: 'read', key, value: null, tag: ABSENT_TAG, scanned: true });
      const value = version && this.recordRead(key, version);
      if (value !== null) values.set(key, value);
    }
    if (values.size !== versions.size)
      throw new Error(`a scan of ${from}..${to} gave ${[...versions.keys()].join(', ')}`);
    return values;
  }

  write(key: string, value: Value = this.uniqueValue()): Process<void> {
    return this.set(key, value);
  }

  delete(key: string): Process<void> {
    return this.set(key, null);
  }

  *append(key: string): Process<void> {
    const list = yield* this.readForUpdate(key);
    yield* this.set(key, [...(Array.isArray(list) ? list : []), this.uniqueValue()]);
  }

  private *set(key: string, value: Value | null): Process<void> {
    const write = this.nextWrite(key, value);
    this.answered(yield* this.asking(this.startWrite(write)));
    this.record(write);
  }

  nextWrite(key: string, value: Value | null = this.uniqueValue()): Access {
    if (++this.writes > MAX_WRITES_PER_TRANSACTION) {
      throw new InputError(`a transaction may write at most ${MAX_WRITES_PER_TRANSACTION} times`);
    }
    this.reach?.check(key);
    return { kind: 'write', key, value, tag: tagOf(this.id, this.writes) };
  }

  /** Unless the model aborts, `record` has to follow. */
  startWrite({ key, value, tag }: Access): ReturnType<Transaction['set']> {
    return this.transaction.set(key, value === null ? null : { value, tag });
  }

  private asking<Answer>(process: Process<Answer>): Process<Answer> {
    this.isBusy = true;
    return process;
  }

  private answered<Answer>(answer: Answer | Aborted): Answer {
    this.isBusy = false;
    if (answer === 'aborted') throw GIVEN_UP;
    return answer;
  }

  private uniqueValue(): number {
    return uniqueValue(this.id, this.writes + 1);
  }

  record(access: Access): void {
    // Every read counts as progress, so nothing else would end an operation that reads for ever.
    if (++this.accesses > SPARE_ACCESSES + MAX_OPERATIONS * this.keys.length)
      throw new Error(`${this.name} has read ${grouped(this.accesses - 1)} times, and seems to loop without end`);
    report(this.client, { type: 'access', transaction: this.name, access });
  }
}
