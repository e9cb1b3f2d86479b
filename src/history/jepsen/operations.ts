import type { Atom, ObservedOperation } from '../observed';
import { type Edn, type EdnParser, printEdn, Token } from './edn';

export type Workload = 'list-append' | 'rw-register';

const EMPTY: readonly Atom[] = [];
/** A string that cannot be mistaken for a number, a keyword or anything else needs no quotes. */
const PLAIN_STRING = /^(?!(?:nil|true|false)$)\p{L}[\p{L}\p{N}_./-]*$/u;

/** A keyword's name or a string, which is how JSON spells one. */
export function nameOf(value: Edn | undefined): string | undefined {
  if (typeof value === 'string') return value;
  return value instanceof Token ? value.name : undefined;
}

/** Reads micro-operations, and tells from them which workload a history has. */
export class OperationReader {
  workload: Workload | undefined = undefined;
  /** The atoms that are EDN text and not plain strings. */
  readonly literals = new Set<Atom>();
  private workloadLine = 0;
  private line = 0;
  private readonly atoms = new Map<string, Atom>();
  private readonly latestLists = new Map<Atom, readonly Atom[]>();
  private readonly undecided: ObservedOperation[][] = [];

  constructor(private readonly parser: EdnParser) {}

  /** Checks the form of an invocation's value, which is seldom needed again. */
  validate(value: Edn, line: number): Edn[] {
    const items = this.itemsOf(value, line);
    for (const item of items) this.functionOf(item, false);
    return items;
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
    if (this.workload !== 'list-append') return;
    for (const operations of this.undecided) {
      for (const [i, { kind, key }] of operations.entries()) {
        if (kind === 'read') operations[i] = { kind: 'read-list', key, values: EMPTY };
      }
    }
  }

  private itemsOf(value: Edn, line: number): Edn[] {
    this.line = line;
    if (Array.isArray(value)) return value;
    return this.fail(`expected a list of micro-operations as the value, found ${printEdn(value, 60)}`);
  }

  private functionOf(item: Edn, isCommitted: boolean): 'r' | 'w' | 'append' {
    const name = Array.isArray(item) ? nameOf(item[0]) : undefined;
    if (!Array.isArray(item) || (name !== 'r' && name !== 'append' && name !== 'w')) {
      this.fail(
        `unknown operation ${printEdn(item, 60)}; expected [:r key value], [:w key value] or [:append key value]`,
      );
    }
    if (item.length !== 3 && (item.length !== 2 || name !== 'r' || isCommitted)) {
      this.fail(`${printEdn(item, 60)} should have a key and a value`);
    }
    return name;
  }

  private operation(item: Edn[], isCommitted: boolean): ObservedOperation {
    const name = this.functionOf(item, isCommitted);
    const key = this.atom(item[1]);
    const argument = name === 'r' && !isCommitted ? null : item[2];
    if (name !== 'r') {
      if (argument === null) this.fail(`${printEdn(item, 60)} writes nil, which a read cannot tell from no write`);
      this.expect(name === 'w' ? 'rw-register' : 'list-append', item);
      return { kind: name === 'w' ? 'write' : 'append', key, value: this.atom(argument) };
    }
    if (argument === null) {
      return this.workload === 'list-append'
        ? { kind: 'read-list', key, values: EMPTY }
        : { kind: 'read', key, value: null };
    }
    if (!Array.isArray(argument)) {
      this.expect('rw-register', item);
      return { kind: 'read', key, value: this.atom(argument) };
    }
    this.expect('list-append', item);
    return { kind: 'read-list', key, values: this.listOf(key, argument) };
  }

  /** A history is mostly these lists, so equal reads of a key share one, with no room to spare. */
  private listOf(key: Atom, elements: Edn[]): readonly Atom[] {
    for (let i = 0; i < elements.length; i++) if (typeof elements[i] !== 'number') elements[i] = this.atom(elements[i]);
    const latest = this.latestLists.get(key);
    if (latest?.length === elements.length && latest.every((element, i) => element === elements[i])) return latest;
    const list = elements.slice() as Atom[];
    this.latestLists.set(key, list);
    return list;
  }

  private expect(workload: Workload, item: Edn): void {
    if (this.workload === workload) return;
    if (this.workload !== undefined) {
      this.fail(
        `${printEdn(item, 60)} belongs to ${workload}, but line ${this.workloadLine} belongs to ${this.workload}`,
      );
    }
    this.workload = workload;
    this.workloadLine = this.line;
  }

  private atom(value: Edn): Atom {
    if (typeof value === 'number') return value;
    if (typeof value === 'string' && PLAIN_STRING.test(value)) return value;
    if (value instanceof Token && value.kind === 'symbol')
      this.fail(`expected a key or a value, found ${printEdn(value, 60)}`);
    const text = printEdn(value);
    // One copy of each spelling, not one for each use.
    const known = this.atoms.get(text);
    if (known !== undefined) return known;
    this.atoms.set(text, text);
    this.literals.add(text);
    return text;
  }

  private fail(cause: string): never {
    return this.parser.fail(cause, this.line);
  }
}
