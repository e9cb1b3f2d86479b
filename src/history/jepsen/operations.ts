import type { Atom, ObservedOperation, ObservedTransaction } from '../observed';
import { Compound, type Edn, type EdnParser, printEdn, Token } from './edn';
import { WORKLOADS_JUDGED } from './foreign';

export type Workload = 'list-append' | 'rw-register';

const EMPTY: readonly Atom[] = [];
/** A string that cannot be mistaken for a number, a keyword or anything else needs no quotes. */
const PLAIN_STRING = /^(?!(?:nil|true|false)$)\p{L}[\p{L}\p{N}_./-]*$/u;

/** Other languages' words for nil. As symbols they would be taken for values that nobody wrote. */
const FOREIGN_NIL = /^(?:null|nil|none|undefined)$/i;
const FORMS = '[:r key value], [:w key value] or [:append key value]';
const SETS_REFUSED = `so this seems to be a set workload; a set does not show the order of writes, so ${WORKLOADS_JUDGED}`;

const isSymbol = (value: Edn): value is Token & { kind: 'symbol' } => value instanceof Token && value.kind === 'symbol';
const isSet = (value: Edn): boolean => value instanceof Compound && value.opener === '#{';

/** Whether an operation's value is meant as micro-operations, well formed or not. */
export function looksLikeTransaction(value: Edn): boolean {
  if (!Array.isArray(value)) return false;
  return value.length === 0 || Array.isArray(value[0]) || isMicroOperation(value);
}

export function isMicroOperation(items: readonly Edn[]): boolean {
  return ['r', 'w', 'append'].includes(nameOf(items[0]) ?? '');
}

/** A keyword's name or a string, which is how JSON spells one. */
export function nameOf(value: Edn | undefined): string | undefined {
  if (typeof value === 'string') return value;
  return value instanceof Token ? value.name : undefined;
}

/** Reads micro-operations, and tells from them which workload a history has. */
export class OperationReader {
  workload: Workload | undefined = undefined;
  /** The atoms that are EDN text and not plain strings. Each maps to the one copy of it that all its uses share. */
  readonly literals = new Map<string, string>();
  private workloadLine = 0;
  private line = 0;
  /** If a symbol and a string have the same letters, the first to occur is the one that is shown without quotes. */
  private readonly bare = new Map<string, 'string' | 'symbol'>();
  private readonly setReads: { readonly key: Atom; readonly value: Atom; readonly line: number }[] = [];
  private readonly latestLists = new Map<Atom, readonly Atom[]>();
  private readonly undecided: ObservedOperation[][] = [];

  constructor(private readonly parser: EdnParser) {}

  /** Checks the form of an invocation's value, which is seldom needed again. */
  validate(value: Edn, line: number): void {
    for (const item of this.itemsOf(value, line)) this.functionOf(item, false);
  }

  /** Reads become nil unless `isCommitted`, since they say nothing. */
  read(value: Edn, isCommitted: boolean, line: number): ObservedOperation[] {
    const wasKnown = this.workload !== undefined;
    const items = this.itemsOf(value, line);
    const operations = new Array<ObservedOperation>(items.length);
    for (let i = 0; i < items.length; i++) operations[i] = this.operation(items[i] as Edn[], isCommitted);
    if (!wasKnown) this.undecided.push(operations);
    return operations;
  }

  /** Settles the reads of nil that came before the workload showed. */
  finish(): void {
    if (this.workload === undefined && this.setReads.length > 0) this.workload = 'rw-register';
    if (this.workload !== 'list-append') return;
    for (const operations of this.undecided) {
      for (const [i, { kind, key }] of operations.entries()) {
        if (kind === 'read') operations[i] = { kind: 'read-list', key, values: EMPTY };
      }
    }
  }

  /** A register may hold a set. But if no set was ever written, a read that returns one belongs to a set workload. */
  refuseSetReads(transactions: readonly ObservedTransaction[], initialOf: (key: Atom) => Atom | null): void {
    if (this.setReads.length === 0) return;
    const holdsSet = (value: Atom | null): boolean => typeof value === 'string' && value.startsWith('#{');
    const isSetWritten = transactions.some(({ operations }) =>
      operations.some((operation) => operation.kind === 'write' && holdsSet(operation.value)),
    );
    const isList = this.workload === 'list-append';
    const read = this.setReads.find(({ key, value }) => isList || (!isSetWritten && value !== initialOf(key)));
    if (read !== undefined) this.parser.fail(`a read of key ${read.key} returns a set, ${SETS_REFUSED}`, read.line);
  }

  private itemsOf(value: Edn, line: number): Edn[] {
    this.line = line;
    if (Array.isArray(value)) return value;
    return this.fail(`expected a list of micro-operations as the value, found ${printEdn(value, 60)}`);
  }

  private functionOf(item: Edn, isCommitted: boolean): 'r' | 'w' | 'append' {
    const name = Array.isArray(item) ? nameOf(item[0]) : undefined;
    if (name === 'add') this.fail(`${printEdn(item, 60)} adds an element, ${SETS_REFUSED}`);
    if (!Array.isArray(item) || (name !== 'r' && name !== 'append' && name !== 'w'))
      this.fail(`unknown operation ${printEdn(item, 60)}; expected ${FORMS}`);
    const mayLackValue = name === 'r' && !isCommitted;
    if (item.length !== 3 && !(item.length === 2 && mayLackValue))
      this.fail(`${printEdn(item, 60)} should have a key and a value`);
    return name;
  }

  private operation(item: Edn[], isCommitted: boolean): ObservedOperation {
    const name = this.functionOf(item, isCommitted);
    const key = this.atom(item[1]);
    const argument = name === 'r' && !isCommitted ? null : item[2];
    if (name !== 'r') {
      if (argument === null) this.fail(`${printEdn(item, 60)} writes nil, which a read cannot tell from no write`);
      this.expect(name === 'w' ? 'rw-register' : 'list-append', item);
      return { kind: name === 'w' ? 'write' : 'append', key, value: this.valueOf(argument) };
    }
    if (argument === null && this.workload === 'list-append') return { kind: 'read-list', key, values: EMPTY };
    if (argument === null) return { kind: 'read', key, value: null };
    if (!Array.isArray(argument)) {
      const value = this.valueOf(argument);
      if (isSet(argument)) this.setReads.push({ key, value, line: this.line });
      else this.expect('rw-register', item);
      return { kind: 'read', key, value };
    }
    this.expect('list-append', item);
    return { kind: 'read-list', key, values: this.listOf(key, argument) };
  }

  /** A history is mostly these lists, so equal reads of a key share one, with no room to spare. */
  private listOf(key: Atom, elements: Edn[]): readonly Atom[] {
    for (let i = 0; i < elements.length; i++)
      if (typeof elements[i] !== 'number') elements[i] = this.valueOf(elements[i]);
    const latest = this.latestLists.get(key);
    if (latest?.length === elements.length && latest.every((element, i) => element === elements[i])) return latest;
    const list = elements.slice() as Atom[];
    this.latestLists.set(key, list);
    return list;
  }

  private expect(workload: Workload, item: Edn): void {
    if (this.workload === workload) return;
    if (this.workload !== undefined) {
      const isCollection = workload === 'list-append' && nameOf((item as Edn[])[0]) === 'r';
      const hint = isCollection ? `; if reads return sets, ${WORKLOADS_JUDGED}` : '';
      const earlier = `line ${this.workloadLine} belongs to ${this.workload}`;
      this.fail(`${printEdn(item, 60)} belongs to ${workload}, but ${earlier}${hint}`);
    }
    this.workload = workload;
    this.workloadLine = this.line;
  }

  private valueOf(value: Edn): Atom {
    if (typeof value === 'number') return value;
    if (isSymbol(value) && FOREIGN_NIL.test(value.text))
      this.fail(`expected a value or ${this.parser.isJson ? 'null' : 'nil'}, found ${value.text}`);
    return this.atom(value);
  }

  /** The atom for a value that the user gave outside the file, where a bare word may mean a string. */
  givenAtom(value: Edn): Atom {
    if (!isSymbol(value)) return this.atom(value);
    return this.atom(this.bare.get(value.text) === 'symbol' || this.literals.has(value.text) ? value : value.text);
  }

  atom(value: Edn): Atom {
    if (typeof value === 'number') return value;
    if (typeof value === 'string' && this.isBare(value, 'string')) return value;
    if (isSymbol(value) && this.parser.isJson) this.fail(`expected a key or a value, found ${printEdn(value, 60)}`);
    const isQuoted = isSymbol(value) && PLAIN_STRING.test(value.text) && !this.isBare(value.text, 'symbol');
    const text = isQuoted ? `#symbol ${value.text}` : printEdn(value);
    if (!this.literals.has(text)) this.literals.set(text, text);
    return this.literals.get(text)!;
  }

  private isBare(word: string, kind: 'string' | 'symbol'): boolean {
    const holder = this.bare.get(word);
    if (holder !== undefined) return holder === kind;
    if (!PLAIN_STRING.test(word)) return false;
    this.bare.set(word, kind);
    return true;
  }

  private fail(cause: string): never {
    return this.parser.fail(cause, this.line);
  }
}
