import { isUtf8 } from 'node:buffer';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import type { Atom, ObservedTransaction, Outcome } from '../observed';
import { Compound, type Edn, EdnParser, printEdn } from './edn';
import { HistoryError } from './error';
import { nameOf, OperationReader, type Workload } from './operations';

export const MAX_BYTES = 2 ** 30;
export const STANDARD_INPUT = '-';

export interface RecordedHistory {
  /** In order of completion. `id` is the completion's `:index`; times count the records of the file. */
  readonly transactions: readonly ObservedTransaction[];
  /** Where each transaction completes or, if it never does, where it is invoked. */
  readonly lines: readonly number[];
  /** Undefined if there are only reads of nil. */
  readonly workload: Workload | undefined;
  /** The atoms that are EDN text and not plain strings, for writing them back. */
  readonly literals: ReadonlySet<Atom>;
}

interface Invocation {
  readonly id: number;
  readonly at: number;
  readonly line: number;
  readonly value: Edn[];
}

const OUTCOMES = new Map<string | undefined, Outcome>([
  ['ok', 'committed'],
  ['fail', 'aborted'],
  ['info', 'unknown'],
]);

export function displayName(path: string): string {
  return path === STANDARD_INPUT ? 'standard input' : path;
}

export async function loadHistory(path: string): Promise<RecordedHistory> {
  const name = displayName(path);
  const tooLarge = new HistoryError(`${name}: a history may have at most ${MAX_BYTES / 2 ** 30} GiB`);
  if (path !== STANDARD_INPUT) {
    const status = statSync(path, { throwIfNoEntry: false });
    if (status === undefined) throw new HistoryError(`${name}: no such file`);
    if (status.isDirectory()) throw new HistoryError(`${name}: this is a folder; name the history files in it`);
    if (status.size > MAX_BYTES) throw tooLarge;
    if (status.isFile()) return parseHistory(readFileSync(path), name);
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of path === STANDARD_INPUT ? process.stdin : createReadStream(path)) {
    size += chunk.length;
    if (size > MAX_BYTES) throw tooLarge;
    chunks.push(chunk);
  }
  return parseHistory(Buffer.concat(chunks.splice(0)), name);
}

/** Reads EDN, JSON or JSON Lines, told apart by content. `name` is for messages. */
export function parseHistory(file: Buffer, name: string): RecordedHistory {
  if (!isUtf8(file)) throw new HistoryError(`${name}: this is not UTF-8 text; unpack it or save it as UTF-8`);
  const bytes = file.toString('utf8', 0, 3) === '\uFEFF' ? file.subarray(3) : file;
  const firstMap = Math.max(0, bytes.indexOf('{'));
  const isJson = /^[\s[]*\{\s*"/.test(bytes.toString('latin1', 0, firstMap + 4096));
  const parser = new EdnParser(bytes, name, isJson);
  const reader = new HistoryReader(parser);
  parser.forEachRecord((record, line) => reader.add(record, line));
  const history = reader.finish();
  if (history.transactions.length === 0) parser.fail('the history has no transactions');
  return history;
}

/** Pairs invocations with completions. */
class HistoryReader {
  private readonly transactions: ObservedTransaction[] = [];
  private readonly lines: number[] = [];
  private readonly open = new Map<number, Invocation>();
  private readonly operations: OperationReader;
  private recordCount = 0;

  constructor(private readonly parser: EdnParser) {
    this.operations = new OperationReader(parser);
  }

  add(record: Edn, line: number): void {
    const { type, process, index, value } = this.fieldsOf(record, line);
    const at = this.recordCount++;
    const outcome = OUTCOMES.get(nameOf(type));
    if (outcome === undefined && nameOf(type) !== 'invoke') {
      const found = type === undefined ? 'none' : printEdn(type, 40);
      this.parser.fail(`an operation's type must be invoke, ok, fail or info; this one has ${found}`, line);
    }
    if (typeof process !== 'number') {
      // Faults are skipped, but a committed transaction must never be.
      if (outcome === 'committed' && Array.isArray(value) && Array.isArray(value[0])) {
        this.parser.fail(`a transaction's process must be an integer, not ${printEdn(process, 40)}`, line);
      }
      return;
    }
    const id = typeof index === 'number' ? index : at;
    const invocation = this.open.get(process);
    if (outcome === undefined) {
      if (invocation !== undefined) {
        this.parser.fail(
          `process ${process} invokes a transaction while the one on line ${invocation.line} is open`,
          line,
        );
      }
      this.open.set(process, { id, at, line, value: this.operations.validate(value ?? [], line) });
      return;
    }
    this.open.delete(process);
    const isCommitted = outcome === 'committed';
    // A failed or unknown completion may have an error, nothing, or only the first operations for a value.
    const isOwnValue =
      isCommitted ||
      (Array.isArray(value) && Array.isArray(value[0]) && value.length >= (invocation?.value.length ?? 0));
    if (!isOwnValue && invocation === undefined) return;
    const operations = isOwnValue
      ? this.operations.read(value, isCommitted, line)
      : this.operations.read(invocation!.value, false, invocation!.line);
    if (isCommitted && invocation !== undefined && operations.length < invocation.value.length) {
      this.parser.fail(
        `this completion has fewer micro-operations than its invocation on line ${invocation.line}`,
        line,
      );
    }
    // A completion alone has no place in real time.
    const invokedAt = invocation === undefined ? -Infinity : invocation.at;
    const completedAt = invocation === undefined ? Infinity : at;
    this.transactions.push({ id, process, outcome, invokedAt, completedAt, operations });
    this.lines.push(line);
  }

  finish(): RecordedHistory {
    const { transactions, lines } = this;
    for (const [process, { id, at, line, value }] of this.open) {
      const operations = this.operations.read(value, false, line);
      transactions.push({ id, process, outcome: 'unknown', invokedAt: at, completedAt: Infinity, operations });
      lines.push(line);
    }
    this.operations.finish();
    return { transactions, lines, workload: this.operations.workload, literals: this.operations.literals };
  }

  private fieldsOf(record: Edn, line: number): { type: Edn | undefined; process: Edn; index: Edn; value: Edn } {
    const isTagged = record instanceof Compound && record.opener !== '{' && record.opener !== '#{';
    const map = isTagged ? record.items[0] : record;
    if (!(map instanceof Compound) || map.opener !== '{') {
      this.parser.fail(`expected an operation such as {:type :ok, :value [...]}, found ${printEdn(record, 60)}`, line);
    }
    const fields = { type: undefined as Edn | undefined, process: 0 as Edn, index: null as Edn, value: null as Edn };
    const { items } = map;
    for (let i = 0; i < items.length; i += 2) {
      const name = nameOf(items[i]);
      if (name === 'type') fields.type = items[i + 1];
      else if (name === 'process') fields.process = items[i + 1] ?? 0;
      else if (name === 'index') fields.index = items[i + 1];
      else if (name === 'value') fields.value = items[i + 1];
    }
    return fields;
  }
}
